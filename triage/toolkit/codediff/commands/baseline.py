"""`codediff baseline`, which needs no installation."""

from pathlib import Path

import click
import msgspec

from triage.lib.commands import F, config_option, json_option
from triage.lib.output import print_json, say, warn
from triage.lib.text import pluralize
from triage.toolkit.codediff.baseline import Baseline, baseline_of_commit, find_baseline
from triage.toolkit.codediff.plan import load_plan


def baseline_options(command: F) -> F:
    command = click.option(
        "--cache",
        type=click.Path(file_okay=False, path_type=Path),
        help="Keep the builds here, not in your cache folder.",
    )(command)
    command = click.option(
        "--base-commit", metavar="COMMIT", help="Take this one's rolling build, without a search."
    )(command)
    return click.option(
        "--plan",
        "plan_path",
        type=click.Path(dir_okay=False, path_type=Path),
        default="codediff.toml",
        help="By default ./codediff.toml.",
    )(command)


@click.command()
@baseline_options
@json_option
@config_option
def baseline(plan_path: Path, base_commit: str | None, cache: Path | None, as_json: bool) -> None:
    """Find and fetch the build to compare this checkout with.

    It is that of the newest commit, up to the merge base with the main branch, that touched the
    plan's paths and has a rolling build.
    """
    plan, folder = load_plan(plan_path), plan_path.absolute().parent
    if base_commit is None:
        found = find_baseline(plan, folder, cache)
    else:
        found = baseline_of_commit(base_commit, plan, folder, cache)
    warn_of(found)
    if as_json:
        print_json(msgspec.to_builtins(found))
        return
    say(f"Baseline: {found.commit}\n{found.reason}\nBuild: {found.folder}")
    if found.deepened_by:
        say(f"The clone was deepened by up to {pluralize(found.deepened_by, 'commit')}.")


def warn_of(found: Baseline) -> None:
    for warning in found.warnings:
        warn(warning)
    if found.skipped:
        warn(f"{found.skipped[0]:.12} has no build, so others' diffs may show as yours.")
