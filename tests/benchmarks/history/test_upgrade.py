"""Histories and alerts as the tables of revision 0023 held them."""

from datetime import timedelta
from itertools import count

import pytest
import sqlalchemy as sa
from msgspec.structs import replace

from tests.support.benchmarks import PROJECT, failing, go_report, report, sha
from tests.support.team import CORY
from triage.benchmarks.alerts.detection import examine_series
from triage.benchmarks.history.commits import position_at
from triage.benchmarks.uploads.packing import pack_outline
from triage.core.db import db
from triage.core.db.engines import other_database
from triage.core.db.revisions import migrate
from triage.core.db.transactions import schema_transaction
from triage.people.pool.roster.roster_file import RosterEntry
from triage.toolkit.reports.readers import read_report

pytestmark = pytest.mark.postgresql

IN_A, IN_B = (f"BenchmarkGet [package={name}] (time)" for name in "ab")


class OldDatabase:
    """It stores a result by its name alone."""

    def __init__(self, connection, start):
        self.connection, self.start, self.tables = connection, start, sa.MetaData()
        self.tables.reflect(connection)
        self.commits, self.series, self.digests = {}, {}, count()
        self.add("project", name=PROJECT, key=PROJECT, main_branch="main")
        self.add("project_system", name="linux", key="linux")

    def add(self, name, /, **values):
        table = self.tables.tables[name]
        usual = {sa.Boolean: False, sa.Integer: 1, sa.String: "", sa.DateTime: self.time(0)}
        for column in table.columns:
            if not (column.nullable or column.name == "id" or column.name in values):
                values[column.name] = next(
                    v for k, v in usual.items() if isinstance(column.type, k)
                )
        return self.connection.execute(table.insert(), values).inserted_primary_key[0]

    def time(self, hours):
        return (self.start + timedelta(hours=hours)).replace(tzinfo=None)

    def upload(self, content, number, notes=()):
        position = position_at(self.start + timedelta(hours=number))
        if number not in self.commits:
            self.commits[number] = self.add("project_commit", name=sha(number), position=position)
        row = {"commit_id": self.commits[number], "digest": str(next(self.digests))}
        report_id = self.add("report", **row, branch="main", is_in_history=True)
        read = replace(read_report(content), notes=list(notes))
        self.add("report_piece", report_id=report_id, part="results", data=pack_outline(read))
        for each in read.results:
            if each.benchmark not in self.series:
                names = {"key": each.benchmark, "benchmark": each.benchmark, "name": each.metric}
                metric = self.add("metric", **names, unit="s", better="lower", labels=each.labels)
                self.series[each.benchmark] = self.add("series", metric_id=metric)
            metrics = self.tables.tables["metric"]
            same = metrics.update().where(metrics.c.key == each.benchmark)
            self.connection.execute(same.values(labels=each.labels))
            point = {"position": position, "report_id": report_id, "value": each.value}
            self.add("series_point", series_id=self.series[each.benchmark], **point)

    def dismissed_alert(self, at, *changes):
        """Each change is a benchmark, its new level, and the hour at which it was found."""
        span = {"base_id": self.commits[at - 1], "head_id": self.commits[at]}
        alert = self.add("alert", **span, state="dismissed", suspects=len(changes), improvements=0)
        self.add("alert_decision", alert_id=alert, state="dismissed", decided_at=self.time(50))
        for name, after, hour in changes:
            figures = {"before": 1, "after": after, "magnitude": after - 1, "effect": "regression"}
            ids = {"alert_id": alert, "series_id": self.series[name], "commit_id": span["head_id"]}
            self.add("series_change", **span, **figures, **ids, found_at=self.time(hour))


@pytest.fixture
def upgrade(team, bench, spare_url):
    def fill_and_upgrade(fill):
        with other_database(spare_url) as engine, schema_transaction(engine) as connection:
            migrate(connection, "0023")
            fill(OldDatabase(connection, bench.start))
        team.configure(app={"database_url": spare_url})
        assert team.run("init").exit_code == 0
        team.add_members(RosterEntry("Cory", CORY))
        examine_series()
        db.session.rollback()

    return fill_and_upgrade


def test_a_series_that_a_namesake_split_is_joined_with_its_number_and_its_alert(bench, upgrade):
    values = [1] * 7 + [2] * 9

    def fill(old):
        for number, value in enumerate(values):
            old.upload(go_report(a=value, **({"b": 9} if number >= 14 else {})), number)
        old.dismissed_alert(7, ("BenchmarkGet", 2, 20))

    upgrade(fill)
    bench.upload(go_report(a=2), 16)
    assert bench.histories() == {IN_A: [*values, 2], IN_B: [9, 9]}
    assert bench.metric("[package=a]").id == 1
    assert bench.told() == [("dismissed", (6, 7), ["BenchmarkGet [package=a]@linux"])]


@pytest.mark.parametrize(
    ("uploads", "histories"),
    [
        ([[{"a": 1}], [{"a": 2, "b": 20}], [{"b": 30}]], {IN_A: [1, 2], IN_B: [20, 30]}),
        ([[{"a": 1}, {"b": 10}], [{"b": 20}, {"a": 2}]], {IN_A: [1, 2], IN_B: [10, 20]}),
        ([[{"old": 1}, {"old": 3}], [{"renamed": 4}]], {"BenchmarkGet (time)": [2, 4]}),
    ],
    ids=["the name passed to the namesake", "separate reports", "a renamed package"],
)
def test_each_point_ends_in_the_series_of_its_own_package(bench, upgrade, uploads, histories):
    def fill(old):
        for number, reports in enumerate(uploads):
            for packages in reports:
                old.upload(go_report(**packages), number)

    upgrade(fill)
    assert bench.histories() == histories


def test_a_change_that_joined_an_alert_after_its_dismissal_is_told(bench, upgrade):
    def fill(old):
        for number in range(14):
            old.upload(
                report(small=1.04 if number > 6 else 1, large=2 if number > 6 else 1), number
            )
        old.dismissed_alert(7, ("small", 1.04, 20), ("large", 2, 60))
        old.dismissed_alert(2)

    upgrade(fill)
    assert bench.told() == [
        ("dismissed", (6, 7), ["small@linux"]),
        ("dismissed", (1, 2), []),
        ("open", (6, 7), ["large@linux"]),
    ]
    assert [each.has_erased_changes for each in bench.alerts()] == [False, True, False]


def test_a_command_that_has_always_exited_non_zero_keeps_its_series(bench, upgrade):
    note = "{} failed in some runs, whose times are counted.".format

    def fill(old):
        old.upload(report(grep=1, broken=1), 1, [note("grep")])
        old.upload(report(grep=2, broken=2), 2, [note("grep"), note("broken")])

    upgrade(fill)
    bench.upload(failing(report(grep=3, broken=3)), 3)
    assert bench.histories() == {"broken (time)": [1, 2], "grep (time)": [1, 2, 3]}
