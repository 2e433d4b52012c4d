import re
from datetime import date

import pytest

from tests.support.digests import html_of, mails_to, sections_of
from tests.support.mail import text_of
from tests.support.team import ALICE, BOB, CORY, ERIN, ONE_BUG, REFUSED, RITA, TESS
from triage.cases.analysis import questions
from triage.cases.enums import Source
from triage.cases.follow_up.unowned import reconsider
from triage.cases.review.meeting import actions
from triage.cases.sync.held_writes import send_writes
from triage.notifications.digests.rendering import digest_for
from triage.notifications.digests.subscriptions import add_subscriber
from triage.people.accounts.members import require_member
from triage.people.accounts.models import Role
from triage.people.pool.absences import add_absence
from triage.people.pool.roster.roster_file import RosterEntry

LIST = "perf@example.org"


@pytest.fixture(autouse=True)
def _alice_gets_every_bug(team):
    team.add_members(RosterEntry("Alice", ALICE, capacity=20), RosterEntry("Bob", BOB, capacity=0))


@pytest.fixture
def send(team, mailbox):
    """Send this week's digests, return the sections of one, and go on to the next week."""

    def send(address):
        team.catch_up()
        mailbox.mails.clear()
        team.run("digest")
        team.wait(weeks=1)
        return sections_of("".join(map(text_of, mails_to(mailbox, address))))

    return send


def bugs_in(sections):
    found = {t: [int(n) for n in re.findall(r"Bug (\d+):", text)] for t, text in sections.items()}
    return {title: bugs for title, bugs in found.items() if bugs}


def test_a_queue_is_parted_into_what_came_back_what_is_due_and_the_rest(team, mailbox, send):
    overdue = team.assigned_bug()
    team.wait(days=15)
    returned, answered, fresh = team.analyzed_bug(), team.assigned_bug(), team.assigned_bug()
    team.send_back(returned)
    questions.ask(answered, require_member(ALICE), Source.WEB, question="Which page?")
    team.catch_up()
    team.edit(answered, RITA, "The front page.")
    digest = send(ALICE)
    assert bugs_in(digest) == {
        "Came back to you": [returned, answered],
        "Overdue or due within a week": [overdue],
        "The rest of your queue": [fresh],
    }
    assert "Sent back by Tess. Which function?" in digest["Came back to you"]
    assert "Your question was answered." in digest["Came back to you"]
    assert "[Was due 18 Mar 2026]" in digest["Overdue or due within a week"]
    assert mails_to(mailbox, ALICE)[0]["Subject"] == "Perf Triage: 4 bugs to analyze (1 overdue)"
    assert "Came back to you" not in send(ALICE)


def test_decided_fixed_and_stalled_are_each_told_once(team, send):
    team.configure(follow_up={"stalled_days": 17})
    fixed, dropped, stalled = team.approved_bug(), team.approved_bug(), team.analyzed_bug()
    team.approve(stalled, priority="p3", note="Few pages do that.")
    first = send(ALICE)
    assert bugs_in(first) == {"Decided on your analyses": [stalled, dropped, fixed]}
    assert "suggested p1. Few pages do that." in first["Decided on your analyses"]

    team.edit(fixed, status="RESOLVED", resolution="FIXED")
    team.edit(dropped, status="RESOLVED", resolution="WONTFIX")
    assert [bugs_in(send(ALICE)) for _ in range(4)] == [
        {"Fixed after your analysis": [fixed]},
        {},
        {"Stalled after your analysis": [stalled]},
        {},
    ]


def test_the_news_of_a_digest_that_never_arrived_is_in_the_next(team, mailbox, send):
    bug = team.approved_bug()
    mailbox.refusals[ALICE] = "550 Mailbox full"
    assert [send(ALICE), send(ALICE)] == [{}, {}]
    mailbox.refusals.clear()
    assert bugs_in(send(ALICE)) == {"Decided on your analyses": [bug]}


def test_a_section_lists_ten_bugs_and_counts_the_rest_alike_in_both_bodies(team, mailbox):
    team.add_members(RosterEntry("Alice", ALICE, roles=tuple(Role), capacity=20))
    team.catch_up()
    own, nominated = [team.file() for _ in range(12)], [team.file("[qf]") for _ in range(13)]
    team.catch_up()
    team.run("digest")
    (mail,) = mails_to(mailbox, ALICE)
    text, html = text_of(mail), html_of(mail)
    assert bugs_in(sections_of(text)) == {"Your queue": own[:10], "Nominated": nominated[:10]}
    for pattern in (r"Bug \d+:", r"And \d+ more"):
        assert re.findall(pattern, html.get_text()) == re.findall(pattern, text)
    assert re.findall(r"And (\d+) more", text) == ["2", "3"]
    assert [link["href"] for link in html("a")] == re.findall(r"http\S+", text)
    assert [part.text for part in html("h2")] == ["Profiling", "Triage", "Coordination"]
    assert html.select("[src], link, script") == []


def test_a_triager_gets_the_agenda_nominations_and_the_minutes_once(team, send):
    decided, left, nominated = team.analyzed_bug(), team.analyzed_bug(), team.file("[qf]")
    actions.start_meeting(require_member(TESS))
    team.approve(decided)
    actions.end_meeting(require_member(TESS))
    standing, digest = {"Awaiting a decision": [left], "Nominated": [nominated]}, send(TESS)
    assert bugs_in(digest) == standing | {"Minutes of 4 mar 2026": [decided]}
    assert "Chaired by Tess. 1 bug got no decision." in digest["Minutes of 4 mar 2026"]
    assert bugs_in(send(TESS)) == standing


def test_a_coordinator_gets_the_flow_the_gaps_and_the_oldest_bugs(team, send):
    team.configure(pool={"key_components": ["Core::Graphics"]})
    team.add_members(RosterEntry("Bob", BOB, ("Firefox::Menus",), capacity=1))
    bob, old = require_member(BOB), team.assigned_bug()
    add_absence(bob, bob, date(2026, 3, 5), date(2026, 4, 5))
    team.wait(days=20)
    fixed = team.approved_bug()
    team.send_back(team.analyzed_bug())
    team.edit(fixed, status="RESOLVED", resolution="FIXED")
    digest = send(CORY)
    assert digest["Since 17 mar 2026"] == (
        "2 arrived, 2 analyzed, 1 sent back, 1 approved, 1 fixed. "
        "Now 0 waiting, 2 with profilers and 0 awaiting a decision."
    )
    assert "Core::Graphics lacks a representative" in digest["Gaps in cover"]
    assert "Firefox::Menus has no cover from 5 Mar 2026" in digest["Gaps in cover"]
    assert bugs_in(digest) == {"Oldest bugs": [old]}


def test_a_component_with_a_stand_in_is_no_gap(team, send):
    team.add_members(RosterEntry("Bob", BOB, ("Firefox::Menus",), capacity=1))
    bob = require_member(BOB)
    add_absence(bob, bob, date(2026, 3, 4), date(2026, 4, 5), require_member(ALICE))
    assert send(CORY) == {}


def test_a_bugs_age_is_that_in_the_insights(team):
    team.catch_up()
    team.assigned_bug()
    team.wait(days=20, hours=-1)
    assert "the oldest for 20 days" in team.run("insights").stdout
    assert "20 days" in digest_for(require_member(CORY)).body


def test_inherited_work_is_not_the_weeks_flow_and_a_quiet_week_has_no_mail(team, send):
    team.file("[qf:analyzed]")
    team.file("[qf:p1]")
    team.wait(minutes=10)
    assert send(CORY) == {}


def test_r6_a_failed_write_counts_as_done_only_once_it_is_through(team, send):
    bug = team.analyzed_bug()
    team.approve(bug)
    team.sandbox.intercept("PUT", ONE_BUG, respond=REFUSED)
    team.sync()
    assert "the write failed. " in digest_for(require_member(ALICE)).body
    digest = send(CORY)
    assert "1 analyzed, 0 sent back, 0 approved" in digest["Since 25 feb 2026"]
    assert f"Bug {bug}: Approval, failed" in digest["Writes that need you"]

    send_writes(bug, require_member(CORY), Source.WEB)
    assert "0 analyzed, 0 sent back, 1 approved" in send(CORY)["Since 4 mar 2026"]


def test_r17_a_digest_gives_the_age_of_stale_data(team):
    team.assigned_bug()
    assert "out of date" not in digest_for(require_member(ALICE)).body
    team.sandbox.intercept("GET", ".*", respond=(502, ""), times=None)
    team.wait(hours=6)
    team.sync()
    letter = digest_for(require_member(ALICE))
    for body in (letter.body, letter.html):
        assert "last read on 4 Mar 2026, 12:00 UTC, 6 hours ago. Syncs have failed since." in body
    assert digest_for(require_member(CORY)).subject.startswith("Perf Triage: 1 problem")


def test_the_summary_links_to_bugzilla_and_names_no_member(team, mailbox, send):
    add_subscriber(require_member(CORY), LIST)
    old = team.assigned_bug()
    team.wait(days=15)
    bug = team.approved_bug()
    team.edit(bug, ERIN, status="RESOLVED", resolution="FIXED")
    assert bugs_in(send(LIST)) == {"Approved": [bug], "Fixed": [bug], "Oldest bugs": [old]}
    text = text_of(*mails_to(mailbox, LIST))
    assert f"{team.sandbox.url}/show_bug.cgi?id={bug}" in text
    assert not re.search("Alice|Tess|:5000/(?!unsubscribe)", text)


def test_no_digest_says_anything_of_a_restricted_bug(team, mailbox, send):
    add_subscriber(require_member(CORY), LIST)
    hush = {"summary": "hush"}
    bugs = [team.assigned_bug(**hush), team.analyzed_bug(**hush), team.analyzed_bug(**hush)]
    actions.start_meeting(require_member(TESS))
    team.approve(bugs[-1])
    actions.end_meeting(require_member(TESS))
    team.analyzed_bug()
    team.assigned_bug()
    for bug in bugs:
        team.site.restrict(bug)
    assert "2 arrived, 1 analyzed, 0 sent back, 0 approved" in send(LIST)["Since 25 feb 2026"]
    assert mailbox.recipients == [ALICE, CORY, LIST, TESS]
    for mail in mailbox.mails:
        assert "hush" not in text_of(mail) + str(html_of(mail))


def test_an_urgent_bug_without_an_owner_is_listed_and_its_verdict_reaches_the_minutes(team, send):
    bug = team.analyzed_bug()
    team.approve(bug)
    team.catch_up()
    team.wait(days=15)
    assert bugs_in(send(TESS)) == {"Urgent and without an owner": [bug]}

    tess = require_member(TESS)
    actions.start_meeting(tess)
    reconsider(bug, tess, Source.WEB)
    actions.end_meeting(tess)
    (minutes,) = (text for title, text in send(TESS).items() if title.startswith("Minutes"))
    assert "It had found no owner, and its priority was kept by Tess." in minutes


def test_a_coordinator_is_told_of_a_question_that_nobody_answered(team, send):
    bug = team.assigned_bug()
    questions.ask(bug, require_member(ALICE), Source.WEB, question="Which page?")
    team.catch_up()
    team.wait(days=15)
    assert bugs_in(send(CORY))["Unanswered questions"] == [bug]
