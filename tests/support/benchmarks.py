"""Uploads made-up reports of a project whose commits are numbered, one an hour."""

import json
from datetime import timedelta
from random import Random

from tests.support.reports import ours
from tests.support.team import CORY
from triage.benchmarks.alerts.detection import examine_series
from triage.benchmarks.alerts.queries import Shelf, select_alerts, select_changes
from triage.benchmarks.history.series import select_metrics, series_of
from triage.benchmarks.history.window import window_before
from triage.benchmarks.projects.actions import require_project
from triage.benchmarks.uploads.actions import upload
from triage.benchmarks.uploads.senders import UploadOrigin
from triage.core.db import db
from triage.people.accounts.members import require_member

PROJECT = "app"


def sha(number):
    return f"{number:04d}".ljust(40, "a")


def report(unit="s", **values):
    results = [
        {"benchmark": name, "metric": "time", "unit": unit, "value": value}
        for name, value in values.items()
    ]
    return json.dumps(ours(*results)).encode()


def failing(content, reason="it exited with status 1", *names):
    """Return the report with these benchmarks, or all of them, marked as failed."""
    document = json.loads(content)
    names = names or [each["benchmark"] for each in document["results"]]
    failures = [{"benchmark": name, "reason": reason} for name in names]
    return json.dumps(document | {"failures": failures}).encode()


def go_report(**packages):
    """Return Go's output for `BenchmarkGet` in each package, given its time in seconds."""
    return "".join(
        f"goos: linux\npkg: {name}\nBenchmarkGet 1 {seconds * 10**9:.0f} ns/op\nPASS\n"
        for name, seconds in packages.items()
    ).encode()


def levels(*stretches, noise=0.002, seed=0):
    """Return noisy values. Each stretch is a level and its length."""
    chance = Random(seed)
    return [chance.gauss(level, level * noise) for level, count in stretches for _ in range(count)]


class Bench:
    def __init__(self, team):
        self.team, self.start = team, team.clock.now() - timedelta(days=20)

    def upload(self, content, number, system="linux", by=CORY, **origin):
        usual = {"commit": sha(number), "commit_time": self.start + timedelta(hours=number)}
        return upload(content, UploadOrigin(PROJECT, system, **usual | origin), require_member(by))

    def series(self, system="linux", first=0, every=1, **values):
        """Upload a report for each commit with these values, then run change detection."""
        for index, row in enumerate(zip(*values.values(), strict=True)):
            self.upload(
                report(**dict(zip(values, row, strict=True))), first + index * every, system
            )
        examine_series()

    def regression(self, **options):
        """Upload a series in which startup is 10% slower from commit 20, and return its alert."""
        self.series(startup=levels((1, 20), (1.1, 12)), **options)
        return self.alerts()[0]

    def metric(self, benchmark="startup"):
        return db.session.scalars(select_metrics(require_project(PROJECT), benchmark)).one()

    def history(self, benchmark="startup", system="linux"):
        """Return pairs of commit number and value."""
        series = [each for each in series_of(self.metric(benchmark)) if each.system.name == system]
        window = window_before(series, None, 1000)
        values = [reading.value for _, readings in window.lines for reading in readings]
        return list(zip(map(number_of, window.commits), values, strict=True))

    def histories(self):
        """Return each metric's values on its first system, by title."""
        found = {}
        for metric in db.session.scalars(select_metrics(require_project(PROJECT))).all():
            lines = window_before(series_of(metric)[:1], None, 1000).lines
            assert metric.title not in found
            found[metric.title] = [reading.value for _, line in lines for reading in line]
        return found

    def alerts(self, shelf=Shelf.ALL):
        db.session.rollback()
        return db.session.scalars(select_alerts(shelf)).all()[::-1]

    def told(self):
        """Return each alert's status, commit range and the series of its current changes."""
        return [
            (
                alert.standing,
                (number_of(alert.base), number_of(alert.head)),
                sorted(
                    f"{change.series.metric.benchmark}@{change.series.system.name}"
                    for change in db.session.scalars(select_changes(alert))
                    if not change.is_withdrawn
                ),
            )
            for alert in self.alerts()
        ]


def number_of(commit):
    return int(commit.name[:4])
