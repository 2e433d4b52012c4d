"""Pruning the outbox changes nothing that people see, and sends nothing again."""

import re

import pytest
import sqlalchemy as sa

from jobs import delivery, digest, insights
from tests.support.digests import tick_mail
from tests.support.follow_up import tick
from tests.support.program import Program
from tests.support.team import CORY, TESS
from tests.support.visitor import Visitor
from triage.cases.enums import Source
from triage.cases.review.undo import undo
from triage.core.db import db, transaction
from triage.core.outbox import store
from triage.core.outbox.models import Message, MessageState
from triage.notifications.chat.channel import last_post_error
from triage.operations import pruning
from triage.people.accounts.members import require_member


def messages(channel):
    db.session.rollback()
    query = sa.select(Message).filter_by(channel=channel).order_by(Message.id)
    return db.session.scalars(query).all()


def finished(channel, state=MessageState.SENT, reason="", **intent):
    with transaction():
        message = store.enqueue(channel, "key", intent)
        message.attempts = 1
        store.finish(message, state, reason)
    return message.id


def what_people_see(team, bugs):
    insights.run()
    cory, program = Visitor(team, CORY), Program(team, CORY)
    paths = [*(f"/bugs/{bug}" for bug in bugs), "/insights", "/writes"]
    for path in paths:
        cory.open(path)  # The first look at a bug marks what is new.
    return (
        [cory.open(path).text_of("main") for path in paths],
        [program.items(f"/cases/{bug}/history") for bug in bugs],
        team.run("digest", "--dry-run").output,
    )


@pytest.mark.slow
def test_pages_and_digests_stay_the_same_and_nothing_is_sent_again(team, mailbox, monkeypatch):
    monkeypatch.setattr(pruning, "MESSAGES_PER_TRANSACTION", 3)
    bugs = []
    for _ in range(3):
        bugs.append(team.approved_bug())
        bugs.append(team.assigned_bug())
        tick()
        team.wait(days=7)
        tick_mail()
    bugs.append(team.approved_bug())  # It belongs in the next digest.
    team.wait(days=40)
    team.sync()
    tick()
    before, emails, sent = what_people_see(team, bugs), len(messages("mail")), len(mailbox.mails)
    comments = [team.our_comments(bug) for bug in bugs]
    assert f"/bugs/{bugs[-1]}" in before[-1]

    delivery.run_retention()
    assert what_people_see(team, bugs) == before
    assert len(messages("mail")) < emails - 5
    assert {write.intent["comment"] for write in team.writes(bugs[0])} == {""}

    tick()
    team.sync(sweep=True)
    assert ([team.our_comments(bug) for bug in bugs], len(mailbox.mails)) == (comments, sent)
    digest.run()
    queued = [re.sub(r"-w\d+", "", each.unique_key) for each in messages("mail") if each.is_open]
    assert len(queued) == len(set(queued)) > 0


def test_our_comments_are_still_known_redacted_and_undone(team):
    team.approve(bug := team.analyzed_bug(), priority="p3")
    team.wait(minutes=1)
    team.sync()
    finished("mail")
    team.wait(days=31)
    delivery.run_retention()
    assert all(write.is_pruned for write in team.writes(bug))

    analysis = next(c for c in team.site.comments(bug) if "Cache the style." in c["text"])
    team.site.set_private(bug, analysis["id"])
    team.sync()
    case = team.case(bug)
    assert case.analysis.text == ""
    assert sum(comment.is_ours for comment in case.bug.comments) == 2

    undo(bug, require_member(TESS), Source.WEB)
    team.wait(minutes=1)
    team.sync()
    assert team.shown(bug)[0] == "[qf:analyzed]"


def test_only_old_finished_messages_go_and_no_id_is_given_out_twice(team):
    finished("chat")
    last_post = finished("chat", MessageState.SET_ASIDE, "No such room.")
    finished("forge", kind="status")
    reply = finished("forge", kind="reply", body="A long table.")
    with transaction():
        waiting = store.enqueue("mail", "key", {}, held=True)
    finished("mail")
    newest = finished("mail")
    team.wait(days=29)
    delivery.run_retention()
    assert len(messages("mail")) == 3

    team.wait(days=2)
    delivery.run_retention()
    assert [each.id for each in messages("mail")] == [waiting.id, newest]
    assert [each.id for each in messages("chat")] == [last_post]
    assert last_post_error() == "No such room."
    assert [(each.id, each.intent["body"]) for each in messages("forge")] == [(reply, "")]
    assert finished("mail") > newest
