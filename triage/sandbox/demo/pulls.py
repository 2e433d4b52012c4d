"""The demo's pull requests on the fake GitHub, and a fake CI that runs their workflows."""

import json
from datetime import timedelta
from random import Random

import msgspec

from triage.benchmarks.codediffs.store import store_code_diff
from triage.benchmarks.models import System
from triage.benchmarks.projects.actions import find_project
from triage.benchmarks.projects.systems import find_system
from triage.benchmarks.uploads.actions import upload
from triage.benchmarks.uploads.senders import UploadOrigin
from triage.core.clock import SimulatedClock
from triage.core.db import db
from triage.core.settings import current_settings
from triage.pulls.housekeeping import publish_code_diff
from triage.pulls.profile_differences import compute_deltas
from triage.pulls.runs import select_running
from triage.pulls.sync.read_queue import queue_read
from triage.pulls.sync.service import sync_pulls
from triage.pulls.verdicts import can_end
from triage.sandbox.demo import benchmarks
from triage.sandbox.demo.code_diff import sample_code_diff
from triage.sandbox.github import FakeGitHub
from triage.trackers.forges.settings import STRANGERS_BRANCH, ForgeSettings

REPOSITORY = "example/browser"
AUTHOR, REVIEWER = "eden-engineer", "robin-reviewer"
SETTINGS: dict[str, object] = {
    "name": REPOSITORY,
    "project": benchmarks.PROJECT,
    "systems": ["linux-x64"],
    "paths": ["layout", "js"],
    "codediff_paths": ["js/jit"],
    "build_url": "https://builds.example.org/browser/{commit}.tar.gz",
    "benchmark_command": "./run-benchmark {benchmark}",
}

_SLOWED_BY_THE_FIRST = {"load news page": 1.12, "reflow deep tree": 1.31}


def config_section(hub: FakeGitHub) -> str:
    tables = {"[forge]": hub.settings | {"poll_seconds": 5}, "[[forge.repositories]]": SETTINGS}
    return "".join(
        f"{heading}\n" + "".join(f"{key} = {json.dumps(v)}\n" for key, v in values.items()) + "\n"
        for heading, values in tables.items()
    )


def seed_pulls(hub: FakeGitHub, clock: SimulatedClock) -> None:
    """Open three pull requests: one blocked, one with a suggested run, one with code diffs."""
    repository, settings = hub.add_repository(REPOSITORY), current_settings(ForgeSettings)
    for day in range(benchmarks.DAYS):
        repository.commit(sha=benchmarks.commit_of(day))
    repository.commit(["docs/building.md"])
    repository.grant(REVIEWER, "write")
    repository.require_status(settings.status_context)
    repository.add_workflow("performance.yml", ["pull", "commit"])
    repository.add_branch(STRANGERS_BRANCH)
    for path, title in (
        ("layout/text.cpp", "Measure text afresh when a font has loaded"),
        ("js/heap.cpp", "Sweep small arenas in the background"),
        ("js/jit/ranges.cpp", "Tidy up the JIT's range analysis"),
    ):
        repository.open_pull(AUTHOR, [path], reviewers=[REVIEWER], title=title)
    repository.label(3, "no-diffs-expected")
    sync_pulls(force=True)
    if system := _runner():
        content = sample_code_diff(benchmarks.commit_of(benchmarks.DAYS - 3))
        publish_code_diff(store_code_diff(content, UploadOrigin(commit=repository.head(3)), system))
    repository.comment(1, REVIEWER, f"@{settings.bot} perf run")
    sync_pulls(force=True)
    clock.sleep(timedelta(minutes=12))
    run_workflows()
    sync_pulls(force=True)
    compute_deltas()


def queue_all_reads(hub: FakeGitHub) -> None:
    """Queue all pull requests, since each start has a new port and key, and so new links."""
    hub.repository(REPOSITORY).add_branch(STRANGERS_BRANCH)  # An older demo's folder lacks it.
    for number in hub.repository(REPOSITORY).contents.pulls:
        queue_read(REPOSITORY, number)


def _runner() -> System | None:
    """Return the system that uploads reports, or None if a user of the demo erased it."""
    project = find_project(benchmarks.PROJECT)
    return find_system(project, "linux-x64") if project else None


def run_workflows() -> None:
    system = _runner()
    for run in db.session.scalars(select_running()).all():
        if system and run.pull.settings and not can_end(run, run.pull.settings):
            slowed = _SLOWED_BY_THE_FIRST if run.pull.number == 1 else {}
            report = benchmarks.sample_report(benchmarks.DAYS, 1, Random(run.id), slowed)  # noqa: S311
            origin = UploadOrigin(commit=run.commit, branch=f"pull/{run.pull.number}")
            upload(msgspec.json.encode(report), origin, system)
