from datetime import date

import pytest

from tests.support.team import ALICE, BOB, CAST, CORY, ERIN, NOBODY, TESS
from triage.lib.errors import InputError
from triage.people.accounts.members import require_member
from triage.people.pool.absences import add_absence, away_today, end_absence, upcoming_absences
from triage.people.pool.roster.roster_file import RosterEntry

GRAPHICS = "Core::Graphics"


def away(email, first, last, stand_in=None, by=CORY):
    """The days are of March 2026; today is the 4th."""
    days = date(2026, 3, first), date(2026, 3, last)
    stand_in = stand_in and require_member(stand_in)
    return add_absence(require_member(by), require_member(email), *days, stand_in)


def test_r15_a_bug_waits_visibly_while_all_are_away_full_or_have_handed_it_back(team):
    team.add_members(
        RosterEntry("Alice", ALICE, (GRAPHICS,)), RosterEntry("Bob", BOB, (GRAPHICS,), capacity=1)
    )
    away(ALICE, 4, 20)
    team.assigned_bug(component=GRAPHICS)
    team.add_members(RosterEntry("Erin", ERIN, (GRAPHICS,)))
    bug = team.assigned_bug(component=GRAPHICS)
    team.edit(bug, ERIN, assigned_to=NOBODY)
    team.catch_up()
    team.wait(days=16)
    team.catch_up()
    assert team.state(bug) == ("waiting", None)
    assert team.case(bug).state_reason == (
        "Nobody in the pool is free. "
        "Alice is away until 2026-03-20; Bob is full; Erin has had this bug."
    )
    team.wait(days=1)
    team.catch_up()
    assert team.state(bug) == ("assigned", ALICE)


def test_a_stand_in_gets_the_bugs_on_those_days_alone_and_bugzilla_is_not_told_who_is_away(team):
    team.add_members(RosterEntry("Alice", ALICE, (GRAPHICS,)))
    away(ALICE, 5, 5, stand_in=BOB)
    bugs = []
    for _ in range(3):
        bugs.append(team.assigned_bug(component=GRAPHICS))
        team.wait(days=1)
    assert [team.state(bug)[1] for bug in bugs] == [ALICE, BOB, ALICE]
    (comment,) = team.our_comments(bugs[1])
    assert "stand in for a representative" in comment
    assert "Alice" not in comment


def test_the_days_are_those_of_the_teams_time_zone(team):
    away(ALICE, 4, 4)
    assert away_today()
    team.configure(app={"timezone": "Pacific/Auckland"})
    assert not away_today()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ((BOB, 9, 8), "cannot be before the first"),
        ((BOB, 1, 3), "from today to two years ahead"),
        ((ALICE, 12, 14), "away from 2026-03-10 to 2026-03-12 already"),
        ((BOB, 5, 6, BOB), "for themself"),
        ((BOB, 5, 6, TESS), "not a profiler"),
        ((BOB, 5, 6, None, ALICE), "Only an admin"),
    ],
)
def test_an_absence_that_makes_no_sense_is_refused(team, arguments, message):
    away(ALICE, 10, 12, by=ALICE)
    with pytest.raises(InputError, match=message):
        away(*arguments)
    assert len(upcoming_absences()) == 1


def test_ending_one_early_keeps_the_days_that_have_passed(team):
    absence = away(ALICE, 2, 20)
    with pytest.raises(InputError, match="Only an admin"):
        end_absence(require_member(BOB), absence.id)
    end_absence(require_member(ALICE), absence.id)
    assert (absence.last_day, away_today()) == (date(2026, 3, 3), {})


def test_someone_who_leaves_stands_in_no_longer(team):
    absence = away(BOB, 4, 20, stand_in=ALICE)
    team.add_members(*CAST[1:], replace=True)
    assert absence.stand_in is None
