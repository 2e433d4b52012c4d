"""The iteration of these tests runs from 4 March to 26 May."""

from datetime import date

import pytest

from tests.support.follow_up import away, skip_to, tick
from tests.support.team import ALICE, BOB, CAST, CORY
from triage.notifications.dispatch import run_follow_up
from triage.people.accounts.members import require_member
from triage.people.pool.absences import end_absence
from triage.people.pool.planning import save_plan
from triage.people.pool.roster.roster_file import RosterEntry
from triage.people.pool.terms import change_iteration

LAYOUT = "Core::Layout"


@pytest.fixture(autouse=True)
def _alice_represents_layout(team, mailbox):
    team.add_members(RosterEntry("Alice", ALICE, (LAYOUT,)))
    team.catch_up()


def warnings_on(team, mailbox, *days):
    mailbox.mails.clear()
    for month, day in days:
        skip_to(team, date(2026, month, day))
    assert set(mailbox.recipients) <= {CORY}
    return [mail["Subject"].removeprefix("Perf Triage: ") for mail in mailbox.mails]


def plan(*emails):
    seats = {LAYOUT: [require_member(email).id for email in emails]}
    save_plan(require_member(CORY), "Summer", date(2026, 8, 18), "", seats)


def test_one_warning_before_an_iteration_ends_and_another_if_its_end_moves(team, mailbox):
    assert warnings_on(team, mailbox, (5, 11)) == []
    assert warnings_on(team, mailbox, (5, 12), (5, 13), (5, 28)) == [
        "The last day of Iteration 1 is 26 May 2026, and no successor is planned"
    ]
    assert "/pool/iterations/next" in mailbox.text_for(CORY)
    change_iteration(ends_on=date(2026, 6, 30))
    assert warnings_on(team, mailbox, (6, 1)) == []
    assert len(warnings_on(team, mailbox, (6, 16))) == 1


def test_a_plan_brings_a_warning_only_if_it_leaves_a_gap(team, mailbox):
    plan(BOB)
    assert warnings_on(team, mailbox, (5, 12)) == []
    plan()
    (warning,) = warnings_on(team, mailbox, (5, 13), (5, 14))
    assert warning.startswith(f"{LAYOUT} loses its cover in the iteration that is planned")


def test_one_warning_before_an_absence(team, mailbox):
    away(ALICE, date(2026, 4, 1), date(2026, 4, 10))
    assert warnings_on(team, mailbox, (3, 17)) == []
    (warning,) = warnings_on(team, mailbox, (3, 18), (3, 19), (4, 1), (4, 5), (4, 11))
    assert warning.startswith(f"{LAYOUT} has no cover from 1 Apr 2026")


@pytest.mark.parametrize("is_stand_in", [True, False])
def test_a_stand_in_or_second_representative_covers_until_they_are_away_too(
    team, mailbox, is_stand_in
):
    team.add_members(RosterEntry("Bob", BOB, () if is_stand_in else (LAYOUT,)))
    away(ALICE, date(2026, 3, 9), date(2026, 3, 20), BOB if is_stand_in else None)
    assert warnings_on(team, mailbox, (3, 5)) == []
    away(BOB, date(2026, 3, 16), date(2026, 3, 27))
    (warning,) = warnings_on(team, mailbox, (3, 6), (3, 10), (3, 17), (3, 23))
    assert warning.startswith(f"{LAYOUT} has no cover from 16 Mar 2026")


def test_each_time_that_the_representative_leaves_there_is_one_warning(team, mailbox):
    for day in (5, 10):
        team.add_members(*CAST[1:], replace=True)
        assert warnings_on(team, mailbox, (3, day), (3, day + 1)) == [
            f"{LAYOUT} lacks a representative who can be given bugs"
        ]
        team.add_members(RosterEntry("Alice", ALICE, (LAYOUT,)))
        assert warnings_on(team, mailbox, (3, day + 2)) == []


def test_what_comes_together_makes_one_mail(team, mailbox):
    team.configure(pool={"key_components": ["Core::Graphics", "Firefox::Menus"]})
    assert warnings_on(team, mailbox, (5, 20)) == ["3 warnings about the pool"]


def test_a_warning_that_is_out_of_date_is_not_sent(team, mailbox):
    absence = away(ALICE, date(2026, 3, 9), date(2026, 3, 20))
    run_follow_up()
    end_absence(require_member(ALICE), absence.id)
    tick()
    assert mailbox.mails == []
