from datetime import date

import pytest

from tests.support.team import ALICE, BOB, CORY, NOBODY, TAG, TESS
from triage.cases.enums import Source
from triage.cases.queries import history_of
from triage.cases.workload.handover import reassign_queue
from triage.lib.errors import InputError
from triage.people.accounts.members import require_member
from triage.people.pool import planning
from triage.people.pool.coverage import key_patterns
from triage.people.pool.roster.roster_file import RosterEntry
from triage.people.pool.snapshot import read_pool
from triage.people.pool.terms import current_iteration

GRAPHICS, LAYOUT = "Core::Graphics", "Core::Layout"


@pytest.fixture
def queue(team):
    team.add_members(RosterEntry("Alice", ALICE, (GRAPHICS, LAYOUT), capacity=3))
    return [team.assigned_bug(component=name) for name in (GRAPHICS, GRAPHICS, LAYOUT)]


def reassign(to, by=CORY):
    owner, admin = require_member(ALICE), require_member(by)
    return reassign_queue(owner, admin, Source.WEB, to=to and require_member(to), reason="Ill.")


def plan(seats):
    ids = {pattern: [require_member(e).id for e in emails] for pattern, emails in seats.items()}
    planning.save_plan(require_member(CORY), "Summer", date(2026, 8, 31), "153", ids)


def notes(team, bug):
    return [event.note for event in history_of(team.case(bug))]


def test_a_whole_queue_goes_to_one_person_whatever_their_capacity(team, queue):
    assert reassign(BOB) == 3
    team.catch_up()
    assert [team.shown(bug)[1] for bug in queue] == [BOB] * 3
    assert f"To Bob. Chosen by Cory ({CORY}): Ill." in notes(team, queue[0])


def test_a_queue_that_returns_to_the_rotation_does_not_bounce_back(team, queue):
    reassign(None)
    team.catch_up()
    team.catch_up()
    assert (team.state(queue[0]), team.shown(queue[0])) == (("waiting", None), (TAG, NOBODY, []))
    assert ("unassigned", "Cory") in team.events(queue[0])
    assert "Taken from Alice: Ill." in notes(team, queue[0])


@pytest.mark.parametrize(("to", "by"), [(TESS, CORY), (None, BOB)])
def test_a_refused_reassignment_moves_nothing(team, queue, to, by):
    with pytest.raises(InputError):
        reassign(to, by)
    assert {team.state(bug) for bug in queue} == {("assigned", ALICE)}


def test_r8_unfinished_bugs_stay_or_are_handed_over_on_record_and_only_the_owner_is_mailed(
    team, queue, mailbox
):
    plan({GRAPHICS: [BOB]})
    assert "2 bugs went back" in team.run("pool", "iteration", "--start", "--hand-over").stdout
    team.catch_up()
    assert [team.state(bug)[1] for bug in queue] == [BOB, BOB, ALICE]
    assert "Handed over from Alice at the start of Summer." in notes(team, queue[0])
    team.run("digest")
    mailed = [[bug for bug in queue if f"Bug {bug}:" in mailbox.text_for(e)] for e in (BOB, ALICE)]
    assert (mailbox.recipients, mailed) == ([ALICE, BOB, CORY], [queue[:2], queue[2:]])


def test_a_plan_takes_over_when_started_and_its_component_then_rotates_back(team, queue):
    plan({GRAPHICS: [BOB], LAYOUT: []})
    assert team.run("pool", "iteration", "--start").stdout.startswith("Summer (153): 2026-03-04")
    team.catch_up()
    assert {team.state(bug) for bug in queue} == {("assigned", ALICE)}
    assert team.state(team.assigned_bug(component=GRAPHICS)) == ("assigned", BOB)
    assert (planning.current_plan(), key_patterns()) == (None, [GRAPHICS, LAYOUT])
    alice = [require_member(ALICE).id]
    assert planning.proposed_plan(read_pool()).seats == {GRAPHICS: alice, LAYOUT: alice}


def test_a_plan_whose_last_day_has_passed_is_not_started(team):
    plan({})
    team.wait(days=200)
    assert team.run("pool", "iteration", "--start").exit_code == 2
    assert current_iteration().name == "Iteration 1"
