import pytest
import sqlalchemy as sa

from jobs import reports as job
from tests.support.benchmarks import PROJECT, levels, report
from tests.support.reports import EXAMPLES, as_bytes
from tests.support.team import TESS
from tests.support.visitor import Visitor
from triage.benchmarks import deletion
from triage.benchmarks.alerts.actions import link
from triage.benchmarks.alerts.detection import examine_series
from triage.benchmarks.projects.actions import require_project
from triage.benchmarks.uploads.queries import select_reports
from triage.core.db import Base, db
from triage.people.accounts.members import require_member

TABLES = ("report", "file_chunk", "series", "series_point", "metric", "project_commit", "alert")


def rows():
    count = sa.select(sa.func.count())
    return {t: db.session.scalar(count.select_from(Base.metadata.tables[t])) for t in TABLES}


def test_a_report_is_erased_two_years_after_its_upload_with_all_that_only_it_needed(team, bench):
    bench.upload(as_bytes(EXAMPLES["perf-triage"]), 1)
    bench.upload(report(startup=1), 2, branch="try")
    bench.upload(report(startup=1), 3)
    team.wait(days=1)
    bench.upload(report(startup=2), 0)
    team.wait(days=729)
    job.run_retention()
    assert len(bench.history()) == 2
    team.wait(seconds=1)
    job.run_retention()
    assert bench.history() == [(0, 2)]
    assert rows() == dict.fromkeys(TABLES, 1) | {"alert": 0}


def test_an_alert_outlives_its_reports(team, bench):
    bench.regression()
    told = bench.told()
    team.configure(reports={"keep_days": 100})
    team.wait(days=101)
    assert deletion.erase_old_reports() == 32
    bench.series(first=40, startup=levels((1.1, 3)))
    assert bench.told() == told


def test_removing_the_reports_of_a_broken_machine_withdraws_their_alert(bench):
    bench.series(startup=levels((1, 20), (2, 7)))
    for stored in db.session.scalars(select_reports(require_project(PROJECT)).limit(7)).all():
        deletion.remove_report(PROJECT, stored.id)
    examine_series()
    assert [standing for standing, *_ in bench.told()] == ["withdrawn"]
    assert len(bench.history()) == 20


def test_a_removed_metric_starts_afresh_in_any_unit(bench):
    bench.regression()
    deletion.remove_metric(PROJECT, bench.metric().id)
    bench.upload(report("B", startup=5), 40)
    assert (bench.history(), bench.alerts()) == ([(40, 5)], [])


def test_an_alert_loses_the_changes_of_a_removed_system(bench):
    bench.regression()
    bench.regression(system="mac")
    deletion.remove_system(PROJECT, "linux")
    assert bench.told() == [("open", (19, 20), ["startup@mac"])]
    assert bench.alerts()[0].title.endswith("on mac")
    assert rows()["series_point"] == 32


def test_nothing_stays_of_a_removed_project(bench):
    bench.regression()
    deletion.remove_project(PROJECT)
    assert rows() == dict.fromkeys(TABLES, 0)


def test_a_short_retention_withdraws_no_change(team, bench):
    team.configure(reports={"keep_days": 16})
    for day, value in enumerate(levels((1, 8), (1.1, 18))):
        bench.series(first=day, startup=[value])
        team.wait(days=1)
        deletion.erase_old_reports()
    assert bench.told() == [("open", (7, 8), ["startup@linux"])]


def test_a_change_is_not_taken_for_one_whose_reports_are_erased(team, bench):
    bench.regression()
    team.wait(days=731)
    deletion.erase_old_reports()
    bench.series(first=100, startup=levels((1.1, 7), (1.5, 7)))
    assert [span for _, span, _ in bench.told()] == [(19, 20), (106, 107)]


def test_a_removed_system_takes_along_the_commits_that_only_it_measured(bench):
    bench.upload(report(startup=1), 1)
    bench.upload(report(startup=1), 2)
    bench.upload(report(startup=1), 2, "mac")
    deletion.remove_system(PROJECT, "linux")
    assert rows()["project_commit"] == 1


@pytest.mark.parametrize("what", ["metric", "system"])
def test_a_decided_alert_says_that_its_changes_were_erased_and_not_withdrawn(team, bench, what):
    bug, tess = team.assigned_bug(), Visitor(team, TESS)
    link(bench.regression().id, require_member(TESS), bug=str(bug))
    if what == "metric":
        deletion.remove_metric(PROJECT, bench.metric().id)
    else:
        deletion.remove_system(PROJECT, "linux")
    for page in (tess.open("/alerts/1"), tess.open(f"/bugs/{bug}")):
        assert ("changes were erased" in page.text, "Withdrawn" in page.text) == (True, False)
    tess.open("/alerts/1").submit("Reopen")
    assert bench.told() == [("erased", (19, 20), [])]
