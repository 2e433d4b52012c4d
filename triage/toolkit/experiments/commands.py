"""The `triage investigate` command, which finds the functions whose cost changed."""

import shlex
import sys
from pathlib import Path
from typing import Any

import click

from triage.lib.commands import config_option, interrupt_on_signals, json_option, named_config
from triage.lib.errors import InputError
from triage.lib.output import print_json, print_table, say, warn
from triage.lib.settings import Section
from triage.lib.settings_file import read_settings
from triage.lib.text import pluralize, printable, shorten
from triage.toolkit.builds.cache import default_cache
from triage.toolkit.builds.sources import source_at, source_of_commit
from triage.toolkit.experiments import investigation
from triage.toolkit.experiments.investigation import Findings, InvestigationPlan
from triage.toolkit.experiments.settings import (
    PLACEHOLDER,
    BuildSettings,
    for_benchmark,
    split_command,
)
from triage.toolkit.experiments.tools import TOOLS, Tool

MAX_SECONDS = 86_400
_FOLDER = click.Path(file_okay=False, path_type=Path)


class _Repository(BuildSettings, extra="ignore"):
    name: str


class _Forge(Section, extra="ignore"):
    repositories: tuple[_Repository, ...] = ()


class _ForgeSettingsOnly(Section, extra="ignore"):
    forge: _Forge


@click.command()
@click.argument("base")
@click.argument("head")
@click.argument("words", nargs=-1, metavar="[-- COMMAND...]")
@click.option(
    "--tool", type=click.Choice(list(TOOLS)), default="cachegrind", help="By default cachegrind."
)
@click.option("--builds", metavar="TEMPLATE", help="A build's URL or path, with {commit}.")
@click.option("--repository", metavar="OWNER/NAME", help="Use its builds and benchmark command.")
@click.option("--benchmark", metavar="NAME", help="Replaces {benchmark} in the command.")
@click.option("--top", type=click.IntRange(1), default=20, help="Functions in the table. [20]")
@click.option(
    "--timeout", type=click.IntRange(1, MAX_SECONDS), default=3600, help="Seconds per run. [3600]"
)
@click.option("--output", type=_FOLDER, help="Keep the raw files here, not in a temporary folder.")
@click.option("--cache", type=_FOLDER, help="Keep the builds here, not in your cache folder.")
@click.option("--fetch-only", is_flag=True, help="Print the two builds' folders, and run nothing.")
@click.option("--dry-run", is_flag=True, help="Show what would be downloaded and run.")
@click.option("--yes", is_flag=True, help="Do not ask first.")
@json_option
@config_option
def investigate(
    top: int, fetch_only: bool, dry_run: bool, yes: bool, as_json: bool, **choices: Any
) -> None:
    """Find the functions whose cost changed between two builds.

    BASE and HEAD are URLs, folders or archives, or commits with --builds or --repository.
    COMMAND runs in each build's folder, as in:

    triage investigate old.tar.gz new.tar.gz -- ./bench --quick
    """
    plan = _build_plan(**choices)
    if not (plan.command or fetch_only):
        raise InputError("Give the benchmark's command after --, or set benchmark_command.")
    _show_plan(plan, will_run=not fetch_only)
    if not fetch_only:
        plan.tool.require()
    if dry_run:
        if as_json:
            print_json(_plan_as_json(plan))
        return
    if not yes:
        _confirm()
    with interrupt_on_signals():
        if fetch_only:
            folders = investigation.fetch_builds(plan, _progress)
            if as_json:
                print_json(folders)
            else:
                say("\n".join(map(str, folders.values())))
            return
        findings = investigation.investigate(plan, _progress)
    for warning in findings.warnings:
        warn(warning)
    if as_json:
        print_json(_plan_as_json(plan) | _findings_as_json(findings))
    else:
        _show_findings(findings, plan.tool, top)


def _build_plan(
    base: str,
    head: str,
    words: tuple[str, ...],
    tool: str,
    builds: str | None,
    repository: str | None,
    benchmark: str | None,
    **others: Any,
) -> InvestigationPlan:
    command = list(words)
    if repository is not None:
        settings = _settings_of(repository)
        builds = builds or settings.build_url or None
        command = command or split_command(settings.benchmark_command)
    if benchmark is not None:
        command = for_benchmark(command, benchmark)
    elif not words and any(PLACEHOLDER in word for word in command):
        raise InputError("Name the benchmark with --benchmark.")
    first, second = (
        source_at(each) if builds is None else source_of_commit(builds, each)
        for each in (base, head)
    )
    return InvestigationPlan(first, second, tuple(command), TOOLS[tool], **others)


def _settings_of(name: str) -> _Repository:
    for repository in read_settings(_ForgeSettingsOnly, named_config()).forge.repositories:
        if repository.name.lower() == name.lower():
            return repository
    raise InputError(f"{shorten(name)} is not among forge.repositories in the settings.")


def _progress(text: str) -> None:
    click.echo(printable(text), err=True)


def _show_plan(plan: InvestigationPlan, *, will_run: bool) -> None:
    for side, source in plan.sources.items():
        _progress(f"{side.title()}:  {'download ' if source.is_remote else ''}{source}")
    if any(source.is_remote for source in plan.sources.values()):
        _progress(f"Cache: {plan.cache or default_cache()}")
    if will_run:
        _progress(f"Run:   {shlex.join(plan.command)}")
        _progress(f"       under {plan.tool.name}, once in each build's folder")
        _progress("This runs the builds' code on this machine, with your rights and no sandbox.")


def _confirm() -> None:
    if not sys.stdin.isatty():
        raise InputError("There is no terminal to ask in. Pass --yes to go ahead.")
    # Not `click.confirm`, which writes to standard output, and that may be a pipe.
    click.echo("Go ahead? [y/N] ", nl=False, err=True)
    if sys.stdin.readline().strip().lower() not in ("y", "yes"):
        raise click.Abort


def _plan_as_json(plan: InvestigationPlan) -> dict[str, object]:
    return {**plan.sources, "command": plan.command, "tool": plan.tool.name, "unit": plan.tool.unit}


def _findings_as_json(findings: Findings) -> dict[str, object]:
    return {
        "total": {"base": findings.base_total, "head": findings.head_total},
        "functions": [each._asdict() | {"delta": each.delta} for each in findings.changes],
        "warnings": findings.warnings,
        "output": findings.output,
    }


def _show_findings(findings: Findings, tool: Tool, top: int) -> None:
    base, head = findings.base_total, findings.head_total
    say(f"\n{tool.unit.title()}: {base:,} to {head:,} ({head - base:+,}, {head / base - 1:+.2%})\n")
    if findings.changes:
        shown = findings.changes[:top]
        rows = ((f"{c.delta:+,}", f"{c.base:,}", f"{c.head:,}", c.title) for c in shown)
        print_table(("Change", "Base", "Head", "Function"), rows)
    else:
        say("No function's cost changed.")
    if rest := findings.changes[top:]:
        count, total = pluralize(len(rest), "more function"), sum(each.delta for each in rest)
        say(f"\n{count}: {total:+,} in all. Raise --top to see them.")
    if tool.caveat:
        say(f"\n{tool.caveat}")
    say(f"\nThe raw files are in {findings.output}, under base and head.")
