"""A decision covers what its maker saw, and a link needs its bug."""

import pytest

from jobs import delivery
from tests.support.benchmarks import PROJECT, levels, report, sha
from tests.support.team import BOT, TESS
from tests.support.visitor import Visitor
from triage.benchmarks import deletion
from triage.benchmarks.alerts import actions
from triage.benchmarks.alerts.detection import examine_series
from triage.benchmarks.alerts.models import Alert
from triage.benchmarks.projects.actions import require_project
from triage.core.db import db
from triage.people.accounts.members import require_member


def step(factor, after=7):
    return levels((1, 8), (factor, after))


def decide(team, how, alert_id=1):
    options = {"link": {"bug": str(team.assigned_bug())}} if how == "link" else {}
    getattr(actions, how)(alert_id, require_member(TESS), **options.get(how, {}))
    return db.session.get(Alert, alert_id)


def rerun(bench, value):
    """Twice at each commit from the step on, so that the medians follow."""
    for number in range(8, 15):
        for run in (0, 0.0001):
            bench.upload(report(small=value + run), number)
    examine_series()


def filed(team):
    return [team.site.bug(n) for n in team.site.bug_ids() if team.site.bug(n)["creator"] == BOT]


@pytest.fixture(autouse=True)
def _a_small_step(team, bench):
    team.configure(reports={"component": "Core::Layout"})
    team.catch_up()
    bench.series(small=step(1.04))


@pytest.mark.parametrize("how", ["dismiss", "confirm", "link"])
def test_another_benchmark_or_system_at_the_same_commit_opens_an_alert(team, bench, how):
    state = decide(team, how).state
    bench.series(large=step(2))
    bench.series("mac", small=step(1.04))
    assert bench.told() == [
        (state, (7, 8), ["small@linux"]),
        ("open", (7, 8), ["large@linux", "small@mac"]),
    ]
    tess = Visitor(team, TESS)
    assert "Not covered by this decision: Alert 2" in tess.open("/alerts/1").text
    assert f"of these commits, is {state}" in tess.open("/alerts/2").text


@pytest.mark.parametrize("how", ["dismiss", "confirm"])
def test_a_change_that_outgrows_the_decision_opens_an_alert(team, bench, how):
    state = decide(team, how).state
    rerun(bench, 2)
    assert bench.told() == [(state, (7, 8), []), ("open", (7, 8), ["small@linux"])]
    page = Visitor(team, TESS).open("/alerts/1").text
    assert ("outgrown the decision" in page, "Withdrawn" in page) == (True, False)


def test_a_change_that_shrinks_back_returns_to_the_decision_that_covers_it(team, bench):
    decide(team, "dismiss")
    rerun(bench, 2)
    for report_id in range(16, 30):
        deletion.remove_report(PROJECT, report_id)
    examine_series()
    assert bench.told() == [("dismissed", (7, 8), ["small@linux"])]
    assert not bench.alerts()[0].has_moved_changes


def test_more_points_a_slightly_other_size_and_improvements_ask_for_no_new_decision(team, bench):
    decide(team, "dismiss")
    rerun(bench, 1.05)
    bench.series(first=15, small=levels((1.05, 5)))
    bench.series(faster=step(0.5))
    assert [standing for standing, *_ in bench.told()] == ["dismissed", "improved"]


def test_a_change_that_was_dismissed_as_recovered_is_told_if_it_lasts_after_all(team, bench):
    bench.series(first=15, small=levels((1, 6)))
    assert decide(team, "dismiss").has_recovered
    for number in range(15, 21):
        for run in (0, 0.0001):
            bench.upload(report(small=1.04 + run), number)
    examine_series()
    assert ("open", (7, 8), ["small@linux"]) in bench.told()


def test_a_second_alert_of_the_same_commits_gets_a_bug_of_its_own_but_never_unasked(team, bench):
    team.configure(reports={"file_confident": True})
    decide(team, "confirm")
    bench.series(large=step(2, after=12))
    assert bench.alerts()[1].standing == "open"
    decide(team, "confirm", 2)
    team.catch_up()
    assert [alert.bug_id for alert in bench.alerts()] == [bug["id"] for bug in filed(team)]


@pytest.mark.parametrize("growth", ["joins", "grows"])
@pytest.mark.parametrize("button", ["Dismiss it", "File the bug", "Link it"])
def test_a_page_from_before_the_alert_grew_decides_nothing(team, bench, growth, button):
    typed = {"bug": "77"} if button == "Link it" else {"note": "Expected."}
    page = Visitor(team, TESS).open("/alerts/1")
    bench.series(large=step(2)) if growth == "joins" else rerun(bench, 2)
    page = page.submit(button, **typed)
    assert "has grown since you loaded it" in page.text
    assert bench.alerts()[0].is_open
    page.submit(button)
    (decision,) = bench.alerts()[0].decisions
    assert decision.note == typed.get("note", "Bug 77.")


def test_a_command_may_name_the_revision_which_further_points_leave_alone(team, bench):
    seen = bench.alerts()[0].revision
    bench.series(large=step(2))
    refused = team.run("alerts", "dismiss", "1", "--as", TESS, "--seen", str(seen))
    assert (refused.exit_code, "has grown" in refused.stderr) == (2, True)
    seen = bench.alerts()[0].revision
    bench.series(first=15, small=[1.041], large=[2.01])
    assert (
        "in large" in team.run("alerts", "dismiss", "1", "--as", TESS, "--seen", str(seen)).stdout
    )


def test_a_pull_request_s_bug_covers_only_the_regressions_that_it_tells_of(team, bench):
    bench.series(large=step(2), other=step(1.5))
    sizes = {"small": 0.05, "large": 0.1}
    for _ in range(2):
        actions.link_known_regression(require_project(PROJECT), sha(8), bench.start, sizes, 77)
    assert bench.told() == [
        ("linked", (7, 8), ["small@linux"]),
        ("open", (7, 8), ["large@linux", "other@linux"]),
    ]


def test_a_link_to_a_bug_that_is_not_there_comes_back_with_the_reason(team, bench, mailbox):
    team.configure(bugzilla={"write": False})
    tess = Visitor(team, TESS)
    assert "being looked up" in tess.open("/alerts/1").submit("Link it", bug="999999").text
    delivery.run_filings()
    reason = "Bug 999999 does not exist, or is restricted."
    assert f"Its link came back. {reason}" in tess.open("/alerts/1").text
    assert "Bad link" in tess.open("/alerts").text
    assert reason in team.run("alerts", "list").stderr
    team.configure(bugzilla={"write": True})
    team.wait(days=6)
    team.run("digest")
    mails = {mail["To"].addresses[0].addr_spec: mail for mail in mailbox.mails}
    assert reason in mails[TESS].get_body("plain").get_content()


def test_a_link_stays_if_its_bug_is_there_and_waits_while_bugzilla_fails(team, bench):
    bug = team.file("")
    actions.link(1, require_member(TESS), bug=str(bug))
    team.sandbox.intercept("GET", f"/rest/bug/{bug}", respond=(200, "Not JSON"))
    delivery.run_filings()
    delivery.run_filings()
    assert bench.alerts()[0].look_up_at
    team.wait(minutes=5)
    delivery.run_filings()
    assert (bench.alerts()[0].standing, bench.alerts()[0].look_up_at) == ("linked", None)


def test_sync_looks_links_up_too(team, bench):
    actions.link(1, require_member(TESS), bug="999999")
    assert "Alert 1 is undecided again. Bug 999999 does not exist" in team.run("sync").stderr
    assert (bench.alerts()[0].is_open, bench.alerts()[0].bug_id) == (True, None)
