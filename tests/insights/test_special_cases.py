"""Previews, discarded writes, second decisions, and changes that leave no event."""

from datetime import date

from jobs import insights as job
from tests.insights.paper import figures, table
from tests.support.team import ALICE, BOB, CORY, TESS
from tests.support.visitor import Visitor
from triage.cases.analysis import drafts
from triage.cases.analysis.actions import submit_outcome
from triage.cases.enums import Source
from triage.cases.follow_up import unowned
from triage.cases.review import undo
from triage.cases.review.intake import actions
from triage.cases.sync import held_writes
from triage.insights import aggregation
from triage.people.accounts.members import require_member
from triage.people.pool.roster.roster_file import RosterEntry


def test_a_preview_is_no_assignment_and_runs_no_clock(team):
    team.configure(bugzilla={"write": False})
    team.catch_up()
    bug = team.assigned_bug()
    team.wait(days=3)
    result = figures()
    assert table(result, "backlog") == ["2026-03-04 0 1 0 0 0 1"]
    assert table(result, "load") == ["Alice 0 0 0", "Bob 0 0 0"]
    assert result.totals.time_to_analysis.bugs == 0

    team.configure(bugzilla={"write": True})
    team.catch_up()
    assert table(figures(), "load") == ["Alice 1 0 1", "Bob 0 0 0"]
    team.wait(days=2)
    team.analyze(bug)
    assert str(figures().totals.time_to_analysis.median) == "2"


def test_on_the_first_day_it_is_too_early_to_give_a_time(team):
    team.catch_up()
    team.assigned_bug()
    team.wait(hours=3)
    page = Visitor(team, TESS).open("/insights")
    assert "Median to analysis Too early" in page.text_of(".headlines")
    assert "Too early to say; 1 bug, 1 unfinished." in page.text
    assert "over 0" not in page.text
    team.wait(days=1)
    assert str(figures().totals.time_to_analysis.median) == "over 1.1"


def test_decisions_on_a_bug_that_found_no_owner_change_no_figure(team):
    team.catch_up()
    bug, tess = team.analyzed_bug(), require_member(TESS)
    team.approve(bug)
    team.catch_up()
    before = figures().totals
    for priority in ("p1", "p3"):
        team.wait(days=14)
        team.catch_up()
        team.send_back(bug)
        undo.undo(bug, tess, Source.WEB)
        unowned.reconsider(bug, tess, Source.WEB, priority=priority)
        assert figures().totals == before


def test_a_discarded_analysis_and_its_approval_never_happened(team):
    team.catch_up()
    bug = team.assigned_bug()
    team.configure(bugzilla={"write": False})
    team.analyze(bug)
    team.approve(bug)
    assert figures().totals.completions == 1
    held_writes.discard_writes(bug, require_member(CORY), Source.WEB)
    result = figures()
    totals = result.totals
    assert (totals.arrivals, totals.completions, totals.backlog, totals.fixed.of) == (1, 0, 1, 0)
    assert totals.time_to_analysis.unfinished == 1
    assert table(result, "load")[0].startswith("Alice 1 0")


def test_an_undone_send_back_is_not_held_against_anyone(team):
    bug = team.analyzed_bug()
    team.send_back(bug)
    assert figures().totals.sent_back.count == 1
    undo.undo(bug, require_member(TESS), Source.WEB)
    assert figures().totals.sent_back.of == 0
    assert table(figures(), "backlog") == ["2026-03-04 0 0 0 0 1 1"]


def test_only_the_first_approval_of_a_round_counts(team):
    team.catch_up()
    bug = team.analyzed_bug()
    team.wait(days=1)
    team.approve(bug)
    team.catch_up()
    team.wait(days=20)
    team.edit(bug, TESS, whiteboard="[qf:p5]")
    team.catch_up()
    totals = figures().totals
    assert team.case(bug).priority == "p5"
    assert str(totals.time_to_decision.median) == "1"
    assert (totals.completions, totals.agreement.count, totals.agreement.of) == (1, 1, 1)
    assert (totals.sent_back.of, totals.fixed.of) == (1, 1)


def test_a_confirmed_outcome_is_a_decision_and_a_rated_nomination_an_approval(team):
    team.catch_up()
    nominated, bug = team.file("[qf]"), team.assigned_bug()
    actions.rate(nominated, require_member(TESS), Source.WEB, priority="p3")
    profiler = team.case(bug).profiler
    submit_outcome(bug, profiler, Source.WEB, outcome="cannot_reproduce", explanation="Quick.")
    team.approve(bug)
    result = figures()
    assert table(result, "flow") == ["2026-03-04 1 1 0 1 0 1 0"]
    assert table(result, "fixed")[1] == "p3 0 1 0 0"
    assert (result.totals.agreement.of, result.totals.time_to_decision.unfinished) == (0, 0)


def test_the_sweep_finds_what_leaves_no_event(team):
    bug = team.analyzed_bug()
    team.approve(bug)
    team.catch_up()
    team.edit(bug, status="RESOLVED", resolution="WONTFIX")

    def fixed_in(component):
        team.sync(sweep=True)
        job.run()
        job.run_sweep()
        fixed = figures(component=component).totals.fixed
        return fixed.count, fixed.of

    assert fixed_in("Layout") == (0, 1)
    team.edit(bug, resolution="FIXED")
    assert fixed_in("Layout") == (1, 1)
    team.edit(bug, component="Graphics")
    assert (fixed_in("Layout"), fixed_in("Graphics")) == ((0, 0), (1, 1))


def test_time_logged_later_is_taken_in(team):
    bug = team.assigned_bug()
    assert table(figures(), "hours")[0] == "Alice 0.0"
    drafts.log_time(bug, require_member(ALICE), "2h")
    assert table(figures(), "hours")[0] == "Alice 2.0"


def test_a_request_takes_in_a_few_bugs_and_says_that_more_remain(team):
    team.add_members(RosterEntry("Alice", ALICE, capacity=0), RosterEntry("Bob", BOB, capacity=0))
    for _ in range(25):
        team.file()
    team.catch_up()
    first, second = figures(), figures()
    assert (first.is_current, first.totals.backlog) == (False, 20)
    assert (second.is_current, second.totals.backlog) == (True, 25)


def test_another_time_zone_makes_the_sums_anew(team):
    team.catch_up()
    team.assigned_bug()
    assert figures(until=date(2026, 3, 4)).totals.arrivals == 1
    team.configure(app={"timezone": "Pacific/Auckland"})  # Where noon in UTC is the next day.
    assert not figures().is_current
    assert aggregation.catch_up()
    assert figures(until=date(2026, 3, 4)).totals.arrivals == 0
    assert figures().totals.arrivals == 1


def test_the_forecast_takes_its_pace_and_its_profilers_from_the_records(team):
    team.add_members(RosterEntry("Alice", ALICE, capacity=20), RosterEntry("Bob", BOB, capacity=0))
    team.catch_up()
    for _ in range(4):
        bugs = [team.file() for _ in range(3)]
        team.catch_up()
        for bug in bugs[:2]:
            team.analyze(bug)
            team.approve(bug)
        team.wait(days=7)
    # Each week 3 arrive and Alice completes 2: 3 / 2 = 1.5 profilers, so 2.
    assert figures(until=date(2026, 3, 31)).forecast.description == (
        "At the pace of the last 4 weeks, the backlog of 4 bugs does not clear: "
        "it grows by 1 a week. 2 profilers would hold it level; 1 served on average."
    )
