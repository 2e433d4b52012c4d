"""Summaries of version 0 still open, and are made again where their file is stored."""

import json
import zlib

import pytest

from jobs import profiles as job
from tests.support import profiles as made
from tests.support.evidence import attach, run_jobs, standing
from tests.support.team import ALICE
from tests.support.visitor import Visitor
from triage.core.db import transaction
from triage.evidence.profiles import files, store
from triage.evidence.profiles.collecting import collect

VIEWER = "https://profiler.firefox.com/public/abc"
FUNCTION = {"name": "old (a.py:3)", "own": 9, "total": 9, "file": "a.py", "is_script": True}
DETAIL = {"weight": 9, "functions": [FUNCTION], "categories": [["a.py", 9]], "calls": [[0, -1, 9]]}
THREAD = {"name": None, "process": "", "is_main": False, "samples": 1, "weight": 9, "busy": 9}
OLD = {
    "format": "folded",
    "version": None,
    "unit": "samples",
    "milliseconds_per_weight": None,
    "threads": [
        THREAD | {"top_self": [], "detail": DETAIL | {"heaviest_path": [0], "long_tasks": []}}
    ],
    "busiest": 0,
    "findings": [{"kind": "gc", "text": "Garbage collection took 1 sample.", "advice": "Look."}],
    "notes": [],
}


@pytest.fixture
def profile(team):
    bug = team.assigned_bug()
    attach(team, bug)
    run_jobs(team)
    with transaction():
        (profile,) = store.profiles_of(bug)
        profile.packed_summary = zlib.compress(json.dumps(OLD).encode())
        profile.summary_version, profile.viewer_url = 0, VIEWER
    return profile


def test_it_is_made_again_once(team, profile):
    assert list(collect()) == [profile.id]
    assert standing(profile.bug_id) == ["read"]
    summary = store.summary_of(profile)
    assert (summary.detail.functions[0].own, summary.notes, profile.viewer_url) == (80, [], VIEWER)
    assert list(collect()) == []


def test_without_its_file_it_opens_with_a_warning(team, profile):
    with transaction():
        files.erase(profile)
    job.run()
    alice = Visitor(team, ALICE)
    assert "Find out why old takes" in alice.open(f"/bugs/{profile.bug_id}").text_of("#next_steps")
    for path in ("", f"/difference?base={profile.id}"):
        assert "its figures may be wrong" in alice.open(f"/profiles/{profile.id}{path}").text


def test_if_its_file_is_now_refused_it_stays_but_no_draft_rests_on_it(team, profile, tmp_path):
    (path := tmp_path / "newer").write_bytes(made.as_bytes(made.processed(version=999)))
    with path.open("rb") as file, files.compress(file) as packed, transaction():
        files.erase(profile)
        files.write(profile, packed)
        profile.size = packed.size
    job.run()
    assert "version 999" in standing(profile.bug_id)[0]
    assert store.primary_profile(store.profiles_of(profile.bug_id)) is None
    assert "old (a.py:3)" in Visitor(team, ALICE).open(f"/profiles/{profile.id}").text
