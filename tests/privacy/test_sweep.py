"""Marked text goes in by every door. Once it is restricted or private, it comes out of none."""

import json

import pytest

from jobs import hints, insights, lingering, notifications, profiles
from tests.privacy.onlooker import markers_in, stored
from tests.support.team import ALICE, BOB, BOT, CORY, ERIN, TAG, TESS
from triage.cases.analysis import drafts, help_requests, questions
from triage.cases.analysis.actions import hand_back, submit_outcome
from triage.cases.enums import Source, State
from triage.cases.lingering.actions import put_off
from triage.cases.review.intake import actions
from triage.cases.review.meeting.actions import end_meeting, start_meeting
from triage.cases.workload import backlog
from triage.people.accounts.members import require_member

pytestmark = pytest.mark.slow

PLACE = "Core::hushcomponent"
COPIED = {"hushsummary", "hushboard", "hushcomment", "hushfile", "hushbyhand", "hushrefusal"}
COPIED |= {"hushfunction"}
# Our own words that went out in a comment, and those that never leave the service.
POSTED = {"hushsteps", "hushquestion", "hushback", "hushnote", "hushgivenup", "hushwhy", "hushno"}
KEPT_HERE = {"hushdraft", "hushstuck", "hushparked", "hushoutcome", "hushcomponent", "hushunsent"}
REFUSAL = (400, json.dumps({"error": True, "code": 115, "message": "Not on hushrefusal."}))


def everywhere(shown):
    return set().union(*shown.values())


def by(email):
    return require_member(email), Source.WEB


def attach(team, bug):
    team.site.add_component("Core", "DOM: HTML Parser")  # So that a hint quotes the profile.
    profile = b"main;nsHtml5TreeBuilder::hushfunction 9\n"
    team.site.attach(bug, ERIN, profile, file_name="hushfile.txt", summary="hushfile")


def file_marked(team, tag=TAG, **fields):
    comments = [{"text": "hushcomment " * 500}]  # Longer than a page of SQLite's.
    return team.file(
        f"{tag} [hushboard]", PLACE, summary="hushsummary", comments=comments, **fields
    )


def analyze(team, bug, **fields):
    team.analyze(bug, **{"component": PLACE, "next_steps": "hushsteps"} | fields)


def play_the_past(team):
    """Every write of it has reached Bugzilla."""
    names = "asking sent_back approved fixed given_up reassigned by_hand analyzed"
    bugs = {name: file_marked(team) for name in names.split()}
    bugs |= {name: file_marked(team, "[qf]") for name in ("nominated", "declined")}
    attach(team, bugs["asking"])
    team.catch_up()
    profiles.run()
    hints.run()
    for name in ("sent_back", "approved", "fixed", "analyzed"):
        analyze(team, bugs[name], impact="platform-linux,pageload-impact=severe")
    questions.ask(bugs["asking"], *by(ALICE), question="hushquestion")
    hand_back(bugs["given_up"], *by(ALICE), reason="hushgivenup")
    team.reassign(bugs["reassigned"], BOB, reason="hushwhy")
    actions.decline(bugs["declined"], *by(TESS), reason="hushno")
    team.edit(bugs["by_hand"], ALICE, "hushbyhand [qf:p3]", whiteboard="[qf:analyzed] [hushboard]")
    team.catch_up()
    start_meeting(require_member(TESS))
    team.send_back(bugs["sent_back"], reason="hushback")
    team.approve(bugs["approved"], priority="p3", note="hushnote")
    team.approve(bugs["fixed"])
    team.approve(bugs["by_hand"])
    end_meeting(require_member(TESS))
    team.catch_up()
    team.edit(bugs["fixed"], status="RESOLVED", resolution="FIXED")
    team.catch_up()
    return bugs


def play_the_present(team, bugs):
    """What is under way, stuck or private to a member."""
    old = {"keywords": ["perf"], "last_change_time": "2020-01-01T00:00:00Z"}
    bugs |= {name: file_marked(team, "", **old) for name in ("lingering", "put_off")}
    bugs |= {name: file_marked(team) for name in ("failed", "overtaken", "in_repair", "concluded")}
    team.sandbox.intercept("PUT", f"/rest/bug/{bugs['overtaken']}", respond=REFUSAL)
    team.sync()
    team.reassign(bugs["overtaken"], BOB)
    lingering.run()
    put_off(bugs["put_off"], require_member(TESS))
    backlog.apply_backlog_action(
        [bugs["given_up"]], *by(CORY), measure=backlog.Measure.PARK, reason="hushparked"
    )
    drafts.save_draft(bugs["sent_back"], require_member(ALICE), {"next_steps": "hushdraft"})
    submit_outcome(
        bugs["concluded"], *by(ALICE), outcome="cannot_reproduce", explanation="hushoutcome"
    )
    for name in ("failed", "in_repair"):
        analyze(team, bugs[name], next_steps="hushunsent")
    team.sandbox.intercept("PUT", f"/rest/bug/{bugs['failed']}", respond=REFUSAL)
    crossed = f"/rest/bug/{bugs['in_repair']}"

    def cross():
        team.site.edit(bugs["in_repair"], ERIN, whiteboard=f"{TAG} [hushboard] [more]")

    team.sandbox.intercept("PUT", crossed, skip=1, times=None, respond=(503, ""))
    team.sandbox.intercept("PUT", crossed, before=cross)
    team.sync()
    start_meeting(require_member(TESS))
    help_requests.request_help(bugs["sent_back"], *by(ALICE), note="hushstuck")
    assert {team.case(bug).state for bug in bugs.values() if team.case(bug)} == set(State)
    assert team.write_states(bugs["failed"])[-1] == ("analyze", "failed")
    assert team.write_states(bugs["overtaken"])[0] == ("assign", "set_aside")
    assert team.write_states(bugs["in_repair"])[-1] == ("repair", "pending")


def queue_notices(team, bugs):
    """Mail and chat that has not left yet, and digests that are due."""
    team.wait(days=7)
    team.catch_up()
    bugs["fresh"] = file_marked(team)
    team.catch_up()
    help_requests.request_help(bugs["fresh"], *by(ALICE), note="hushstuck")
    notifications.run()


def sync(team):
    """What the schedule does within seconds. Returns what the command printed."""
    team.wait(seconds=2)
    output = team.run("sync").output
    for job in (lingering, profiles, hints, insights):
        job.run()
    return output


def bugs_in_every_state(team):
    team.site.add_component(*PLACE.split("::"))
    bugs = play_the_past(team)
    play_the_present(team, bugs)
    return bugs


def restrict_and_check_storage(team, bugs):
    queue_notices(team, bugs)
    # The list of components is no secret, and would show this one.
    team.site.add_component(*PLACE.split("::"), is_active=False)
    team.wait(seconds=2)
    for bug in bugs.values():
        team.site.restrict(bug)
    assert markers_in(sync(team)) == set()
    left = stored()
    assert [marker for marker in COPIED if marker in left] == []


def test_a_restricted_bug_that_our_key_can_still_see_is_erased_too(team, onlooker):
    team.site.add_user(BOT, groups=["editbugs", "core-security"])
    bugs = bugs_in_every_state(team)
    onlooker.sent()
    restrict_and_check_storage(team, bugs)
    assert markers_in(" ".join(onlooker.sent().values())) == set()
    assert markers_in("".join(onlooker.get(CORY, f"/bugs/{b}") for b in bugs.values())) == set()
    assert onlooker.answered([bugs["sent_back"]]) == set()


@pytest.mark.postgresql  # It runs the queries of every page, API route and command.
def test_nothing_of_a_restricted_bug_shows_or_stays(team, onlooker):
    team.site.add_user(BOT, groups=["editbugs"])
    bugs = bugs_in_every_state(team)
    before = onlooker.shown(list(bugs.values()), to=[ALICE, CORY])
    assert everywhere(before) == COPIED | POSTED | KEPT_HERE
    places = ("mail", "chat", "queue --all", "lingering", ".ics", ".csv", ".md", "/api/v1/cases")
    assert all(any(place.endswith(end) for place in before) for end in places)
    assert {"/bugs", "/examples", "/api/v1/cases"} <= onlooker.tells_apart("hushsummary", "q")
    assert "/insights" in onlooker.tells_apart("hushcomponent", "component")
    assert all(marker in stored() for marker in COPIED)

    restrict_and_check_storage(team, bugs)
    assert onlooker.shown(list(bugs.values())) == {}
    assert onlooker.answered([bugs["analyzed"]]) == set()
    for word, parameter in [("hush", "q"), ("hushcomponent", "component")]:
        assert onlooker.tells_apart(word, parameter) == set()

    team.wait(seconds=2)
    for bug in bugs.values():
        team.site.unrestrict(bug)
    sync(team)
    pages = "".join(onlooker.get(ALICE, f"/bugs/{bug}") for bug in bugs.values())
    assert markers_in(pages) >= (COPIED - {"hushrefusal"}) | POSTED
    assert all(case.bug for case in filter(None, map(team.case, bugs.values())))


def test_nothing_of_a_private_comment_or_attachment_shows(team, onlooker):
    def set_private(is_private):
        team.wait(seconds=2)
        for bug in bugs:
            for comment in team.site.comments(bug):
                team.site.set_private(bug, comment["id"], is_private=is_private)
        return sync(team)

    team.site.add_user(BOT, groups=["editbugs", "insiders"])
    team.site.add_component(*PLACE.split("::"))
    bugs = list(play_the_past(team).values())
    public = {"hushsummary", "hushboard", "hushcomponent"}
    copied = {"hushcomment", "hushfile", "hushfunction", "hushbyhand"}
    pages = [onlooker.get(ALICE, f"/api/v1/cases/{bug}/history") for bug in bugs]
    shown = "".join(onlooker.get(ALICE, f"/bugs/{bug}") for bug in bugs)
    assert markers_in(shown) == public | copied | POSTED
    assert "hushsteps" in onlooker.get(ALICE, "/api/v1/examples?q=hushsteps")
    notifications.run()

    assert markers_in(set_private(True)) <= public
    left = stored()
    assert [marker for marker in copied if marker in left] == []
    assert everywhere(onlooker.shown(bugs, to=[ALICE, CORY])) == public
    for word in ("hushsteps", "hushbyhand", "hushnote"):
        assert onlooker.get(ALICE, f"/api/v1/examples?q={word}").count("hush") == 0

    set_private(False)
    assert [onlooker.get(ALICE, f"/api/v1/cases/{bug}/history") for bug in bugs] == pages
    shown = "".join(onlooker.get(ALICE, f"/bugs/{bug}") for bug in bugs)
    assert markers_in(shown) == public | copied | POSTED
