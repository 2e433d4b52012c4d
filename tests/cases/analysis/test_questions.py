import pytest

from tests.support.team import ALICE, BOB, CORY, ERIN, NOBODY, RITA, TAG, on_both_sites
from triage.cases.analysis import questions
from triage.cases.enums import Source
from triage.cases.sync.held_writes import discard_writes, send_writes
from triage.lib.errors import InputError
from triage.notifications.digests.rendering import digest_for
from triage.people.accounts.members import require_member
from triage.people.pool.roster.roster_file import RosterEntry

CLEAR = [{"name": "needinfo", "status": "X"}]


def ask(team, bug, by=ALICE, **fields):
    questions.ask(bug, require_member(by), Source.WEB, **{"question": "Which page?"} | fields)
    team.catch_up()


@pytest.mark.parametrize("owner", [NOBODY, ERIN, RITA])
@on_both_sites
def test_r9_a_question_frees_the_slot_and_the_answer_returns_the_bug(team, owner):
    team.add_members(RosterEntry("Alice", ALICE, capacity=1), RosterEntry("Bob", BOB, capacity=0))
    bug, waiting = team.file(assigned_to=owner), team.assigned_bug()
    at_work = team.shown(bug)
    ask(team, bug)
    assert team.shown(bug) == (TAG, at_work[1], [RITA])
    assert "Which page?" in team.our_comments(bug)[-1]
    assert (team.state(bug), team.state(waiting)) == (("asking", ALICE), ("assigned", ALICE))

    for _ in range(7):
        team.wait(days=1)
        team.edit(bug, BOB, "Me too.")
        team.catch_up()
        assert f"Bug {bug}:" not in digest_for(require_member(ALICE)).body
    assert len(team.our_comments(bug)) == 2

    team.edit(bug, RITA, "The front page.")
    team.catch_up()
    assert (team.state(bug), team.shown(bug)) == (("assigned", ALICE), at_work)
    assert team.events(bug)[-1] == ("answered", RITA)
    assert str(team.case(bug).due_on) == "2026-03-25"  # A week later than it was.


def test_clearing_our_needinfo_is_an_answer_and_needs_no_write(team):
    bug = team.assigned_bug()
    ask(team, bug)
    team.edit(bug, ERIN, flags=CLEAR)
    team.catch_up()
    assert (team.events(bug)[-1], len(team.writes(bug))) == (("answered", ERIN), 2)


def test_a_comment_from_before_the_question_is_no_answer(team):
    bug = team.assigned_bug()
    team.edit(bug, RITA, "It is slow.")
    ask(team, bug)
    team.catch_up()
    assert team.case(bug).state == "asking"


def test_a_timeout_returns_the_bug_without_a_comment_and_the_analysis_clears_the_needinfo(team):
    bug = team.assigned_bug()
    ask(team, bug)
    team.wait(days=14)
    assert team.sync().happenings[0].note == "No answer came within 14 days."
    assert (team.state(bug), len(team.our_comments(bug))) == (("assigned", ALICE), 2)
    team.analyze(bug)
    team.catch_up()
    assert team.shown(bug)[2] == []


def test_r6_after_a_refused_question_another_person_can_be_asked(team):
    team.site.add_user(RITA, blocks_needinfo=True)
    bug = team.assigned_bug()
    ask(team, bug)
    assert team.write_states(bug)[-1] == ("ask", "failed")
    ask(team, bug, whom=ERIN.upper())
    assert team.shown(bug)[2] == [ERIN]


@pytest.mark.parametrize("is_refused", [False, True])
def test_a_withdrawn_question_leaves_nothing_behind(team, is_refused):
    team.site.add_user(RITA, blocks_needinfo=is_refused)
    bug = team.assigned_bug(assigned_to=ERIN)
    ask(team, bug)
    questions.withdraw_question(bug, require_member(ALICE), Source.WEB)
    assert team.sync().open_writes == []
    assert (team.state(bug), team.shown(bug)) == (("assigned", ALICE), (TAG, ERIN, [ALICE]))


@pytest.mark.parametrize(
    ("ending", "by"), [(questions.withdraw_question, ALICE), (discard_writes, CORY)]
)
def test_the_end_of_a_refused_question_also_clears_the_one_that_it_replaced(team, ending, by):
    team.site.add_user(RITA, blocks_needinfo=True)
    bug = team.assigned_bug(assigned_to=ERIN)
    due_on = team.case(bug).due_on
    ask(team, bug, whom=BOB)
    ask(team, bug)
    ending(bug, require_member(by), Source.WEB)
    team.catch_up()
    assert (team.state(bug), team.shown(bug)[2]) == (("assigned", ALICE), [ALICE])
    assert team.case(bug).due_on == due_on


def test_the_time_to_answer_runs_from_when_the_question_arrived(team):
    bug = team.assigned_bug()
    team.configure(bugzilla={"write": False})
    ask(team, bug)
    team.wait(days=13)
    team.configure(bugzilla={"write": True})
    send_writes(bug, require_member(CORY), Source.WEB)
    for days, state in [(0, "asking"), (13, "asking"), (1, "assigned")]:
        team.wait(days=days)
        team.catch_up()
        assert team.case(bug).state == state


def test_a_question_withdrawn_while_writes_are_off_is_cleared_afterwards(team):
    bug = team.assigned_bug()
    ask(team, bug)
    team.configure(bugzilla={"write": False})
    questions.withdraw_question(bug, require_member(ALICE), Source.WEB)
    team.configure(bugzilla={"write": True})
    send_writes(bug, require_member(CORY), Source.WEB)
    team.catch_up()
    assert team.shown(bug) == (TAG, ALICE, [])


def test_a_question_that_never_arrived_is_not_called_unanswered(team):
    team.site.add_user(RITA, blocks_needinfo=True)
    bug = team.assigned_bug()
    ask(team, bug)
    team.wait(days=14)
    assert team.sync().happenings[0].note == "It could not be asked within 14 days."


def test_nobody_is_asked_during_a_preview(team):
    team.configure(bugzilla={"write": False})
    with pytest.raises(InputError, match="is a preview"):
        ask(team, team.assigned_bug())


def test_a_question_ends_with_its_case(team):
    bug = team.assigned_bug()
    ask(team, bug)
    team.edit(bug, whiteboard="")
    team.catch_up()
    team.wait(days=15)
    assert team.sync().happenings == []
    assert team.shown(bug)[1:] == (NOBODY, [])


@pytest.mark.parametrize(
    ("fields", "words"),
    [
        ({"question": " "}, "Enter the question"),
        ({"whom": "a@x.org, b@x.org"}, "not one Bugzilla login"),
        ({"whom": ALICE}, "your own login"),
        ({"by": BOB}, "assigned to Alice"),
    ],
)
def test_a_faulty_question_is_refused(team, fields, words):
    bug = team.assigned_bug()
    with pytest.raises(InputError, match=words):
        ask(team, bug, **fields)
    assert team.case(bug).state == "assigned"
