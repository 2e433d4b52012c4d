"""Before writes are switched on, and at the switch."""

from collections import Counter

import pytest

from tests.support.team import ALICE, BOB, CORY, ERIN, LAYOUT_OWNER, TAG, on_both_sites
from triage.cases import queries, transitions
from triage.cases.enums import Source
from triage.cases.sync.held_writes import discard_writes, send_writes
from triage.lib.errors import InputError
from triage.people.accounts.members import require_member
from triage.people.pool.roster.roster_file import RosterEntry


@pytest.fixture
def team(team):
    team.configure(bugzilla={"write": False})
    return team


def switch_on(team):
    team.wait(days=3)
    team.configure(bugzilla={"write": True})
    return team.sync()


@on_both_sites
def test_a_first_sync_of_300_mixed_bugs_and_then_switching_writes_on(team):
    team.add_members(RosterEntry("Alice", ALICE, capacity=3), RosterEntry("Bob", BOB, capacity=4))
    kinds = {
        "free": {"whiteboard": TAG},
        "owned": {"whiteboard": f"[x] {TAG}", "assigned_to": ERIN},
        "analyzed": {"whiteboard": "[qf:analyzed] [qf:p3]"},
        "approved": {"whiteboard": "[qf:p2:f64]"},
        "resolved": {"whiteboard": TAG, "status": "RESOLVED", "resolution": "FIXED"},
        "foreign": {"whiteboard": "[qf:investigate:p1]"},
    }
    kind_of = {team.file(**kinds[kind]): kind for _ in range(50) for kind in kinds}
    untouched = {bug: team.site.bug(bug) for bug in kind_of}
    expected = Counter(waiting=93, assigned=7, analyzed=50, approved=50)

    assert team.sync().is_complete
    assert queries.state_counts() == expected
    assert len(team.requests("GET")) < 15
    assert team.requests("PUT") == []

    assert switch_on(team).is_complete
    assert queries.state_counts() == expected
    assert sorted(queries.profiler_loads().values()) == [3, 4]
    written = [bug for bug in kind_of if team.site.bug(bug) != untouched[bug]]
    assert [kind_of[bug] for bug in written] == ["free", "owned"] * 3 + ["free"]
    assert len(team.requests("PUT")) == 7
    for bug in written:
        case = team.case(bug)
        _, assignee, asked = team.shown(bug)
        assert case.is_inherited
        assert (assignee, asked) in [(case.profiler.login, []), (ERIN, [case.profiler.login])]


def test_switching_on_assigns_afresh_and_starts_the_clock(team):
    bug = team.assigned_bug()
    assert transitions.open_assignment(team.case(bug)).is_preview
    switch_on(team)
    assignment = transitions.open_assignment(team.case(bug))
    assert (assignment.is_preview, assignment.member.email) == (False, ALICE)
    assert assignment.started_at == team.clock.now()


def test_work_entered_meanwhile_waits_for_an_admin_to_send_it(team):
    bug = team.analyzed_bug()
    team.approve(bug)
    with pytest.raises(InputError, match="Writes are off"):
        send_writes(bug, require_member(CORY), Source.WEB)
    report = switch_on(team)
    assert [(write.title, write.state) for write in report.open_writes] == [
        ("Analysis", "held"),
        ("Approval", "held"),
    ]
    assert team.requests("PUT") == []

    send_writes(bug, require_member(CORY), Source.WEB)
    team.catch_up()
    assert team.shown(bug)[0] == "[qf:p1]"
    assert len(team.our_comments(bug)) == 2


def test_discarding_takes_the_case_back_to_what_bugzilla_shows(team):
    bug = team.analyzed_bug()
    team.approve(bug)
    switch_on(team)
    discard_writes(bug, require_member(CORY), Source.WEB)
    assert (team.state(bug), team.case(bug).priority) == (("waiting", None), None)
    team.catch_up()
    assert team.shown(bug) == (TAG, ALICE, [])
    assert ("analyzed", "Alice") in team.events(bug)


def test_discarding_a_decision_keeps_the_analysis_that_bugzilla_shows(team):
    bug = team.assigned_bug("[qf:analyzed]", comments=[{"creator": ALICE, "text": "qf:p3"}])
    team.send_back(bug)
    discard_writes(bug, require_member(CORY), Source.WEB)
    assert (team.case(bug).state, team.case(bug).suggested_priority) == ("analyzed", "p3")


def test_a_held_send_back_keeps_its_profiler(team):
    team.assigned_bug()
    bug = team.analyzed_bug()
    team.send_back(bug)
    switch_on(team)
    send_writes(bug, require_member(CORY), Source.WEB)
    team.catch_up()
    assert team.state(bug) == ("assigned", BOB)
    assert team.shown(bug) == (TAG, BOB, [])


def test_held_work_that_people_overtake_is_set_aside(team):
    bug = team.analyzed_bug(component="Core::Layout")
    team.edit(bug, whiteboard="")
    switch_on(team)
    assert team.write_states(bug) == [("analyze", "set_aside")]
    assert team.shown(bug) == ("", LAYOUT_OWNER, [])


def test_only_an_admin_sends_or_discards(team):
    bug = team.analyzed_bug()
    for action in (send_writes, discard_writes):
        with pytest.raises(InputError, match="Only an admin"):
            action(bug, require_member(ALICE), Source.WEB)


@on_both_sites
def test_without_a_key_public_bugs_are_mirrored_read_only(team):
    team.configure(bugzilla={"api_key": "", "write": True})
    public, restricted = team.file(), team.file(groups=["core-security"])
    assert team.sync().is_complete
    assert (team.state(public), team.case(restricted)) == (("assigned", ALICE), None)
    assert team.requests("PUT") == []
