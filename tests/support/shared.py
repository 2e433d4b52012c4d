"""Finds the real data that some tests use."""

from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]


def shared_file(name):
    """Return the path of a file in `../shared`, or skip the test."""
    path = ROOT.parent / "shared" / name
    if not path.exists():
        pytest.skip(f"The real data in ../shared/{name} is not here.")
    return path
