"""The bug of these tests is assigned on Wednesday 4 March, and due on the 18th."""

from concurrent.futures import ThreadPoolExecutor
from datetime import date

import pytest
import sqlalchemy as sa

from jobs import follow_up, notifications
from tests.support.follow_up import away, skip_to, tick
from tests.support.program import Program
from tests.support.schemes import under, under_both_schemes
from tests.support.team import ALICE, BOB, CORY, ERIN, RITA, TAG, TESS
from tests.support.visitor import Visitor
from triage.cases.analysis import drafts, questions
from triage.cases.audit import SERVICE
from triage.cases.enums import Source
from triage.cases.workload.handover import start_next_iteration
from triage.core import clock
from triage.core.db import db
from triage.notifications.digests.rendering import digest_for
from triage.people.accounts.members import require_member
from triage.people.accounts.models import Role
from triage.people.pool.roster.roster_file import RosterEntry

STEPS = ("reminded", "escalated", "lapsed")
LATE, LATER, LATEST = date(2026, 3, 19), date(2026, 3, 26), date(2026, 4, 2)


def steps(team, bug):
    return [kind for kind, _ in team.events(bug) if kind in STEPS]


def told(mailbox):
    """Who got which mail since the last look."""
    subjects = {mail["To"].addresses[0].addr_spec: mail["Subject"] for mail in mailbox.mails}
    assert len(subjects) == len(mailbox.mails)
    mailbox.mails.clear()
    return subjects


def assigned(team, mailbox, *arguments, **fields):
    bug = team.assigned_bug(*arguments, **fields)
    tick()
    mailbox.mails.clear()
    return bug


def ask(team, bug):
    questions.ask(bug, require_member(ALICE), Source.WEB, question="Which page?")
    team.catch_up()


@pytest.fixture
def bug(team, mailbox):
    return assigned(team, mailbox)


@under_both_schemes
def test_one_reminder_then_the_coordinator_and_no_more(team, mailbox, bug):
    skip_to(team, date(2026, 3, 18))
    assert told(mailbox) == {}
    skip_to(team, LATE)
    assert "due on 18 Mar 2026" in mailbox.text_for(ALICE)
    assert told(mailbox) == {ALICE: f"Bug {bug} is overdue: Scrolling is slow"}
    skip_to(team, date(2026, 3, 25))
    assert told(mailbox) == {}
    skip_to(team, LATER)
    assert "with Alice" in mailbox.text_for(CORY)
    assert told(mailbox) == {CORY: f"Bug {bug} is overdue after a reminder: Scrolling is slow"}
    skip_to(team, date(2026, 5, 4))
    assert (told(mailbox), team.state(bug)) == ({}, ("assigned", ALICE))
    assert len(team.our_comments(bug)) == 1
    history = Visitor(team, TESS).open(f"/bugs/{bug}").text_of("#history")
    assert "reminded the profiler" in history
    assert "Alice was reminded on 2026-03-19." in history


@pytest.mark.postgresql
def test_after_an_outage_four_workers_take_one_step_and_only_after_a_sync(team, mailbox, bug):
    team.configure(follow_up={"reassign": True})
    team.wait(weeks=8)
    tick()
    assert steps(team, bug) == []
    team.sync()

    def work(app):
        with app.app_context():
            tick()

    with ThreadPoolExecutor(4) as workers:
        list(workers.map(work, [team.another_process() for _ in range(4)]))
    tick()
    assert (steps(team, bug), mailbox.recipients) == (["reminded"], [ALICE])


def test_reassignment_never_bounces_back(team, mailbox, bug):
    team.configure(follow_up={"reassign": True, "warn_days": 1})
    for day in (LATE, LATER):
        skip_to(team, day)
    mailbox.mails.clear()
    skip_to(team, LATEST)
    assert "It was with you" in mailbox.text_for(ALICE)
    assert set(told(mailbox)) == {ALICE, CORY}
    team.catch_up()
    assert team.shown(bug) == (TAG, BOB, [])
    for day in (date(2026, 4, 17), date(2026, 4, 24), date(2026, 5, 15)):
        skip_to(team, day)
    assert steps(team, bug) == [*STEPS, "reminded", "escalated"]
    assert team.state(bug) == ("assigned", BOB)


@pytest.mark.parametrize(
    ("owner", "shown"), [(ALICE, (TAG, ALICE, [])), (ERIN, (TAG, ERIN, [BOB]))]
)
def test_reassignment_takes_no_bug_from_its_owner(team, mailbox, owner, shown):
    team.configure(follow_up={"reassign": True})
    bug = assigned(team, mailbox, assigned_to=owner)
    for day in (LATE, LATER, LATEST):
        skip_to(team, day)
    team.catch_up()
    assert (team.shown(bug), team.state(bug)[1]) == (shown, BOB if owner == ERIN else ALICE)


@pytest.mark.parametrize(
    "progress",
    [
        lambda team, bug: drafts.log_time(bug, require_member(ALICE), "1h"),
        lambda team, bug: drafts.save_draft(bug, require_member(ALICE), {"next_steps": "So far"}),
        lambda team, bug: team.edit(bug, ALICE, "I have a profile."),
        lambda team, bug: team.edit(bug, ERIN, summary="Scrolling a thread is slow"),
    ],
    ids=["time", "draft", "comment", "change"],
)
def test_progress_defers_the_reminder(team, mailbox, bug, progress):
    skip_to(team, date(2026, 3, 18))
    progress(team, bug)
    skip_to(team, date(2026, 3, 24))
    assert steps(team, bug) == []
    skip_to(team, date(2026, 3, 25))
    assert steps(team, bug) == ["reminded"]


@under_both_schemes
def test_a_bots_edit_does_not_defer_the_reminder(team, mailbox, bug):
    team.site.add_user(bugbot := "release-mgmt-account-bot@mozilla.tld")
    skip_to(team, date(2026, 3, 18))
    team.edit(bug, bugbot, "Could you have a look?", summary="Slow")
    skip_to(team, LATE)
    assert told(mailbox) == {ALICE: f"Bug {bug} is overdue: Slow"}


def test_a_reminder_waits_for_the_teams_morning(team, mailbox, bug):
    team.configure(app={"timezone": "America/Toronto"})
    team.wait(days=15, minutes=50)  # 08:50 there.
    skip_to(team, LATE)
    assert (clock.today(), told(mailbox)) == (LATE, {})
    team.wait(minutes=10)
    skip_to(team, LATE)
    assert set(told(mailbox)) == {ALICE}


def ask_in_bugzilla(team, bug, by):
    flag = {"name": "needinfo", "status": "?", "requestee": RITA, "new": True}
    team.mark(bug, "pending-needinfo", by, flags=[flag])


def answer_in_bugzilla(team, bug):
    flags = [{"id": flag["id"], "status": "X"} for flag in team.site.bug(bug)["flags"]]
    team.edit(bug, RITA, "The front page.", flags=flags)


@under("impact")
def test_a_question_asked_in_bugzilla_stops_the_clock(team, mailbox, bug):
    skip_to(team, date(2026, 3, 6))  # Eight working days are left.
    ask_in_bugzilla(team, bug, ALICE)
    skip_to(team, date(2026, 4, 6))
    assert (steps(team, bug), told(mailbox)) == ([], {})
    assert "waits for an answer" in Visitor(team, CORY).open("/backlog").text_of("#overdue")
    digest = digest_for(require_member(ALICE))
    assert "Waits for an answer" in digest.body
    assert "due" not in digest.subject + digest.body

    answer_in_bugzilla(team, bug)
    skip_to(team, date(2026, 4, 6))
    skip_to(team, date(2026, 4, 16))
    assert (team.case(bug).due_on, told(mailbox)) == (date(2026, 4, 16), {})
    skip_to(team, date(2026, 4, 17))
    assert set(told(mailbox)) == {ALICE}


@under("impact")
def test_a_bug_inherited_with_an_open_question_is_not_chased(team, mailbox):
    ask_in_bugzilla(team, bug := team.file(), ERIN)
    for day in (clock.today(), LATER):
        skip_to(team, day)
    assert (team.case(bug), told(mailbox)) == (None, {})
    answer_in_bugzilla(team, bug)
    skip_to(team, LATER)
    assert told(mailbox) == {ALICE: f"Bug {bug} is yours to analyze: Scrolling is slow"}
    assert team.case(bug).due_on == date(2026, 4, 9)


@under_both_schemes
def test_inherited_ratings_set_off_no_notice_and_no_write(team, mailbox, words):
    for _ in range(7):
        team.mark(team.file(), words.ratings[words.top])
    team.wait(minutes=10)
    for day in (clock.today(), LATE, LATER, date(2026, 4, 16)):
        skip_to(team, day)
    assert (told(mailbox), team.requests("PUT")) == ({}, [])
    assert digest_for(require_member(ALICE)) is digest_for(require_member(CORY)) is None
    assert digest_for(require_member(TESS)).subject == "Perf Triage: 5 urgent bugs without an owner"


def test_other_peoples_chatter_does_not_defer_it_for_ever(team, mailbox, bug):
    for day in (18, 23, 26):
        team.wait(days=day - clock.today().day)
        team.edit(bug, RITA, "Any news?")
        skip_to(team, clock.today())
        assert steps(team, bug) == (["reminded"] if day == 26 else [])


def test_no_nag_is_honoured_and_the_coordinator_still_sees_the_bug(team, mailbox):
    bug = assigned(team, mailbox, f"[No-Nag]{TAG}")
    skip_to(team, LATER)
    assert (steps(team, bug), told(mailbox)) == ([], {})
    assert "marked [no-nag]" in Visitor(team, CORY).open("/backlog").text_of("#overdue")


def test_nobody_is_chased_while_away_nor_for_those_days(team, mailbox, bug):
    away(ALICE, date(2026, 3, 16), date(2026, 3, 27))
    for day in (LATE, date(2026, 3, 30), date(2026, 4, 1)):
        skip_to(team, day)
    assert told(mailbox) == {}
    skip_to(team, LATEST)
    assert set(told(mailbox)) == {ALICE}


def test_holidays_move_the_due_date_and_the_steps(team, mailbox):
    team.configure(pool={"holidays": ["2026-03-05", "2026-03-20"]})
    bug = assigned(team, mailbox)
    assert team.case(bug).due_on == LATE
    skip_to(team, date(2026, 3, 20))
    assert steps(team, bug) == []
    skip_to(team, date(2026, 3, 23))
    assert steps(team, bug) == ["reminded"]


def test_nobody_is_chased_once_writes_are_off(team, mailbox, bug):
    team.configure(bugzilla={"write": False})
    preview = team.assigned_bug()
    skip_to(team, LATER)
    assert (steps(team, bug), steps(team, preview), told(mailbox)) == ([], [], {})


def test_inherited_bugs_get_their_full_time_and_make_one_mail_a_person(team, mailbox):
    team.add_members(RosterEntry("Alice", ALICE, capacity=12), RosterEntry("Bob", BOB, capacity=0))
    for _ in range(11):
        team.file()
    team.wait(weeks=4)
    bug = assigned(team, mailbox)
    assert (team.case(bug).is_inherited, steps(team, bug)) == (True, [])
    skip_to(team, date(2026, 4, 16))
    assert "And 2 more" in mailbox.text_for(ALICE)
    assert told(mailbox) == {ALICE: "Perf Triage: 12 bugs overdue"}
    skip_to(team, date(2026, 4, 23))
    assert told(mailbox) == {CORY: "Perf Triage: 12 bugs overdue after a reminder"}


@pytest.mark.parametrize("change", ["analyzed", "restricted", "reassigned", "away"])
def test_a_reminder_that_is_out_of_date_is_not_sent(team, mailbox, bug, change):
    team.wait(days=15)
    team.catch_up()
    follow_up.run()
    notifications.run()
    {
        "analyzed": lambda: team.analyze(bug),
        "restricted": lambda: team.edit(bug, groups={"add": ["core-security"]}),
        "reassigned": lambda: team.reassign(bug, BOB),
        "away": lambda: away(ALICE, LATE, LATER),
    }[change]()
    skip_to(team, LATE)
    assert (steps(team, bug), ALICE in told(mailbox)) == (["reminded"], False)


def test_an_escalation_goes_to_the_coordinators_who_are_here(team, mailbox, bug):
    team.add_members(RosterEntry("Tess", TESS, roles=(Role.ADMIN,)))
    away(CORY, LATE, LATEST)
    for day in (LATE, LATER):
        skip_to(team, day)
    assert mailbox.recipients == [ALICE, TESS]


def test_r8_after_a_term_ends_reminders_go_only_to_each_bugs_owner(team, mailbox):
    team.add_members(RosterEntry("Alice", ALICE, capacity=3), RosterEntry("Bob", BOB, capacity=0))
    *kept, passed = team.file(), team.file(), team.assigned_bug()
    team.add_members(RosterEntry("Bob", BOB, capacity=3))
    team.wait(days=7)
    start_next_iteration(SERVICE, [passed])
    skip_to(team, clock.today())
    mailbox.mails.clear()
    skip_to(team, LATE)
    text = mailbox.text_for(ALICE)
    assert [f"Bug {bug}:" in text for bug in (*kept, passed)] == [True, True, False]
    assert set(told(mailbox)) == {ALICE}
    skip_to(team, LATER)
    assert told(mailbox) == {
        BOB: f"Bug {passed} is overdue: Scrolling is slow",
        CORY: "Perf Triage: 2 bugs overdue after a reminder",
    }


def test_r9_seven_daily_runs_send_no_reminder_to_a_profiler_who_is_asking(team, mailbox, bug):
    skip_to(team, date(2026, 3, 18))
    ask(team, bug)
    for day in range(19, 26):
        skip_to(team, date(2026, 3, day))
    team.edit(bug, RITA, "The front page.")
    skip_to(team, clock.today())
    assert (told(mailbox), team.state(bug)) == ({}, ("assigned", ALICE))
    skip_to(team, date(2026, 4, 1))
    assert set(told(mailbox)) == {ALICE}


def listed(team):
    cory = Visitor(team, CORY)
    return [cory.open(page).text_of("#unanswered") for page in ("/backlog", "/review", "/meeting")]


@pytest.mark.parametrize("ending", ["answered", "asked again", "analyzed", "reassigned", "hidden"])
def test_r14_an_unanswered_question_is_listed_and_on_the_agenda(team, mailbox, bug, ending):
    ask(team, bug)
    comments = team.site.comments(bug)
    skip_to(team, date(2026, 3, 17))
    assert (any(listed(team)), told(mailbox)) == (False, {})

    skip_to(team, date(2026, 3, 18))
    for text in listed(team):
        assert f"{bug} Scrolling is slow Alice asked {RITA}" in text
    assert "No answer came within 14 days." in mailbox.text_for(CORY)
    assert set(told(mailbox)) == {ALICE, CORY}
    skip_to(team, LATE)
    assert (team.site.comments(bug), told(mailbox)) == (comments, {})

    {
        "answered": lambda: team.edit(bug, RITA, "Sorry; the front page."),
        "asked again": lambda: ask(team, bug),
        "analyzed": lambda: team.analyze(bug),
        "reassigned": lambda: team.reassign(bug, BOB),
        "hidden": lambda: team.edit(bug, groups={"add": ["core-security"]}),
    }[ending]()
    team.catch_up()
    assert not any(listed(team))


@under_both_schemes
def test_r14_the_minutes_keep_the_questions_that_were_on_the_agenda(team, mailbox, bug):
    ask(team, bug)
    skip_to(team, date(2026, 3, 18))
    tess = Visitor(team, TESS)
    tess.open("/meeting").submit("Start the meeting").submit("End the meeting")
    team.wait(hours=1)
    team.analyze(bug)
    tess.open("/meeting").submit("Start the meeting")
    first, second = (tess.open(f"/meeting/{n}/minutes.md").response.text for n in (1, 2))
    section = first.partition("## Questions without an answer")[2].replace("\\", "")
    assert f"Scrolling is slow\n  - Asked of {RITA} on 2026-03-04: Which page?" in section
    assert "Questions" not in second


def test_the_coordinator_gives_more_time_and_the_follow_up_starts_afresh(team, mailbox, bug):
    team.configure(follow_up={"reassign": True})
    for day in (LATE, LATER):
        skip_to(team, day)
    page = Visitor(team, CORY).open("/backlog")
    assert "Alice · reminded on 19 Mar 2026 Escalated" in page.text_of("#overdue")
    other_tab = Visitor(team, CORY).open("/backlog")
    after = page.submit("More time")
    assert ("is now due on 9 Apr 2026" in after.text, after.bugs) == (True, [])
    assert f"Bug {bug} is not overdue." in other_tab.submit("More time").text
    for day in (LATEST, date(2026, 4, 10)):
        skip_to(team, day)
    assert steps(team, bug) == ["reminded", "escalated", "reminded"]


def test_a_program_can_give_more_time(team, bug):
    team.wait(days=22)
    assert Program(team, CORY).post(f"/cases/{bug}/extension")["due_on"] == "2026-04-09"


def test_the_list_of_overdue_bugs_costs_no_query_per_row(team):
    team.add_members(RosterEntry("Alice", ALICE, capacity=30), RosterEntry("Bob", BOB, capacity=0))
    counts, statements = [], []
    for count in (2, 25):
        bugs = [team.file() for _ in range(count)]
        team.sync()
        for bug in bugs[:3]:
            ask(team, bug)
        for _ in range(2):
            team.wait(days=16)
            team.sync()
        cory = Visitor(team, CORY)
        with cory.client.application.app_context():
            sa.event.listen(db.engine, "before_cursor_execute", lambda *c: statements.append(c))
        statements.clear()
        page = cory.open("/backlog")
        counts.append(len(statements))
    assert counts[0] == counts[1]
    more = page.html.find("a", string="All 27 overdue bugs")
    assert len(cory.open(more["href"]).bugs) == 27
