"""The temporary folder and the environment variables of one run."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from triage.record._lines import LOG_VARIABLE


@contextmanager
def scratch_folder() -> Iterator[Path]:
    with TemporaryDirectory(prefix="triage-run-", ignore_cleanup_errors=True) as name:
        yield Path(name).absolute()


def environment_for(log: Path) -> dict[str, str]:
    """Create the empty log, and return the current environment with the log's path added."""
    log.touch()
    return {**os.environ, LOG_VARIABLE: str(log)}
