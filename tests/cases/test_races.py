"""Transactions that overlap on PostgreSQL, where each locks only what it touches."""

import threading
from contextlib import ExitStack, suppress
from functools import partial
from random import Random

import pytest
import sqlalchemy as sa

from jobs import delivery
from tests.support.database import needs_postgresql
from tests.support.follow_up import tick
from tests.support.locks import in_thread, open_transaction, wait_until_blocked
from tests.support.program import Program
from tests.support.team import ALICE, BOB, CORY, TESS
from tests.support.visitor import Visitor
from triage.cases.analysis import actions, drafts, help_requests
from triage.cases.enums import Source
from triage.cases.locks import case_lock
from triage.cases.review.meeting.actions import end_meeting, start_meeting
from triage.cases.review.undo import undo
from triage.cases.workload.assignment import assign_waiting
from triage.core.db import db
from triage.insights import aggregation
from triage.insights.models import Sum
from triage.lib.errors import InputError
from triage.notifications.dispatch import queue_notifications
from triage.people.accounts.auth import passwords
from triage.people.accounts.members import require_member
from triage.people.accounts.models import member_lock
from triage.people.pool.roster.roster_file import RosterEntry

pytestmark = [pytest.mark.postgresql, needs_postgresql]


def race(team, locks, first, second):
    """Start `second` while `first` is uncommitted. It must wait. Return its future."""
    with open_transaction(team, *locks, work=first) as commit, in_thread(team, second) as future:
        try:
            wait_until_blocked()
        finally:
            commit()
    return future


def set_capacities(team, alice, bob):
    team.add_members(
        RosterEntry("Alice", ALICE, capacity=alice), RosterEntry("Bob", BOB, capacity=bob)
    )


def take(bug, email):
    return lambda: actions.take(bug, require_member(email), Source.WEB)


def test_work_on_one_bug_holds_up_no_work_on_another(team, mailbox):
    set_capacities(team, 3, 0)
    held, bug = team.assigned_bug(), team.assigned_bug()
    tick()
    with open_transaction(team, case_lock(held)):
        alice, tess = Visitor(team, ALICE), Program(team, TESS)
        page = alice.open(f"/bugs/{bug}")
        page.submit("Save draft", next_steps="So far.")
        Program(team, ALICE).post(f"/cases/{bug}/time", minutes=5)
        typed = {"component": "Core::Layout", "priority": "p1", "next_steps": "Cache it."}
        alice.open(f"/bugs/{bug}").submit("Submit", **typed)
        tess.post(f"/cases/{bug}/approval")
        tess.post(f"/cases/{bug}/undo")
        tess.post(f"/cases/{bug}/send-back", reason="Which function?")
        Visitor(team).open("/reset-password").submit("", email=BOB)
        team.wait(seconds=20)
        delivery.run_writes()
        delivery.run_emails()
        assert team.write_states(bug)[-1] == ("send_back", "sent")
        assert mailbox.recipients[-1] == BOB


def test_of_two_who_take_a_bug_the_second_is_refused(team):
    set_capacities(team, 0, 0)
    bug = team.assigned_bug()
    second = race(team, [case_lock(bug)], take(bug, ALICE), take(bug, BOB))
    assert "cannot be taken now" in str(second.exception())
    assert team.state(bug) == ("assigned", ALICE)


def test_the_rotation_counts_a_bug_that_is_being_taken(team):
    set_capacities(team, 0, 0)
    other, taken = team.assigned_bug(), team.assigned_bug()
    set_capacities(team, 1, 0)
    race(team, [case_lock(taken)], take(taken, ALICE), assign_waiting).result()
    assert (team.state(taken), team.state(other)) == (("assigned", ALICE), ("waiting", None))


def test_a_triager_who_is_being_deactivated_approves_nothing(team):
    bug = team.analyzed_bug()

    def deactivate():
        require_member(TESS).active = False

    assert race(team, [], deactivate, lambda: team.approve(bug)).exception()
    assert team.state(bug)[0] == "analyzed"


def test_a_meeting_that_ends_includes_a_decision_that_is_being_made(team):
    bug = team.analyzed_bug()
    meeting = start_meeting(require_member(TESS))
    approve = partial(team.approve, bug)
    race(team, [case_lock(bug)], approve, lambda: end_meeting(require_member(TESS))).result()
    assert meeting.decisions_through == meeting.decisions_after + 1


def test_an_event_that_commits_after_a_later_one_is_notified(team, mailbox):
    set_capacities(team, 0, 0)
    slow, quick = team.assigned_bug(), team.assigned_bug()
    tick()
    mailbox.mails.clear()

    def overtaken():
        team.reassign(slow, ALICE)
        db.session.flush()
        with in_thread(team, lambda: team.reassign(quick, BOB, by=CORY)) as overtaking:
            overtaking.result()

    race(team, [case_lock(slow)], overtaken, queue_notifications).result()
    tick()
    assert sorted(mailbox.recipients) == [ALICE, BOB]


@pytest.mark.parametrize("step", ["analysis", "time"])
def test_a_row_that_commits_after_a_later_one_is_in_the_insights(team, step):
    def act(bug):
        if step == "time":
            drafts.log_time(bug, require_member(ALICE), "30")
        else:
            team.analyze(bug, by=ALICE)

    def overtaken():
        act(slow)
        db.session.flush()
        with in_thread(team, lambda: act(quick)) as overtaking:
            overtaking.result()

    def sums():
        return sorted(db.session.execute(sa.select(Sum.measure, Sum.key, Sum.amount)))

    set_capacities(team, 2, 0)
    slow, quick = team.assigned_bug(), team.assigned_bug()
    aggregation.update_all_sums()
    race(team, [case_lock(slow)], overtaken, aggregation.catch_up).result()
    aggregation.update_all_sums()
    caught_up = sums()
    aggregation.update_all_sums(rebuild=True)
    assert caught_up == sums()


def test_the_limit_on_calls_for_help_holds_across_bugs(team, monkeypatch):
    def ask(bug):
        help_requests.request_help(bug, require_member(ALICE), Source.WEB, note="Lost.")

    monkeypatch.setattr(help_requests, "MAX_REQUESTS_PER_DAY", 1)
    set_capacities(team, 2, 0)
    one, other = team.assigned_bug(), team.assigned_bug()
    locks = [case_lock(one), member_lock(require_member(ALICE).id)]
    second = race(team, locks, lambda: ask(one), lambda: ask(other))
    assert "try again tomorrow" in str(second.exception())


def test_an_attempt_that_is_being_counted_counts_towards_the_limit(team, monkeypatch):
    monkeypatch.setattr(passwords, "MAX_RESET_REQUESTS", 1)
    attempt = partial(passwords.count_reset_request, ALICE)
    second = race(team, [passwords.ATTEMPTS_LOCK], attempt, attempt)
    assert "Too many attempts" in str(second.exception())


@pytest.mark.slow
def test_members_and_jobs_on_the_same_bugs_never_deadlock_or_double_a_comment(team, mailbox):
    def act(seed):
        random = Random(seed)
        for _ in range(40):
            bug, email = random.choice(bugs), random.choice([ALICE, BOB])
            member = require_member(email)
            steps = [
                take(bug, email),
                partial(team.analyze, bug, by=email),
                partial(team.approve, bug),
                partial(team.send_back, bug),
                partial(undo, bug, require_member(TESS), Source.WEB),
                partial(drafts.save_draft, bug, member, {"next_steps": "So far."}),
                partial(actions.hand_back, bug, member, Source.WEB, reason="No time."),
            ]
            with suppress(InputError):
                random.choice(steps)()

    def repeat(*jobs):
        while not is_over.wait(0.05):
            team.wait(seconds=10)
            for job in jobs:
                db.session.rollback()
                job()

    bugs, is_over = [team.assigned_bug() for _ in range(3)], threading.Event()
    with ExitStack() as stack:
        workers = [
            stack.enter_context(in_thread(team, partial(repeat, *jobs)))
            for jobs in [(delivery.run_writes, tick), (assign_waiting, aggregation.catch_up)]
        ]
        stack.callback(is_over.set)
        members = [stack.enter_context(in_thread(team, partial(act, seed))) for seed in range(4)]
        assert [each.exception() for each in members] == [None] * 4
    assert [each.exception() for each in workers] == [None] * 2
    assert team.sync().is_complete
    for bug in bugs:
        sent = [state for _, state in team.write_states(bug) if state == "sent"]
        assert len(team.our_comments(bug)) == len(sent)
