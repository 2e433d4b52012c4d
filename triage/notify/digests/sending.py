"""Puts digests in the outbox: at most one a reader and week, however many processes ask."""

from datetime import date

import sqlalchemy as sa

from triage import clock
from triage.accounts.models import Member
from triage.db import db, transaction
from triage.notify.digests.models import Edition, Subscription
from triage.notify.digests.news import Mark, mark_at
from triage.notify.digests.subscriptions import (
    subscribe_new_members,
    unsubscribe_link,
    wanted_subscriptions,
)
from triage.notify.digests.wording import digest_for, letter_for
from triage.notify.letters import CHANNEL, Letter, MailIntent, Recipient
from triage.outbox import store
from triage.outbox.models import OPEN_STATES, SUPERSEDED, Message, MessageState
from triage.pool.absences import away_today


def queue_due_digests() -> None:
    """Those whose reader's day and hour have come."""
    for subscription in [each for each in readers() if each.id and _due_week(each)]:
        has_content = letter_for(subscription) is not None  # Before other writers must wait.
        with transaction():
            if week := _due_week(subscription):
                subscription.last_week = week
                if has_content and not store.find(key := _key(subscription, week)):
                    queue_digest(subscription, key)


def queue_owed_digests() -> set[str]:
    """This week's, whatever the readers' days and hours. Return their unique keys."""
    subscribe_new_members(since=clock.now())
    keys = set()
    for subscription, _ in _owed():
        with transaction():
            week = _this_week(subscription)
            if not _was_sent(key := _key(subscription, week)):
                subscription.last_week = max(week, subscription.last_week or week)
                keys.add(queue_digest(subscription, key))
    return keys


def owed_digests() -> list[tuple[Recipient, Letter]]:
    """What `queue_owed_digests` would send. Nothing is stored."""
    return [(_recipient(subscription), letter) for subscription, letter in _owed()]


def queue_digest(subscription: Subscription, key: str | None = None) -> str:
    """Queue it, or try the one with this key again, and return its unique key."""
    with transaction():
        message = store.find(key) if key else None
        _drop_unsent(subscription, but=message)
        if message is None:
            intent = MailIntent(kind="digest", member_id=subscription.member_id).model_dump()
            message = store.enqueue(CHANNEL, subscription.address, intent, unique_key=key)
            db.session.flush()
        # One that is open may have arrived. It keeps its news, as it keeps its Message-ID.
        earlier = db.session.get(Edition, message.id)
        if earlier is None or not message.is_open:
            end = mark_at(clock.now())
            edition = Edition(
                message_id=message.id,
                subscription_id=subscription.id,
                last_event_id=end.event_id,
                closed_at=end.time,
            )
            db.session.merge(edition)
        store.make_due(message)
        return message.unique_key


def queued_digest(message: Message, member: Member | None) -> tuple[Recipient, Letter] | None:
    """Word a digest as it leaves. None if it is no longer wanted, or has nothing left to say."""
    edition = db.session.get(Edition, message.id)
    if edition is None:  # Its subscriber was removed, or it is older than that table.
        letter = digest_for(member) if member else None
        return (Recipient(member.email, member.name), letter) if member and letter else None
    subscription, end = edition.subscription, Mark(edition.last_event_id, edition.closed_at)
    if not subscription.is_wanted:
        return None
    letter = letter_for(subscription, end=end, unsubscribe_link=unsubscribe_link(subscription))
    return (_recipient(subscription), letter) if letter else None


def readers() -> list[Subscription]:
    """Whoever is away gets theirs on their return."""
    away = away_today()
    return [each for each in wanted_subscriptions() if each.member_id not in away]


def _owed() -> list[tuple[Subscription, Letter]]:
    unserved = [each for each in readers() if not _was_sent(_key(each, _this_week(each)))]
    return [(each, letter) for each in unserved if (letter := letter_for(each))]


def _due_week(subscription: Subscription) -> date | None:
    return subscription.schedule.due_week(
        clock.now(), since=subscription.since, last_week=subscription.last_week
    )


def _this_week(subscription: Subscription) -> date:
    return subscription.schedule.week_of(clock.now())


def _was_sent(key: str) -> bool:
    message = store.find(key)
    return message is not None and message.state is MessageState.SENT


def _key(subscription: Subscription, week: date) -> str:
    year, number, _ = week.isocalendar()
    return f"digest-{year}-w{number:02}-{subscription.member_id or f'summary-{subscription.id}'}"


def _recipient(subscription: Subscription) -> Recipient:
    return Recipient(subscription.address, subscription.member.name if subscription.member else "")


def _drop_unsent(subscription: Subscription, *, but: Message | None) -> None:
    """After a long outage one digest goes out, with the news of all those weeks."""
    unsent = (
        sa.select(Message)
        .join(Edition)
        .where(Edition.subscription_id == subscription.id, Message.state.in_(OPEN_STATES))
    )
    for message in db.session.scalars(unsent).all():
        if message is not but:
            store.finish(message, MessageState.SET_ASIDE, SUPERSEDED)
