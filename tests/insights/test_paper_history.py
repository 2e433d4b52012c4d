"""Every figure on the history of `paper.py`. R is restricted and Z is not ours: neither counts."""

from datetime import date

import pytest
import sqlalchemy as sa

from tests.insights.paper import figures, table
from tests.support.team import ALICE, BOB
from triage.core.db import db
from triage.insights.aggregation import update_all_sums
from triage.insights.models import Scope, Sum
from triage.insights.people import GrowthFilter, growth_of
from triage.people.accounts.members import require_member
from triage.people.pool.terms import start_iteration

pytestmark = pytest.mark.postgresql


def test_the_teams_figures(paper):
    result = figures()
    totals = result.totals

    # Arrivals, completions; then inherited, new, returned, decided, dropped.
    assert table(result, "flow") == [
        "2026-03-04 3 0 2 3 0 0 0",  # C, D, E arrive. A and B are opening backlog.
        "2026-03-09 2 4 0 2 0 3 1",  # F, G arrive. B, C and, once, A are decided. G drops out.
        "2026-03-16 1 1 0 0 1 1 0",  # G returns. D is decided.
    ]
    # 2 + 6 - 5 = 3
    assert (totals.opening_backlog, totals.arrivals, totals.completions) == (2, 6, 5)
    assert totals.backlog == 3
    # Parked, waiting, assigned, asking, analyzed, total.
    assert table(result, "backlog") == [
        "2026-03-04 0 1 1 1 2 5",  # E; A; D; B and C.
        "2026-03-09 1 1 1 0 0 3",  # E; F; D.
        "2026-03-16 1 2 0 0 0 3",  # E; F and G.
    ]
    # G is back for 15 - 13 = 2 days; F is 15 - 7 = 8 days old, and E 15 - 1 = 14.
    assert table(result, "ages")[:3] == [
        "Under a week 0 1 0 0 0 1",
        "1 to 2 weeks 0 1 0 0 0 1",
        "2 to 4 weeks 1 0 0 0 0 1",
    ]

    # Finished: C 3 - 1 = 2; D 6 - 1 - 2 asking = 3; A, from its assignment, 6 - 2 = 4.
    # Unfinished: G 1, and in its second round 2; F 8; E 14. B has no clock.
    # Still without an analysis: day 2, 5/6; day 3, 5/6 * 3/4 = 5/8; day 4, 5/8 * 2/3 = 5/12.
    # That is under a half, so the median is 4; the finished alone would give 3.
    times = totals.time_to_analysis
    assert (str(times.median), str(times.p90), times.bugs, times.unfinished) == (
        "4",
        "over 14",
        7,
        4,
    )
    assert table(result, "time-to-analysis") == [
        "2026-03-04 3 over 14 4 1",  # C, D, A, E: 3/4 * 2/3 = 1/2 on day 3.
        "2026-03-09 over 8 over 8 2 2",
        "2026-03-16 over 2 over 2 1 1",
    ]
    # Finished: C 5 - 1 = 4; A 8 - 2 = 6, not the undone 5; D 13 - 1 - 2 = 10.
    # Day 4, 4/5; day 6, 4/5 * 3/4 = 3/5; F's 8 days run out; day 10, 3/5 * 1/2 = 3/10.
    assert (str(totals.time_to_decision.median), str(totals.time_to_decision.p90)) == (
        "10",
        "over 14",
    )
    # D, 5 - 3 = 2.
    assert table(result, "time-asking")[0] == "2026-03-04 2 2 1 0"

    # Accepted: B, C, A; then D. Sent back: D. 1 / 5 = 20%.
    assert table(result, "sent-back")[1:] == ["2026-03-09 3 1 25", "2026-03-16 1 0 0"]
    assert totals.sent_back.percent == 20
    # C and D kept theirs, A did not, and B had no suggestion. 2 / 3 = 67%.
    assert table(result, "agreement")[1:] == ["2026-03-09 1 1 50", "2026-03-16 1 0 100"]
    assert totals.agreement.percent == 67
    assert table(result, "priorities") == ["p1 1 0 0", "p3 1 1 0", "p5 0 0 0"]
    # C is fixed, A and D are open, B is closed otherwise. 1 / 4 = 25%.
    assert table(result, "fixed") == ["p1 1 1 0 50", "p3 0 1 1 0", "p5 0 0 0 -"]
    assert totals.fixed.percent == 25
    # D's return is no new assignment, but its second analysis is an analysis.
    assert table(result, "load") == ["Alice 2 2 0", "Bob 1 2 0"]
    assert table(result, "hours") == ["Alice 1.5", "Bob 0.5"]
    # 16 days are two whole weeks.
    assert (result.forecast.outlook, result.forecast.weeks, result.forecast.backlog) == (
        "too_few",
        2,
        2,
    )


def test_each_profilers_own_figures(paper):
    alice, bob = (growth_of(require_member(email), GrowthFilter()) for email in (ALICE, BOB))
    # From her assignments: C 3 - 2 = 1, and A 6 - 2 = 4. His: D 6 - 2 - 2 asking = 2.
    assert table(alice, "time-to-analysis")[0] == "2026-03-04 1 4 2 0"
    assert table(bob, "time-to-analysis")[0] == "2026-03-04 2 2 1 0"
    assert table(alice, "sent-back")[1:] == ["2026-03-09 2 0 0", "2026-03-16 0 0 -"]
    assert table(bob, "sent-back")[1:] == ["2026-03-09 0 1 100", "2026-03-16 1 0 0"]
    assert table(alice, "priorities") == ["p1 1 0 0", "p3 1 0 0", "p5 0 0 0"]
    assert table(bob, "load") == ["2026-03-04 1 0", "2026-03-09 0 1", "2026-03-16 0 1"]
    assert table(bob, "hours")[0] == "2026-03-04 0.5"


def test_filters_narrow_the_figures(team, paper):
    def balance(**arguments):
        totals = figures(**arguments).totals
        return totals.opening_backlog, totals.arrivals, totals.completions, totals.backlog

    assert balance(component="Core::Layout") == (1, 1, 2, 0)  # A and C, where they are now.
    assert balance(component="firefox::*") == (0, 2, 1, 1)  # G.
    assert balance(component="Core::*") == (2, 4, 4, 2)
    assert balance(component="*s") == (0, 3, 2, 1)  # Graphics and Menus: D and G.
    assert balance(component="Nothing") == (0, 0, 0, 0)
    assert balance(since=date(2026, 3, 10), until=date(2026, 3, 12)) == (3, 2, 2, 3)
    team.wait(days=1)
    second = start_iteration().id
    team.assigned_bug()
    assert balance(iteration=second - 1) == (2, 6, 5, 3)
    assert balance(iteration=second) == (3, 1, 0, 4)

    # Long periods are read from the sums by month, and by year.
    for days, first_rows in (
        (200, ["2026-03-04", "2026-04-01"]),
        (1000, ["2026-03-04", "2027-01-01"]),
    ):
        team.wait(days=days)
        assert balance(period="all") == (2, 7, 5, 4)
        assert [row[:10] for row in table(figures(period="all"), "flow")[:2]] == first_rows
        assert balance(since=date(2026, 3, 1), until=date(2026, 9, 30)) == (2, 7, 5, 4)
    assert balance(period="52w") == (4, 0, 0, 4)


def test_sums_kept_up_day_by_day_equal_rebuilt_ones(paper):
    def stored():
        columns = (column for column in Sum.__table__.columns if column.name != "scope_id")
        query = sa.select(Scope.product, Scope.component, *columns)
        return set(db.session.execute(query.join(Scope, Scope.id == Sum.scope_id)))

    kept_up = stored()
    update_all_sums(rebuild=True)
    assert stored() == kept_up != set()
