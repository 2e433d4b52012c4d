"""The two versions: this checkout, and the last release in a virtual environment of its own."""

import os
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

import filelock

RELEASE = "b3abb6a"

_CHECKOUT = Path(__file__).parents[3]
_CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "perf-triage"


@dataclass(frozen=True)
class Version:
    name: str
    python: Path

    @property
    def command(self) -> Path:
        return self.python.with_name("triage")


TODAY = Version("Today", Path(sys.executable))


def last_release() -> Version:
    """Install the release from this repository's history, unless an earlier run has."""
    folder = _CACHE / f"release-{RELEASE}"
    folder.mkdir(parents=True, exist_ok=True)
    python, done = folder / ".venv/bin/python", folder / ".installed"
    with filelock.FileLock(folder / ".lock"):
        if not done.exists():
            archive = subprocess.check_output(["git", "archive", RELEASE], cwd=_CHECKOUT)  # noqa: S607
            subprocess.run(["tar", "-x"], input=archive, cwd=folder, check=True)  # noqa: S607
            subprocess.run([sys.executable, "-m", "venv", ".venv"], cwd=folder, check=True)
            install = ["install", "--quiet", "-c", "constraints.txt", "-e", ".[all]"]
            subprocess.run([python, "-m", "pip", *install], cwd=folder, check=True)
            done.touch()
    return Version(RELEASE, python)
