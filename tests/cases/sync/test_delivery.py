from itertools import pairwise

import pytest

from tests.support.team import (
    ALICE,
    BOB,
    CORY,
    ERIN,
    LAYOUT_OWNER,
    NOBODY,
    ONE_BUG,
    RITA,
    TAG,
    TESS,
    on_both_sites,
    on_mozilla,
)
from triage.cases.enums import Source
from triage.cases.sync.held_writes import discard_writes, send_writes
from triage.cases.sync.service import deliver_due_writes
from triage.notifications.digests.rendering import digest_for
from triage.people.accounts.members import require_member
from triage.people.pool.roster.roster_file import RosterEntry

UNAVAILABLE = (503, "<html>Try later</html>")


def ask(login):
    return [{"name": "needinfo", "status": "?", "requestee": login, "new": True}]


@pytest.mark.parametrize("owner", [NOBODY, LAYOUT_OWNER, "layout@core.bugs"])
def test_an_unowned_bug_gets_the_profiler_as_assignee(team, owner):
    bug = team.assigned_bug(component="Core::Layout", assigned_to=owner)
    assert team.shown(bug) == (TAG, ALICE, [])


@on_both_sites
def test_an_owned_bug_is_never_taken_and_our_needinfo_ends_with_the_analysis(team):
    bug = team.assigned_bug(assigned_to=ERIN)
    assert team.shown(bug) == (TAG, ERIN, [ALICE])
    team.analyze(bug)
    team.sync()
    assert team.shown(bug) == ("[qf:analyzed]", ERIN, [])


def test_a_setting_makes_it_needinfo_always(team):
    team.configure(bugzilla={"always_needinfo": True})
    assert team.shown(team.assigned_bug()) == (TAG, NOBODY, [ALICE])


@pytest.mark.parametrize(("asked", "meanwhile"), [(RITA, [RITA, ALICE]), (ALICE, [ALICE])])
def test_other_peoples_needinfos_are_left_alone(team, asked, meanwhile):
    bug = team.file(assigned_to=ERIN)
    team.edit(bug, flags=ask(asked))
    team.sync()
    assert team.shown(bug)[2] == meanwhile
    team.analyze(bug)
    team.sync()
    assert team.shown(bug)[2] == [asked]


def test_a_later_needinfo_on_the_profiler_is_not_ours(team):
    bug = team.assigned_bug(assigned_to=ERIN)
    team.edit(bug, ALICE, flags=[{"name": "needinfo", "status": "X"}])
    team.edit(bug, flags=ask(ALICE))
    team.analyze(bug)
    team.sync()
    assert team.shown(bug)[2] == [ALICE]


@on_mozilla
def test_where_a_bug_takes_one_needinfo_only_the_profiler_is_put_on_cc(team):
    bug = team.file(assigned_to=ERIN)
    team.edit(bug, flags=ask(RITA))
    assert team.sync().is_complete
    assert (team.shown(bug)[2], ALICE in team.site.bug(bug)["cc"]) == ([RITA], True)


def test_a_move_to_another_product_carries_a_version_and_milestone_that_exist(team):
    bug = team.assigned_bug(version="Core 57", target_milestone="Core-m57")
    team.analyze(bug, component="Firefox::Menus")
    assert team.sync().is_complete
    moved = team.site.bug(bug)
    fields = ("product", "component", "version", "target_milestone")
    assert [moved[field] for field in fields] == ["Firefox", "Menus", "unspecified", "---"]


def test_an_analysis_that_keeps_the_component_does_not_undo_a_move(team):
    bug = team.assigned_bug(component="Core::Layout")
    team.edit(bug, component="Graphics")
    team.analyze(bug, component="Core::Layout")
    team.sync()
    assert team.site.bug(bug)["component"] == "Graphics"


@pytest.mark.parametrize(
    ("sandbox", "expected"),
    [
        ("stock", "# *a* ![x](y) https://e.org/a_b_"),
        ("mozilla", r"\# \*a\* \![x]\(y) https://e.org/a_b_"),
    ],
    indirect=["sandbox"],
)
def test_a_persons_text_stays_text_where_comments_are_markdown(team, expected):
    bug = team.assigned_bug()
    team.analyze(bug, next_steps="# *a* ![x](y) https://e.org/a_b_")
    team.sync()
    assert expected in team.our_comments(bug)[-1]
    assert "[qf:p1]" in team.our_comments(bug)[-1]


@on_mozilla
def test_the_longest_analysis_fits_in_a_comment(team):
    bug = team.assigned_bug()
    team.analyze(bug, next_steps="*" * 30_000, component_reason="*" * 1000)
    assert team.sync().is_complete


def test_an_analysis_stays_one_through_a_failed_delivery_and_two_syncs(team):
    bug = team.assigned_bug()
    team.analyze(bug)
    outage = team.sandbox.intercept("PUT", ONE_BUG, respond=UNAVAILABLE, times=None)
    for _ in range(2):
        team.edit(bug, RITA, "Any news?")
        assert not team.sync().is_complete
        assert (team.state(bug), team.shown(bug)[0]) == (("analyzed", ALICE), TAG)
    outage.remove()
    assert team.sync().is_complete
    assert team.shown(bug)[0] == "[qf:analyzed]"
    assert [kind for kind, _ in team.events(bug)] == ["inherited", "assigned", "analyzed"]


@pytest.mark.parametrize("next_comes", ["pull", "delivery"])
@on_both_sites
def test_r2_a_lost_reply_and_a_restart_leave_one_comment_and_one_needinfo(team, next_comes):
    bug = team.file(assigned_to=ERIN)
    for step in (lambda: None, lambda: team.analyze(bug)):
        step()
        team.sandbox.intercept("PUT", ONE_BUG, lose_reply=True)
        assert not team.sync().is_complete
        team.configure()
        team.wait(minutes=1)
        (team.sync if next_comes == "pull" else deliver_due_writes)()

    assert len(team.our_comments(bug)) == len(team.requests("PUT")) == 2
    assert team.shown(bug) == ("[qf:analyzed]", ERIN, [])
    assert team.write_states(bug) == [("assign", "sent"), ("analyze", "sent")]
    assert team.sync().happenings == []


def test_two_analyses_with_the_same_text_are_both_posted(team):
    bug = team.analyzed_bug()
    team.send_back(bug)
    team.analyze(bug)
    team.sandbox.intercept("PUT", ONE_BUG, skip=1, respond=UNAVAILABLE)
    team.sync()
    team.sync()
    assert sum("Cache the style." in text for text in team.our_comments(bug)) == 2


def test_a_bugs_writes_go_in_order_and_never_twice_within_a_second(team):
    bug = team.assigned_bug()
    team.analyze(bug)
    team.send_back(bug)
    team.analyze(bug)
    team.approve(bug)
    team.wait(seconds=10)  # The time to undo.
    deliver_due_writes()
    history = team.site.history(bug)
    values = [c["added"] for e in history for c in e["changes"] if c["field_name"] == "whiteboard"]
    assert values == ["[qf:analyzed]", TAG, "[qf:analyzed]", "[qf:p1]"]
    assert all(first["when"] < second["when"] for first, second in pairwise(history))


def test_one_stuck_bug_holds_up_no_other_and_backs_off(team):
    stuck, other = team.file(), team.file()
    fault = team.sandbox.intercept("PUT", f"/rest/bug/{stuck}", respond=UNAVAILABLE, times=None)
    team.sync()
    assert team.write_states(other) == [("assign", "sent")]
    for seconds, tries in [(14, 1), (16, 2), (29, 2), (31, 3)]:
        team.wait(seconds=seconds)
        deliver_due_writes()
        assert fault.hits == tries


@pytest.mark.parametrize("reply", [UNAVAILABLE, (429, "Slow down")])
def test_an_outage_is_not_hammered(team, reply):
    bugs = [team.assigned_bug() for _ in range(4)]
    for bug in bugs:
        team.analyze(bug)
    outage = team.sandbox.intercept("GET", ".*", respond=reply, times=None)
    deliver_due_writes()
    deliver_due_writes()
    assert outage.hits <= 2
    assert {team.write_states(bug)[-1] for bug in bugs} == {("analyze", "pending")}


def test_a_wrong_key_is_tried_once_and_loses_nothing(team):
    bug = team.assigned_bug()
    team.analyze(bug)
    team.configure(bugzilla={"api_key": "revoked"})
    team.sandbox.requests.clear()
    assert "does not accept bugzilla.api_key" in team.sync().error
    assert len(team.sandbox.requests) <= 3
    assert team.write_states(bug)[-1] == ("analyze", "pending")


def test_the_budget_holds_across_runs_and_peoples_actions_go_first(team):
    team.add_members(RosterEntry("Alice", ALICE, capacity=10))
    team.configure(bugzilla={"max_writes": 3})
    bugs = [team.file() for _ in range(9)]
    assert not team.sync().is_complete
    team.analyze(bugs[-1])
    team.wait(minutes=4)
    team.sync()
    assert len(team.requests("PUT")) == 3

    team.wait(minutes=1)
    deliver_due_writes()
    written = [request.body["ids"][0] for request in team.requests("PUT")]
    assert written[3] == bugs[-1]
    assert (len(written), team.shown(bugs[-1])[0]) == (6, "[qf:analyzed]")


@pytest.mark.parametrize(
    ("edit", "state"),
    [
        ({"status": "RESOLVED", "resolution": "FIXED"}, "closed"),
        ({"whiteboard": "[other]"}, "closed"),
        ({"whiteboard": "[qf:p5]"}, "approved"),
    ],
)
def test_an_overtaken_write_is_set_aside_with_its_text(team, edit, state):
    bug = team.assigned_bug()
    team.analyze(bug, next_steps="Hours of work.")
    team.edit(bug, TESS, **edit)
    assert deliver_due_writes().set_aside == 1
    analysis = team.writes(bug)[1]
    assert (analysis.state, team.case(bug).state) == ("set_aside", state)
    assert "Hours of work." in analysis.intent["comment"]
    assert team.shown(bug)[0] == edit.get("whiteboard", TAG)
    assert not any("Hours of work." in text for text in team.our_comments(bug))


def test_r6_a_refused_needinfo_fails_visibly_and_another_person_can_be_chosen(team):
    team.site.add_user(ALICE, blocks_needinfo=True)
    bug = team.file(assigned_to=ERIN)
    assert not team.sync().is_complete
    (write,) = team.writes(bug)
    assert write.state == "failed"
    assert write.reason.startswith("Bugzilla refused:")
    assert "needinfo" in write.reason

    team.wait(days=1)
    team.sync()
    assert len(team.requests("PUT")) == 1
    assert "Not in Bugzilla yet: the write failed" in digest_for(require_member(ALICE)).body
    assert f"Bug {bug}: Assignment, failed" in digest_for(require_member(CORY)).body

    team.reassign(bug, BOB)
    assert team.sync().is_complete
    assert team.shown(bug) == (TAG, ERIN, [BOB])


def test_a_send_back_whose_needinfo_is_refused_still_arrives_after_a_reassignment(team):
    bug = team.analyzed_bug(assigned_to=ERIN)
    team.site.add_user(ALICE, blocks_needinfo=True)
    team.send_back(bug)
    team.sync()
    team.reassign(bug, BOB)
    team.sync()
    assert team.shown(bug) == (TAG, ERIN, [BOB])
    assert "Which function?" in team.our_comments(bug)[-2]


def test_discarding_a_refused_assignment_passes_the_bug_on(team):
    team.site.add_user(ALICE, blocks_needinfo=True)
    team.assigned_bug(assigned_to=BOB)
    bug = team.assigned_bug(assigned_to=ERIN)
    discard_writes(bug, require_member(CORY), Source.WEB)
    team.sync()
    assert team.shown(bug) == (TAG, ERIN, [BOB])


def test_a_refused_analysis_holds_up_its_approval_until_it_is_sent_again(team):
    bug = team.assigned_bug()
    team.analyze(bug, component="Core::Graphics")
    team.approve(bug)
    team.site.rename_component("Core", "Graphics", "Painting")
    team.sync()
    assert team.write_states(bug)[1:] == [("analyze", "failed"), ("approve", "pending")]

    team.site.rename_component("Core", "Painting", "Graphics")
    send_writes(bug, require_member(CORY), Source.WEB)
    assert team.sync().is_complete
    assert team.shown(bug)[0] == "[qf:p1]"


def test_a_flag_that_is_cleared_as_we_write_is_no_permanent_refusal(team):
    bug = team.assigned_bug(assigned_to=ERIN)
    team.analyze(bug)
    clear = [{"name": "needinfo", "status": "X"}]
    team.sandbox.intercept("PUT", ONE_BUG, before=lambda: team.edit(bug, ALICE, flags=clear))
    team.sync()
    assert team.sync().is_complete
    assert team.shown(bug) == ("[qf:analyzed]", ERIN, [])


def test_discarding_a_refused_analysis_leaves_the_bug_with_its_profiler(team):
    bug = team.assigned_bug()
    team.analyze(bug, component="Core::Graphics")
    team.site.rename_component("Core", "Graphics", "Painting")
    team.sync()
    discard_writes(bug, require_member(CORY), Source.WEB)
    assert team.sync().happenings == []
    assert (team.state(bug), team.shown(bug)) == (("assigned", ALICE), (TAG, ALICE, []))
