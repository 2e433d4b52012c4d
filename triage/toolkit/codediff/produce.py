"""Runs the plan's command on each input. Both sides run in turn, at identical paths."""

import os
import shutil
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path
from threading import Event
from typing import NamedTuple

from triage.lib.errors import WorkError
from triage.toolkit.codediff.plan import fill_placeholders
from triage.toolkit.codediff.tasks import Setup, Side, Task
from triage.toolkit.reports.recording.logged_command import run_logged


@contextmanager
def stage_build(build: Path, place: Path) -> Iterator[None]:
    try:
        _mirror(build.resolve(), build.resolve(), place)
    except OSError as error:
        raise WorkError(
            f"{error.filename or build} cannot be copied to {place}: {error.strerror}."
            " TMPDIR can name another folder."
        ) from error
    yield
    shutil.rmtree(place)


def _mirror(folder: Path, build: Path, place: Path) -> None:
    (place / folder.relative_to(build)).mkdir()
    for path in folder.iterdir():
        copy = place / path.relative_to(build)
        if path.name == ".git" or path == place.parent:
            continue
        if path.is_symlink():
            target = Path(os.path.realpath(path))
            is_inside = target.is_relative_to(build)
            copy.symlink_to(place / target.relative_to(build) if is_inside else target)
        elif path.is_dir():
            _mirror(path, build, place)
        elif path.is_file():
            try:
                copy.hardlink_to(path)
            except OSError:  # It is on another file system.
                shutil.copy2(path, copy)


class CommandFailure(NamedTuple):
    reason: str


def produce(
    setup: Setup,
    tasks: Sequence[Task],
    side: Side,
    scratch: Path,
    *,
    jobs: int,
    advance: Callable[[], None],
) -> dict[Task, Path | CommandFailure]:
    """Return the code file or the failure for each task. Output is kept under `scratch`."""
    side_tasks = [task for task in tasks if side in task.sides]
    to_run = [task for task in side_tasks if setup.plan.command_of(task.collection)]
    code: dict[Task, Path | CommandFailure] = {
        task: setup.path_of(task, side) for task in side_tasks
    }
    for _ in range(len(side_tasks) - len(to_run)):
        advance()
    if not to_run:
        return code
    runner = _TaskRunner(setup, side, scratch, {task: number for number, task in enumerate(tasks)})
    with stage_build(setup.builds[side], runner.build), ThreadPoolExecutor(jobs) as pool:
        try:
            for task, outcome in zip(to_run, pool.map(runner.run, to_run), strict=True):
                code[task] = outcome
                advance()
        finally:
            runner.stop.set()
            pool.shutdown(cancel_futures=True)
    return code


class _TaskRunner:
    def __init__(self, setup: Setup, side: Side, scratch: Path, numbers: dict[Task, int]) -> None:
        self._setup, self._side, self._scratch, self._numbers = setup, side, scratch, numbers
        self.build = scratch / "build"
        self.stop = Event()

    def run(self, task: Task) -> Path | CommandFailure:
        plan, number = self._setup.plan, self._numbers[task]
        # Each task gets a folder, since a compiler may write other files beside its output.
        folder = self._scratch / f"{number:06}"
        folder.mkdir()
        output = folder / "code"
        words = plan.words_of(task.collection, task.configuration)
        values = self._values(task, output)
        has_output = any("{output}" in word for word in words)
        in_build = plan.collections[task.collection].in_build
        try:
            run_logged(
                [fill_placeholders(word, values) for word in words],
                self.build if in_build else self._setup.repository,
                folder / "log",
                plan.timeout,
                result=None if has_output else output,
                stop=self.stop,
                is_log_kept=False,
            )
        except WorkError as error:
            reason = str(error).replace(str(output), "{output}")
            return CommandFailure(reason.replace(str(self.build), "{build}"))
        finally:
            kept = folder.rename(self._scratch / f"{self._side}-{number}") / output.name
        if not (kept.is_file() and kept.stat().st_size):
            return CommandFailure("The command succeeded, but wrote no code.")
        return kept

    def _values(self, task: Task, output: Path) -> dict[str, str]:
        configuration = self._setup.plan.configurations[task.configuration]
        return {
            "build": str(self.build),
            "repository": str(self._setup.repository),
            # A file name must not be read as an option or as a response file.
            "input": f"./{task.input}" if task.input.startswith(("-", "@")) else task.input,
            "output": str(output),
            "configuration": task.configuration,
            "target": configuration.target,
        }
