import json

import pytest

from tests.support.team import ALICE, BOB, CORY, ERIN, NOBODY, TAG, TESS, on_both_sites
from triage.cases.enums import Source
from triage.cases.review.intake import actions
from triage.cases.review.undo import undo
from triage.cases.sync.held_writes import discard_writes
from triage.cases.sync.service import deliver_due_writes
from triage.cases.workload import backlog
from triage.cases.workload.backlog import Measure
from triage.lib.errors import InputError
from triage.people.accounts.members import require_member
from triage.people.pool.roster.roster_file import RosterEntry


def act(action, subject, by=TESS, **fields):
    return action(subject, require_member(by), Source.WEB, **fields)


@pytest.mark.parametrize("nomination", ["[qf]", "[ QF: ? ]", "[qf-][qf]"])
@pytest.mark.parametrize(
    ("action", "fields", "state", "tag"),
    [
        (actions.request_analysis, {}, "assigned", TAG),
        (actions.rate, {"priority": "p5"}, "approved", "[qf:p5]"),
        (actions.decline, {"reason": "Too rare."}, "declined", "[qf-]"),
    ],
)
def test_a_nomination_is_sent_on_rated_or_declined(team, nomination, action, fields, state, tag):
    bug = team.assigned_bug(f"[a]{nomination} b")
    assert (team.case(bug).state, team.writes(bug)) == ("nominated", [])
    with pytest.raises(InputError, match="Only a triager"):
        act(action, bug, ALICE, **fields)
    act(action, bug, **fields)
    assert team.sync().is_complete
    assert (team.case(bug).state, team.shown(bug)[0]) == (state, f"[a]{tag} b")
    assert team.sync().happenings == []


@pytest.mark.parametrize(
    ("whiteboard", "state"),
    [(TAG, "assigned"), ("[qf-]", "declined"), ("[qf:p3]", "approved"), ("", "closed")],
)
def test_the_intake_can_be_done_in_bugzilla(team, whiteboard, state):
    bug = team.assigned_bug("[qf]")
    team.edit(bug, TESS, whiteboard=whiteboard)
    team.catch_up()
    assert team.case(bug).state == state


@pytest.mark.parametrize("is_sent", [False, True])
def test_undoing_a_priority_puts_the_bug_back_on_the_intake_list(team, is_sent):
    bug = team.assigned_bug("[a][qf:?] b")
    act(actions.rate, bug, priority="p1")
    if is_sent:
        team.catch_up()
    act(undo, bug)
    assert team.sync().is_complete
    assert (team.state(bug), team.shown(bug)[0]) == (("nominated", None), "[a][qf:?] b")
    assert (team.case(bug).priority, team.sync().happenings) == (None, [])


def test_the_queue_lists_nominated_bugs_and_only_with_all_the_declined(team):
    team.file("[qf]")
    team.assigned_bug("[qf-]")
    for options, states in [((), ["nominated"]), (("--all",), ["nominated", "declined"])]:
        rows = json.loads(team.run("queue", "--json", *options).stdout)
        assert [row["state"] for row in rows] == states


def test_declining_an_assigned_bug_in_bugzilla_releases_its_profiler(team):
    bug = team.assigned_bug()
    team.edit(bug, TESS, whiteboard="[qf-]")
    team.catch_up()
    assert (team.state(bug), team.shown(bug)) == (("declined", None), ("[qf-]", NOBODY, []))


@pytest.mark.parametrize("looked_up_by", ["pull", "delivery"])
@on_both_sites
def test_a_typed_link_nominates_a_bug_that_we_have_never_seen(team, looked_up_by):
    bug = team.file("[x]")
    act(actions.nominate, f"{team.sandbox.url}/show_bug.cgi?id={bug}", BOB)
    assert [case.bug_id for case in actions.unresolved_nominations()] == [bug]
    (team.sync if looked_up_by == "pull" else deliver_due_writes)()
    assert (team.case(bug).state, team.shown(bug)[0]) == ("nominated", "[x][qf:?]")
    assert (actions.unresolved_nominations(), team.sync().happenings) == ([], [])


@pytest.mark.parametrize(
    ("fields", "state"),
    [
        (None, "closed"),
        ({"whiteboard": "", "groups": ["core-security"]}, "closed"),
        ({"whiteboard": "", "status": "RESOLVED", "resolution": "FIXED"}, "closed"),
        ({"whiteboard": "[qf:analyzed]"}, "analyzed"),
    ],
)
def test_nominating_a_missing_restricted_resolved_or_tagged_bug_writes_nothing(team, fields, state):
    bug = team.file(**fields) if fields else 99
    act(actions.nominate, str(bug))
    assert team.sync().is_complete
    assert (team.case(bug).state, team.requests("PUT")) == (state, [])


def test_a_bug_in_the_process_cannot_be_nominated(team):
    with pytest.raises(InputError, match="is assigned already"):
        act(actions.nominate, str(team.assigned_bug()))


def test_a_discarded_nomination_is_closed(team):
    team.configure(bugzilla={"write": False})
    bug = team.file("")
    act(actions.nominate, str(bug))
    team.catch_up()
    assert team.case(bug).bug is not None
    act(discard_writes, bug, CORY)
    assert team.case(bug).state == "closed"


@pytest.fixture
def waiting(team):
    team.add_members(RosterEntry("Alice", ALICE, capacity=0), RosterEntry("Bob", BOB, capacity=0))
    return [team.assigned_bug() for _ in range(3)]


def make_room(team):
    team.add_members(RosterEntry("Alice", ALICE, capacity=1))
    team.catch_up()


def test_a_bug_that_is_marked_urgent_goes_first_whatever_later_syncs_read(team, waiting):
    act(backlog.mark_urgent, waiting[2], CORY, urgent=True)
    team.edit(waiting[2], ERIN, "A comment.")
    make_room(team)
    assert team.state(waiting[2]) == ("assigned", ALICE)
    assert not act(backlog.mark_urgent, waiting[2], CORY, urgent=False).is_urgent


def test_parked_bugs_are_passed_over_until_unparked(team, waiting):
    act(
        backlog.apply_backlog_action,
        waiting,
        CORY,
        measure=Measure.PARK,
        reason="After the release.",
    )
    make_room(team)
    assert team.case(waiting[0]).state_reason == "Parked by Cory: After the release."
    assert team.requests("PUT") == []
    act(backlog.apply_backlog_action, waiting[1:], CORY, measure=Measure.UNPARK, reason="")
    team.catch_up()
    assert team.state(waiting[1]) == ("assigned", ALICE)


def test_declining_in_bulk_is_all_or_nothing(team, waiting):
    make_room(team)
    with pytest.raises(InputError, match="cannot be declined now"):
        act(
            backlog.apply_backlog_action,
            waiting[::-1],
            CORY,
            measure=Measure.DECLINE,
            reason="Stale.",
        )
    assert team.case(waiting[2]).state == "waiting"
    act(backlog.apply_backlog_action, waiting[1:], CORY, measure=Measure.DECLINE, reason="Stale.")
    team.catch_up()
    assert [team.shown(bug)[0] for bug in waiting] == [TAG, "[qf-]", "[qf-]"]
