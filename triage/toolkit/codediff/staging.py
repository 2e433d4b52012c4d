"""Copies a build to a fixed path, using hard links where possible.

A symlink would not work: a compiler finds its own headers by its real path, and `__FILE__` puts
that path, and its length, into the code.
"""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from triage.lib.errors import WorkError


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
