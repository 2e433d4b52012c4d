"""The `baseline`, `run` and `merge` commands of `triage codediff`, which follow a plan."""

import os
import re
import shlex
import sys
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import click
from click.core import ParameterSource
from msgspec import to_builtins
from msgspec.structs import replace

from triage.lib.commands import combine_options, config_option, interrupt_on_signals, json_option
from triage.lib.errors import InputError
from triage.lib.git import resolve_commit
from triage.lib.output import print_json, progress_bars, say, warn
from triage.lib.text import pluralize
from triage.toolkit.builds.cache import fetch_build
from triage.toolkit.builds.sources import source_at
from triage.toolkit.codediff.baseline import (
    Baseline,
    baseline_at,
    baseline_of_commit,
    find_baseline,
    load_baseline,
)
from triage.toolkit.codediff.commands.compare import jobs_option, output_options, save_and_show
from triage.toolkit.codediff.compare import merge_diffs
from triage.toolkit.codediff.model import CodeDiff
from triage.toolkit.codediff.plan import DiffPlan, load_plan
from triage.toolkit.codediff.run import run_tasks
from triage.toolkit.codediff.shards import (
    MAX_SHARDS,
    Shard,
    ShardResult,
    fingerprint_run,
    read_parts,
    write_part,
)
from triage.toolkit.codediff.tasks import Setup, list_tasks

_MISSES_SHOWN = 5

_baseline_options = combine_options(
    click.option(
        "--plan",
        "plan_path",
        type=click.Path(dir_okay=False, path_type=Path),
        default="codediff.toml",
        help="By default ./codediff.toml.",
    ),
    click.option(
        "--base-commit", metavar="COMMIT", help="Use this commit's rolling build, without a search."
    ),
    click.option(
        "--cache",
        type=click.Path(file_okay=False, path_type=Path),
        help="Keep the builds here, not in your cache folder.",
    ),
)


def _parse_shard(_context: click.Context, _option: object, text: str | None) -> Shard | None:
    if text is None:
        return None
    match = re.fullmatch(r"([0-9]{1,9})/([0-9]{1,9})", text)
    if not match or not 1 <= int(match[1]) <= int(match[2]) <= MAX_SHARDS:
        raise click.BadParameter(f"It must be I/N, with I from 1 to N, and N up to {MAX_SHARDS}.")
    return Shard(int(match[1]), int(match[2]))


@dataclass(frozen=True)
class _Sides:
    """The options that say what is compared."""

    plan_path: Path
    base_commit: str | None
    cache: Path | None
    head: str | None = None
    base: str | None = None
    saved: Path | None = None

    @property
    def folder(self) -> Path:
        return self.plan_path.absolute().parent

    def head_build(self, plan: DiffPlan) -> Path:
        if self.head is not None:
            return fetch_build(source_at(self.head), self.cache)
        if not plan.head:
            raise InputError("Name the change's build with --head, or with head in the plan.")
        return fetch_build(source_at(plan.head, self.folder), self.cache)

    def baseline(self, plan: DiffPlan) -> Baseline:
        if sum(each is not None for each in (self.base, self.base_commit, self.saved)) > 1:
            raise InputError("Give only one of --base, --base-commit and --baseline.")
        if self.base is not None:
            return baseline_at(self.base, self.cache)
        if self.base_commit is not None:
            return baseline_of_commit(self.base_commit, plan, self.folder, self.cache)
        if self.saved is not None:
            return load_baseline(self.saved, plan, self.folder, self.cache)
        return find_baseline(plan, self.folder, self.cache)

    def command_to_reproduce(self, baseline: Baseline) -> str:
        """Return the command that runs all shards at once, with the baseline fixed."""
        words = ["triage", "codediff", "run", "--plan", str(self.plan_path)]
        words += ["--base-commit", baseline.commit] if baseline.commit else []
        for option, place in (("--base", self.base), ("--head", self.head)):
            if place is not None:
                source = source_at(place)
                words += [option, str(source) if source.is_remote else place]
        commit = resolve_commit("HEAD", self.folder)
        note = f"# In a checkout of {commit}, once it is built:\n" if commit else ""
        return note + shlex.join([*words, "--out", "codediff"])


@click.command()
@_baseline_options
@json_option
@config_option
def baseline(as_json: bool, **choices: Any) -> None:
    """Find and fetch the build to compare this checkout with.

    It is that of the newest commit, up to the merge base with the main branch, that touched the
    plan's paths and has a rolling build.
    """
    sides = _Sides(**choices)
    found = sides.baseline(load_plan(sides.plan_path))
    _show_warnings(found)
    if as_json:
        print_json(to_builtins(found))
        return
    say(f"Baseline: {found.commit}\n{found.reason}\nBuild: {found.folder}")
    if found.deepened_by:
        say(f"The clone was deepened by up to {pluralize(found.deepened_by, 'commit')}.")


@click.command()
@_baseline_options
@click.option("--base", metavar="PLACE", help="Compare with this folder, archive or URL.")
@click.option(
    "--baseline",
    "saved",
    type=click.Path(exists=True, dir_okay=False, path_type=Path),
    help="Take the commit that `baseline --json` printed into this file.",
)
@click.option("--head", metavar="PLACE", help="The change's build. By default the plan's.")
@click.option(
    "--shard", metavar="I/N", callback=_parse_shard, help="Run shard I of N, for `merge`."
)
@output_options
@jobs_option
@config_option
def run(
    shard: Shard | None,
    jobs: int | None,
    top: int,
    out: Path,
    as_json: bool,
    expect_none: bool,
    **choices: Any,
) -> None:
    """Produce code with the baseline and with this change, and compare it.

    The plan says how, and sets the default of --top. It exits 1 if an input fails on either side.
    """
    sides = _Sides(**choices)
    plan = load_plan(sides.plan_path)
    top = top if _is_given("top") else plan.top
    with interrupt_on_signals(), progress_bars() as bars:
        head, baseline = sides.head_build(plan), sides.baseline(plan)
        _show_warnings(baseline)
        setup = Setup(plan, sides.folder, {"base": Path(baseline.folder), "head": head})
        tasks = list_tasks(setup)
        share = shard.share_of(tasks) if shard else tasks
        bar = bars.add_task("Producing code", total=sum(len(task.sides) for task in share))
        jobs = jobs or os.cpu_count() or 1
        diff = run_tasks(setup, share, jobs=jobs, top=top, advance=lambda: bars.advance(bar))
    diff = replace(
        diff,
        baseline=baseline.commit,
        baseline_reason=" ".join([baseline.reason, *baseline.warnings]),
        reproduce=sides.command_to_reproduce(baseline),
    )
    if shard is None:
        save_and_show(diff, out, as_json)
    else:
        origin = fingerprint_run(setup, tasks, baseline)
        part = ShardResult(
            perf_triage_codediff_part=1, shard=shard, origin=origin, top=top, diff=diff
        )
        _show_part(write_part(part, out), len(share), len(diff.misses), as_json)
    _exit_on_problems(diff, expect_none)


@click.command()
@click.argument("parts", nargs=-1, required=True, type=click.Path(exists=True, path_type=Path))
@output_options
@config_option
def merge(parts: tuple[Path, ...], top: int, out: Path, as_json: bool, expect_none: bool) -> None:
    """Join the parts that `run --shard` wrote.

    PARTS are those files, or folders that hold them. --top is by default theirs, and can only be
    lowered.
    """
    found = read_parts(parts)
    top = min(top, found[0].top) if _is_given("top") else found[0].top
    diff = merge_diffs([part.diff for part in found], top)
    save_and_show(diff, out, as_json)
    _exit_on_problems(diff, expect_none)


def _show_warnings(found: Baseline) -> None:
    for warning in found.warnings:
        warn(warning)
    if found.skipped:
        warn(f"{found.skipped[0]:.12} has no build, so others' diffs may show as yours.")


def _is_given(option: str) -> bool:
    return click.get_current_context().get_parameter_source(option) is not ParameterSource.DEFAULT


def _show_part(path: Path, inputs: int, misses: int, as_json: bool) -> None:
    """Describe a shard's part. Only all parts together can give a verdict."""
    if as_json:
        print_json({"part": path, "inputs": inputs, "missed_inputs": misses})
    else:
        say(f"Wrote {path}: {pluralize(inputs, 'input')}, {misses:,} missed.")


def _exit_on_problems(diff: CodeDiff, expect_none: bool) -> None:
    for miss in diff.misses[:_MISSES_SHOWN]:
        warn(f"Missed {miss.input} in {miss.configuration} ({miss.side}). {miss.reason}")
    if diff.misses or (expect_none and diff.any_diffs):
        sys.exit(1)
