"""People who edit a bug between our reading and our write."""

from functools import partial

import pytest

from tests.support.schemes import under, under_both_schemes, under_every_scheme
from tests.support.team import (
    ALICE,
    BOB,
    BOT,
    ERIN,
    LAYOUT_OWNER,
    NOBODY,
    ONE_BUG,
    RITA,
    TAG,
    TESS,
    on_both_sites,
)
from triage.cases.analysis.questions import ask
from triage.cases.enums import Source
from triage.people.accounts.members import require_member

reply_or_none = pytest.mark.parametrize("lose_reply", [False, True], ids=["reply", "lost reply"])


def cross(team, bug, by=ERIN, *, lose_reply=False, seconds_before=0, **edit):
    def edit_first():
        team.edit(bug, by, **edit)
        team.wait(seconds=seconds_before)

    team.sandbox.intercept("PUT", ONE_BUG, before=edit_first, lose_reply=lose_reply)


def test_r1_an_edit_since_our_sync_is_kept(team):
    bug = team.assigned_bug()
    team.edit(bug, whiteboard=f"{TAG} [sp3]")
    team.analyze(bug)
    team.sync()
    assert team.shown(bug)[0] == "[qf:analyzed] [sp3]"


@under_both_schemes
def test_r1_a_change_of_our_own_tag_stops_us_and_is_shown(team, words):
    bug, noun = team.assigned_bug(), "tag" if words.field == "whiteboard" else "flag"
    team.mark(bug, words.ratings[words.lower])
    team.analyze(bug)
    team.sync()
    assert team.shown(bug)[0] == words.ratings[words.lower]
    assert team.writes(bug)[1].reason == f"Our {noun} was changed in Bugzilla first, by {ERIN}."


@reply_or_none
@under_every_scheme
def test_a_priority_that_crosses_our_approval_stands(team, words, lose_reply):
    bug, theirs = team.analyzed_bug(), words.ratings[words.lower]
    team.approve(bug)
    cross(team, bug, TESS, lose_reply=lose_reply, **{words.field: theirs})
    team.sync()
    team.sync()
    assert (team.shown(bug)[0], team.case(bug).priority) == (theirs, words.lower)
    assert team.write_states(bug)[2:4] == [("approve", "set_aside"), ("repair", "sent")]


@reply_or_none
@under_both_schemes
def test_a_mark_removed_as_we_approve_stays_removed(team, words, lose_reply):
    bug = team.analyzed_bug()
    team.approve(bug)
    cross(team, bug, lose_reply=lose_reply, **{words.field: words.empty})
    team.sync()
    team.sync()
    assert (team.shown(bug), team.case(bug).state) == ((words.empty, LAYOUT_OWNER, []), "closed")


@reply_or_none
@on_both_sites
def test_an_overwritten_whiteboard_is_repaired(team, lose_reply):
    bug = team.assigned_bug()
    team.analyze(bug)
    cross(team, bug, whiteboard=f"[sp3] {TAG}", lose_reply=lose_reply)
    team.sync()
    if lose_reply:
        team.sync()
    assert team.shown(bug)[0] == "[sp3] [qf:analyzed]"
    assert len(team.our_comments(bug)) == 2
    assert team.sync().happenings == []
    assert team.events(bug)[-2:] == [("analyzed", "Alice"), ("repaired", "Perf Triage")]


@reply_or_none
def test_if_they_changed_our_tag_theirs_stands_and_is_credited(team, lose_reply):
    bug = team.analyzed_bug()
    team.approve(bug, priority="p1")
    cross(team, bug, TESS, whiteboard="[qf:analyzed][qf:p5]", lose_reply=lose_reply)
    team.sync()
    team.sync()
    assert (team.shown(bug)[0], team.case(bug).priority) == ("[qf:p5]", "p5")
    assert team.write_states(bug)[2] == ("approve", "set_aside")
    assert team.events(bug)[-2:] == [("repaired", "Perf Triage"), ("approved", "Tess")]


def test_a_tag_removed_as_we_write_stays_removed_and_later_steps_are_set_aside(team):
    bug = team.assigned_bug(f"{TAG}[x]")
    team.analyze(bug, component="Core::Graphics")
    team.approve(bug)
    cross(team, bug, whiteboard="[x]")
    team.sync()
    assert (team.shown(bug), team.case(bug).state) == (("[x]", NOBODY, []), "closed")
    assert ("approve", "set_aside") in team.write_states(bug)


@reply_or_none
@under_both_schemes
def test_a_bug_that_a_person_takes_as_we_assign_it_is_given_back(team, words, lose_reply):
    bug = team.file()
    cross(team, bug, assigned_to=ERIN, lose_reply=lose_reply)
    team.sync()
    team.sync()
    assert team.state(bug) == ("assigned", ALICE)
    assert team.shown(bug) == (words.needs_analysis, ERIN, [ALICE])


def test_a_bug_that_a_profiler_takes_as_we_assign_it_is_theirs(team):
    bug = team.file()
    cross(team, bug, BOB, assigned_to=BOB)
    team.sync()
    assert (team.state(bug), team.shown(bug)) == (("assigned", BOB), (TAG, BOB, []))


@under_both_schemes
def test_a_bug_that_a_person_takes_as_we_release_it_is_given_back(team, words):
    bug = team.analyzed_bug()
    team.approve(bug)
    cross(team, bug, assigned_to=ERIN)
    team.sync()
    assert team.shown(bug) == (words.ratings[words.top], ERIN, [])


@pytest.mark.parametrize(
    ("edit", "field", "value"),
    [
        ({"severity": "critical"}, "severity", "critical"),
        ({"summary": "A better title"}, "summary", "A better title"),
        ({"keywords": {"add": ["perf"]}}, "keywords", ["perf"]),
        ({"status": "RESOLVED", "resolution": "FIXED"}, "resolution", "FIXED"),
    ],
)
def test_another_field_that_our_write_undid_is_restored(team, edit, field, value):
    team.site.add_keyword("perf")
    bug = team.assigned_bug()
    team.analyze(bug)
    team.sandbox.intercept("PUT", ONE_BUG, overlap=lambda: team.site.edit(bug, ERIN, **edit))
    assert team.sync().is_complete
    assert (team.site.bug(bug)[field], team.shown(bug)[0]) == (value, "[qf:analyzed]")
    assert ("repair", "sent") in team.write_states(bug)


@on_both_sites
def test_side_effects_of_our_own_write_are_no_collision(team):
    team.site.add_component("Firefox", "Menus", default_cc=[RITA])
    bug = team.assigned_bug(version="57")
    team.edit(bug, ALICE, status="ASSIGNED" if team.site.store.mozilla else "IN_PROGRESS")
    team.analyze(bug, component="Firefox::Menus")
    team.approve(bug)
    team.sync()
    assert [step for step, _ in team.write_states(bug)] == ["assign", "analyze", "approve"]


def test_a_repair_is_exempt_from_the_budget(team):
    team.configure(bugzilla={"max_writes": 2})
    bug = team.assigned_bug()
    team.analyze(bug)
    cross(team, bug, whiteboard=f"{TAG}[sp3]")
    team.sync()
    assert team.shown(bug)[0] == "[qf:analyzed][sp3]"


def test_a_repair_survives_an_outage_and_a_further_edit(team):
    bug = team.assigned_bug()
    team.analyze(bug)
    cross(team, bug, whiteboard=f"{TAG}[first]")
    team.sandbox.intercept("PUT", ONE_BUG, respond=(503, ""))
    assert not team.sync().is_complete
    team.edit(bug, whiteboard="[second][qf:analyzed]")
    team.configure()
    assert team.sync().is_complete
    assert team.shown(bug)[0] == "[second][qf:analyzed] [first]"


@reply_or_none
def test_a_repair_that_crosses_an_edit_is_repaired_in_turn(team, lose_reply):
    bug = team.assigned_bug()
    team.analyze(bug)
    cross(team, bug, whiteboard=f"{TAG}[first]")
    cross(team, bug, whiteboard="[qf:analyzed][second]", lose_reply=lose_reply)
    team.sync()
    assert team.sync().is_complete
    assert team.shown(bug)[0] == "[qf:analyzed][second] [first]"


def overlap(team, bug, *, lose_reply=False, **edit):
    """Inside our next update, in the same second, which that update then undoes."""
    inside = partial(team.site.edit, bug, ERIN, **edit)
    team.sandbox.intercept("PUT", ONE_BUG, overlap=inside, lose_reply=lose_reply)


@reply_or_none
def test_a_repair_that_replaces_a_newer_value_puts_that_back(team, lose_reply):
    bug = team.assigned_bug()
    team.analyze(bug)
    overlap(team, bug, summary="First")
    cross(team, bug, summary="Second", lose_reply=lose_reply)
    team.sync()
    assert team.sync().is_complete
    assert team.site.bug(bug)["summary"] == "Second"


@under_both_schemes
@pytest.mark.parametrize("outage", [False, True], ids=["crossed", "after an outage"])
def test_an_undone_whiteboard_is_merged_with_a_newer_one_whatever_the_scheme(team, outage):
    bug = team.assigned_bug()
    team.analyze(bug)
    overlap(team, bug, whiteboard=team.site.bug(bug)["whiteboard"] + "[first]")

    def add_second():
        team.edit(bug, whiteboard=team.site.bug(bug)["whiteboard"] + "[second]")

    team.sandbox.intercept("PUT", ONE_BUG, before=add_second, respond=(503, "") if outage else None)
    team.sync()
    assert team.sync().is_complete
    assert team.site.bug(bug)["whiteboard"].endswith("[second] [first]")


def test_the_edit_that_a_repair_puts_back_is_not_taken_for_that_repair(team):
    bug = team.file()
    overlap(team, bug, whiteboard=f"{TAG}[first]")
    cross(team, bug, whiteboard=f"{TAG}[second]", lose_reply=True)
    team.sync()
    assert team.sync().is_complete
    assert team.shown(bug)[0] == f"{TAG}[second] [first]"


def test_a_repair_that_crosses_a_change_of_our_tag_keeps_both(team):
    bug = team.assigned_bug()
    team.analyze(bug)
    cross(team, bug, whiteboard=f"{TAG}[first]")
    cross(team, bug, TESS, whiteboard="[qf:p5]")
    team.sync()
    assert team.sync().is_complete
    assert team.shown(bug)[0] == "[qf:p5] [first]"


def test_fused_history_is_shown_as_a_conflict_instead_of_guessed_at(team):
    bug = team.assigned_bug()
    team.analyze(bug)
    team.wait(seconds=5)

    def same_account_same_second():
        team.site.edit(bug, BOT, whiteboard=f"{TAG}[x]")

    team.sandbox.intercept("PUT", ONE_BUG, before=same_account_same_second, lose_reply=True)
    team.sync()
    team.sync()
    assert team.events(bug)[-1] == ("conflict", "Perf Triage")
    assert team.shown(bug)[0] == "[qf:analyzed]"


@pytest.mark.parametrize(("crossed", "last_event"), [(False, "analyzed"), (True, "conflict")])
def test_a_long_whiteboard_is_never_rebuilt_from_scrambled_history(team, crossed, last_event):
    tags = " ".join(f"[tag-{number}]" for number in range(60))
    bug = team.assigned_bug(f"{TAG} {tags}")
    team.analyze(bug)
    if crossed:
        cross(team, bug, whiteboard=f"{TAG} {tags} [x]", lose_reply=True)
    else:
        team.sandbox.intercept("PUT", ONE_BUG, lose_reply=True)
    team.sync()
    team.sync()
    assert (team.shown(bug)[0], team.events(bug)[-1][0]) == (f"[qf:analyzed] {tags}", last_event)


@pytest.mark.parametrize("seconds_before", [0, 1])
def test_a_crossed_edit_of_a_field_that_we_did_not_send_is_taken_in(team, seconds_before):
    bug = team.file()
    cross(team, bug, whiteboard=f"{TAG} [sp3]", seconds_before=seconds_before)
    team.sync()
    team.analyze(bug)
    cross(team, bug, assigned_to=ERIN, seconds_before=seconds_before)
    team.approve(bug)
    assert team.sync().is_complete
    assert team.shown(bug) == ("[qf:p1] [sp3]", ERIN, [])


def test_their_tag_is_put_back_although_the_whiteboard_has_changed_again(team):
    bug = team.assigned_bug()
    team.analyze(bug)
    cross(team, bug, TESS, whiteboard="[qf:p5]", lose_reply=True)
    team.sync()
    team.edit(bug, whiteboard="[qf:analyzed][sp3]")
    team.sync()
    assert (team.shown(bug)[0], team.case(bug).priority) == ("[qf:p5] [sp3]", "p5")


@pytest.mark.parametrize("ours", ["Core::Layout", "Firefox::Menus"])
def test_a_move_that_crosses_ours_is_put_back(team, ours):
    bug = team.assigned_bug(version="57")
    team.analyze(bug, component=ours)
    cross(team, bug, component="Graphics")
    assert team.sync().is_complete
    assert (str(team.case(bug).location), team.site.bug(bug)["version"]) == ("Core::Graphics", "57")


def change_back(team, bug, value, moment):
    """A person's next edit, after the write that `cross` has met."""
    edit = partial(team.mark, bug, value)
    hooks = {"across the repair": {"before": edit}, "after it": {"rewrite": lambda _reply: edit()}}
    team.sandbox.intercept("PUT", ONE_BUG, **hooks[moment])


around_the_repair = pytest.mark.parametrize("moment", ["across the repair", "after it"])


@around_the_repair
@reply_or_none
@under("tags", "own field")
def test_a_case_follows_a_crossing_mark_that_is_taken_back_at_once(team, words, lose_reply, moment):
    bug = team.assigned_bug()
    team.analyze(bug)
    team.approve(bug)
    cross(team, bug, lose_reply=lose_reply, **{words.field: words.ratings[words.lower]})
    change_back(team, bug, words.needs_analysis, moment)
    team.sync()
    team.sync()
    assert team.sync().is_complete
    assert (team.shown(bug)[0], team.case(bug).state) == (words.needs_analysis, "assigned")
    assert team.write_states(bug)[1:3] == [("analyze", "set_aside"), ("approve", "set_aside")]
    team.edit(bug, comment="Any news?")
    assert team.sync().happenings == []


@around_the_repair
@under_both_schemes
def test_a_priority_that_returns_after_crossing_our_send_back_stands(team, words, moment):
    bug, theirs = team.analyzed_bug(), words.ratings[words.top]
    team.mark(bug, theirs)
    team.sync()
    team.send_back(bug)
    cross(team, bug, **{words.field: words.ratings[words.lower]})
    change_back(team, bug, theirs, moment)
    assert team.sync().is_complete
    case = team.case(bug)
    assert (team.shown(bug)[0], case.state) == (theirs, "analyzed")
    assert case.unconfirmed_priority == words.top


@under("impact")
def test_a_repair_keeps_a_newer_value_that_shows_the_same_stage_as_ours(team, words):
    bug = team.assigned_bug(component="Core::Graphics")
    ask(bug, require_member(ALICE), Source.WEB, question="Which page?")
    cross(team, bug, **{words.field: words.empty})
    change_back(team, bug, words.needs_analysis, "across the repair")
    team.sync()
    assert team.sync().is_complete
    assert (team.shown(bug)[0], team.case(bug).state) == (words.needs_analysis, "assigned")


def test_an_assignee_that_a_person_set_again_just_before_our_write_is_not_released(team):
    bug = team.assigned_bug()
    team.analyze(bug)

    def unassign_and_assign():
        team.edit(bug, assigned_to=NOBODY)
        team.edit(bug, assigned_to=ALICE)

    team.sandbox.intercept("PUT", ONE_BUG, before=unassign_and_assign)
    team.sync()
    team.approve(bug)
    team.sync()
    assert team.shown(bug) == ("[qf:p1]", ALICE, [])
