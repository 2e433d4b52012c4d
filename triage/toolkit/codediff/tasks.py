"""Expands a plan into tasks: one for each input in each configuration."""

import glob
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, NamedTuple

from triage.lib.errors import InputError
from triage.lib.text import shorten
from triage.toolkit.codediff.plan import DiffPlan, fill_placeholders

MAX_TASKS = 100_000

Side = Literal["base", "head"]
SIDES: tuple[Side, ...] = ("base", "head")


class Task(NamedTuple):
    configuration: str
    collection: str
    # Relative to the collection's folder.
    input: str
    # Only one side if the change adds the file to the build or removes it.
    sides: tuple[Side, ...]


@dataclass(frozen=True)
class Setup:
    plan: DiffPlan
    # The plan's folder.
    repository: Path
    builds: dict[Side, Path]

    def folder_of(self, collection: str, side: Side) -> Path:
        return self.builds[side] if self.plan.collections[collection].in_build else self.repository

    def path_of(self, task: Task, side: Side) -> Path:
        return self.folder_of(task.collection, side) / task.input


def list_tasks(setup: Setup) -> list[Task]:
    """List each collection's inputs largest first, so that round-robin shards are balanced."""
    if not setup.plan.collections:
        raise InputError("The plan has no inputs. Add a section [collections.NAME].")
    tasks: list[Task] = []
    for configuration in sorted(setup.plan.configurations):
        for collection in sorted(setup.plan.collections):
            tasks += sorted(
                _tasks_of(setup, configuration, collection),
                key=lambda task: (-setup.path_of(task, task.sides[-1]).stat().st_size, task.input),
            )
            if len(tasks) > MAX_TASKS:
                raise InputError(f"The plan has over {MAX_TASKS:,} inputs in all configurations.")
    return tasks


def _tasks_of(setup: Setup, configuration: str, collection: str) -> Iterator[Task]:
    target = setup.plan.configurations[configuration].target
    values = {"configuration": configuration, "target": glob.escape(target)}
    folders = {side: setup.folder_of(collection, side) for side in SIDES}
    found: dict[Side, set[str]] = {side: set() for side in SIDES}
    for text in setup.plan.collections[collection].inputs:
        pattern = fill_placeholders(text, values)
        matches = {folder: _files(pattern, folder) for folder in folders.values()}
        if not any(matches.values()):
            raise InputError(
                f"{shorten(pattern)} of the collection {collection} matches no file in"
                f" {' or '.join(map(str, matches))}."
            )
        for side in SIDES:
            found[side] |= matches[folders[side]]
    for side in SIDES:
        if not found[side]:
            raise InputError(
                f"The collection {collection} has no input for the configuration {configuration}"
                f" in the {side}'s build, {folders[side]}."
            )
    for name in found["base"] | found["head"]:
        yield Task(configuration, collection, name, tuple(s for s in SIDES if name in found[s]))


def _files(pattern: str, folder: Path) -> set[str]:
    # `Path.glob` finds no files for `src/**`, and includes hidden ones.
    names = glob.iglob(pattern, root_dir=folder, recursive=True)  # noqa: PTH207
    return {Path(name).as_posix() for name in names if (folder / name).is_file()}
