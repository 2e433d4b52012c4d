"""`codediff run` and `merge`, which need no installation."""

import os
import re
import shlex
import sys
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import click
from click.core import ParameterSource
from msgspec.structs import replace

from triage.lib.commands import config_option, unwinding_on_signals
from triage.lib.errors import InputError
from triage.lib.git import resolve_commit
from triage.lib.output import print_json, progress_bars, say, warn
from triage.lib.text import pluralize
from triage.toolkit.builds import fetch_build, source_at
from triage.toolkit.codediff import baseline as baselines
from triage.toolkit.codediff.baseline import Baseline
from triage.toolkit.codediff.commands.baseline import baseline_options, warn_of
from triage.toolkit.codediff.commands.compare import finish, jobs_option, output_options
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


def _shard(_context: click.Context, _option: object, text: str | None) -> Shard | None:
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
    head: str | None
    base: str | None
    base_commit: str | None
    saved: Path | None
    cache: Path | None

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
            return baselines.baseline_at(self.base, self.cache)
        if self.base_commit is not None:
            return baselines.baseline_of_commit(self.base_commit, plan, self.folder, self.cache)
        if self.saved is not None:
            return baselines.load_baseline(self.saved, plan, self.folder, self.cache)
        return baselines.find_baseline(plan, self.folder, self.cache)

    def command_to_reproduce(self, baseline: Baseline) -> str:
        """For all shards at once, and with the baseline fixed."""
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
@baseline_options
@click.option("--base", metavar="PLACE", help="Compare with this folder, archive or address.")
@click.option(
    "--baseline",
    "saved",
    type=click.Path(exists=True, dir_okay=False, path_type=Path),
    help="Take the commit that `baseline --json` printed into this file.",
)
@click.option("--head", metavar="PLACE", help="The change's build. By default the plan's.")
@click.option(
    "--shard", metavar="I/N", callback=_shard, help="Do one share of N, and write it for `merge`."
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
    with unwinding_on_signals(), progress_bars() as bars:
        head, baseline = sides.head_build(plan), sides.baseline(plan)
        warn_of(baseline)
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
        finish(diff, out=out, as_json=as_json, expect_none=False)
    else:
        origin = fingerprint_run(setup, tasks, baseline)
        part = ShardResult(
            perf_triage_codediff_part=1, shard=shard, origin=origin, top=top, diff=diff
        )
        _show_part(write_part(part, out), len(share), len(diff.misses), as_json)
    _end(diff, expect_none)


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
    finish(diff, out=out, as_json=as_json, expect_none=False)
    _end(diff, expect_none)


def _is_given(option: str) -> bool:
    return click.get_current_context().get_parameter_source(option) is not ParameterSource.DEFAULT


def _show_part(path: Path, inputs: int, misses: int, as_json: bool) -> None:
    """With no verdict, which only all parts together can give."""
    if as_json:
        print_json({"part": path, "inputs": inputs, "missed_inputs": misses})
    else:
        say(f"Wrote {path}: {pluralize(inputs, 'input')}, {misses:,} missed.")


def _end(diff: CodeDiff, expect_none: bool) -> None:
    for miss in diff.misses[:_MISSES_SHOWN]:
        warn(f"Missed {miss.input} in {miss.configuration} ({miss.side}). {miss.reason}")
    if diff.misses or (expect_none and diff.any_diffs):
        sys.exit(1)
