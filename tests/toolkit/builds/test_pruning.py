import os
import subprocess
import sys
import time
from contextlib import contextmanager

import pytest

from triage.toolkit.builds import limits
from triage.toolkit.builds.cache import fetch_build
from triage.toolkit.builds.sources import source_at

DAY = 24 * 3600
HOLD = """
import sys
from pathlib import Path
from triage.toolkit.builds.pruning import scratch_folder, use_build
use_build(build := Path(sys.argv[1]))
with scratch_folder(build.parent) as scratch:
    print(scratch, flush=True)
    sys.stdin.read()
"""


@pytest.fixture
def cache(tmp_path):
    return tmp_path / "cache"


@pytest.fixture
def fetch(tmp_path, cache):
    def fetch(name):
        (program := tmp_path / name).write_bytes(b"\x7fELF".ljust(1000))
        return fetch_build(source_at(str(program)), cache)

    return fetch


def last_used(folder, days_ago):
    os.utime(folder, (time.time() - days_ago * DAY,) * 2)
    return folder


def stored(cache, name, *, days_ago):
    """Add a folder of 1,000 bytes, as an earlier run would have."""
    (folder := cache / name).mkdir(parents=True)
    (folder / "program").write_bytes(bytes(1000))
    return last_used(folder, days_ago)


@contextmanager
def another_process_using(build):
    """Yield the process, and the scratch folder that it is fetching into."""
    command = [sys.executable, "-c", HOLD, build]
    with subprocess.Popen(
        command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True
    ) as other:
        yield other, build.parent / other.stdout.readline().strip()


@pytest.mark.parametrize("name", ["cached", "new"])
def test_any_use_removes_builds_that_were_unused_for_a_month(cache, fetch, name):
    fetch("cached")
    old, recent = stored(cache, "a" * 32, days_ago=31), stored(cache, "b" * 32, days_ago=29)
    assert fetch(name).is_dir()
    assert (old.exists(), recent.exists()) == (False, True)


def test_a_full_cache_loses_the_least_recently_used_builds(cache, fetch, monkeypatch):
    monkeypatch.setattr(limits, "MAX_CACHE_BYTES", 3500)
    builds = [
        stored(cache, letter * 32, days_ago=days)
        for letter, days in zip("abcd", (2, 4, 1, 3), strict=True)
    ]
    fetch("new")
    assert [build.exists() for build in builds] == [True, False, True, False]


def test_a_full_cache_keeps_the_builds_of_this_run_and_of_the_last_hour(cache, fetch, monkeypatch):
    monkeypatch.setattr(limits, "MAX_CACHE_BYTES", 0)
    printed, base = stored(cache, "a" * 32, days_ago=0.01), last_used(fetch("base"), 40)
    head = fetch("head")
    assert [folder.exists() for folder in (printed, base, head)] == [True] * 3


def test_using_a_build_again_makes_it_recent(fetch):
    build = last_used(fetch("base"), 20)
    assert fetch("base").stat().st_mtime > time.time() - DAY
    assert (build / "base").exists()


def test_what_another_process_uses_stays_until_it_is_killed(cache, fetch):
    build = stored(cache, "a" * 32, days_ago=0)
    with another_process_using(build) as (other, scratch):
        last_used(build, 40), last_used(scratch, 40)
        fetch("new")
        assert (build.exists(), scratch.exists()) == (True, True)
        last_used(scratch, 0)
        other.kill()
        other.wait()
    new = fetch("new")
    assert list(cache.iterdir()) == [new]


def test_only_builds_and_old_leftovers_are_removed(cache, fetch):
    names = {"notes": 400, ".partial-running": 0, ".partial-old": 1}
    folders = [stored(cache, name, days_ago=days) for name, days in names.items()]
    fetch("new")
    assert [folder.exists() for folder in folders] == [True, True, False]
