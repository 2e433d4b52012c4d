"""Profiles a command on two builds, and finds the functions whose cost changed."""

import os
import shutil
import tempfile
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

from triage.lib.decoding import Warn
from triage.lib.errors import InputError, WorkError
from triage.lib.text import join_words, shorten
from triage.toolkit.builds.cache import fetch_build
from triage.toolkit.builds.sources import BuildSource
from triage.toolkit.experiments.costs import UNNAMED, CostChange, Costs, changes_between
from triage.toolkit.experiments.tools import Tool
from triage.toolkit.profiles.readers import read_recording
from triage.toolkit.reports.recording.logged_command import run_logged

_MAX_NAMES = 8

_MAX_UNNAMED_SHARE = 0.2


def working_folder(build: Path, command: Sequence[str]) -> Path:
    """Return the build's folder, or its only top-level folder, such as `app-1a2b3c/`."""
    entries = list(build.iterdir())
    if len(entries) != 1 or not entries[0].is_dir():
        return build
    # `bin/bench` needs the folder `bin`, but `./bench` cannot mean a folder `bench`.
    paths = [*(Path(program).parent for program in command[:1]), *map(Path, command[1:])]
    return build if (entries[0].name,) in (path.parts[:1] for path in paths) else entries[0]


def resolve_command(command: Sequence[str], folder: Path) -> list[str]:
    """Resolve the program. `./ANY` matches a build's only file, whose name may hold the commit."""
    program, *arguments = command
    if shutil.which(folder / program if "/" in program else program):
        return list(command)
    entries = sorted(folder.iterdir())
    if program.startswith("./") and len(entries) == 1 and shutil.which(entries[0]):
        return [f"./{entries[0].name}", *arguments]
    raise InputError(f"{shorten(program)} {_explain_not_runnable(program, folder, entries)}")


def _explain_not_runnable(program: str, folder: Path, entries: Sequence[Path]) -> str:
    is_there = os.path.lexists(folder / program)
    if "/" not in program:
        advice = f" For the build's own, write ./{program}." if is_there else ""
        return f"is not on the PATH.{advice}"
    if is_there:
        return f"in {folder} is not executable."
    names = [shorten(path.name, 40) for path in entries[:_MAX_NAMES]]
    more = ["more"] if len(entries) > _MAX_NAMES else []
    return f"is not in {folder}, which holds {join_words(names + more or ['nothing'])}."


@dataclass(frozen=True)
class InvestigationPlan:
    base: BuildSource
    head: BuildSource
    command: tuple[str, ...]
    tool: Tool
    timeout: float
    cache: Path | None = None
    # For the raw files; by default a new temporary folder.
    output: Path | None = None

    @property
    def sources(self) -> dict[str, BuildSource]:
        return {"base": self.base, "head": self.head}


@dataclass(frozen=True)
class Findings:
    base_total: int
    head_total: int
    changes: list[CostChange]
    warnings: list[str]
    # Contains the folders `base` and `head`.
    output: Path


def fetch_builds(plan: InvestigationPlan, progress: Callable[[str], None]) -> dict[str, Path]:
    """Fetch both builds, and return the folder in which the command runs for each."""
    folders = {}
    for side, source in plan.sources.items():
        progress(f"Getting the {side} build.")
        folders[side] = working_folder(fetch_build(source, plan.cache), plan.command)
    return folders


def investigate(plan: InvestigationPlan, progress: Callable[[str], None]) -> Findings:
    plan.tool.require()
    folders = fetch_builds(plan, progress)
    commands = {side: resolve_command(plan.command, folder) for side, folder in folders.items()}
    output, warnings, costs = _make_output(plan), list[str](), []
    for side, folder in folders.items():
        progress(f"Running the {side} build under {plan.tool.name}.")
        try:
            costs.append(_profile(plan, commands[side], folder, output / side, warnings.append))
        except WorkError as error:
            raise WorkError(f"The {side} build failed under {plan.tool.name}. {error}") from error
    base, head = costs
    if any(each.own[UNNAMED] > _MAX_UNNAMED_SHARE * each.own.total() for each in costs):
        warnings.append(
            "Much of the cost has no function's name. Use builds that are not stripped."
        )
    changes = changes_between(base, head)
    return Findings(base.own.total(), head.own.total(), changes, [*dict.fromkeys(warnings)], output)


def _make_output(plan: InvestigationPlan) -> Path:
    try:
        output = Path(plan.output or tempfile.mkdtemp(prefix="triage-investigate-")).absolute()
        # Files of an earlier run would be counted with this one's.
        if any((output / side).exists() for side in plan.sources):
            raise InputError(f"{output} holds an earlier run. Remove it, or name another folder.")
        for side in plan.sources:
            (output / side).mkdir(parents=True)
    except OSError as error:
        raise InputError(f"The folder for the output cannot be made: {error.strerror}.") from error
    return output


def _profile(
    plan: InvestigationPlan, command: list[str], folder: Path, output: Path, warn: Warn
) -> Costs:
    run_logged(plan.tool.wrap(command, output), folder, output / "output.log", plan.timeout)
    costs = Costs()
    for path in plan.tool.profiles(output, plan.timeout, warn):
        try:
            with path.open("rb") as file:
                read_recording(file, costs.add)
        except InputError as error:
            raise WorkError(f"{path} cannot be read. {error}") from error
    if not costs.own.total():
        raise WorkError(f"It left no {plan.tool.unit}; the benchmark may be too short.")
    return costs
