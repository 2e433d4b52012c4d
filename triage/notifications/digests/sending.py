"""Queues digests: at most one per recipient and week, however many processes run."""

from datetime import date

import sqlalchemy as sa

from triage.core import clock
from triage.core.db import db, transaction
from triage.core.mail.emails import EmailContent, Recipient
from triage.core.outbox import store
from triage.core.outbox.models import MAIL_CHANNEL, OPEN_STATES, SUPERSEDED, Message, MessageState
from triage.notifications.digests.models import DigestEdition, Subscription
from triage.notifications.digests.period import AuditPosition, audit_position_at
from triage.notifications.digests.rendering import digest_for, render_digest
from triage.notifications.digests.subscriptions import (
    active_subscriptions,
    subscribe_new_members,
    unsubscribe_link,
)
from triage.people.accounts.emails import MailIntent
from triage.people.accounts.models import Member
from triage.people.pool.absences import away_today


def queue_due_digests() -> None:
    """Queue the digests whose recipient's day and hour have come."""
    for subscription in [each for each in present_subscriptions() if each.id and _due_week(each)]:
        # Render before taking the write lock.
        has_content = render_digest(subscription) is not None
        with transaction():
            if week := _due_week(subscription):
                subscription.last_week = week
                if has_content and not store.find(key := _key(subscription, week)):
                    queue_digest(subscription, key)


def queue_unsent_digests() -> set[str]:
    """Queue this week's unsent digests, ignoring schedules. Return their unique keys."""
    subscribe_new_members(since=clock.now())
    keys = set()
    for subscription, _ in _render_unsent():
        with transaction():
            week = _this_week(subscription)
            if not _was_sent(key := _key(subscription, week)):
                subscription.last_week = max(week, subscription.last_week or week)
                keys.add(queue_digest(subscription, key))
    return keys


def preview_unsent_digests() -> list[tuple[Recipient, EmailContent]]:
    """Return what `queue_unsent_digests` would send, without storing anything."""
    return [(_recipient(subscription), content) for subscription, content in _render_unsent()]


def queue_digest(subscription: Subscription, key: str | None = None) -> str:
    """Queue a digest, or retry the one with this key, and return its unique key."""
    with transaction():
        message = store.find(key) if key else None
        _supersede_unsent(subscription, keep=message)
        if message is None:
            intent = MailIntent(kind="digest", member_id=subscription.member_id).model_dump()
            message = store.enqueue(MAIL_CHANNEL, subscription.address, intent, unique_key=key)
            db.session.flush()
        # An open message may have arrived, so it keeps its period, as it keeps its Message-ID.
        earlier = db.session.get(DigestEdition, message.id)
        if earlier is None or not message.is_open:
            end = audit_position_at(clock.now())
            edition = DigestEdition(message_id=message.id, subscription_id=subscription.id)
            edition.last_event_id, edition.closed_at = end.event_id, end.time
            db.session.merge(edition)
        store.make_due(message)
        return message.unique_key


def render_queued_digest(
    message: Message, member: Member | None
) -> tuple[Recipient, EmailContent] | None:
    """Render a digest at send time. Return None if it is no longer wanted, or is empty."""
    edition = db.session.get(DigestEdition, message.id)
    if edition is None:  # The subscriber was removed, or the message predates that table.
        content = digest_for(member) if member else None
        return (Recipient(member.email, member.name), content) if member and content else None
    subscription = edition.subscription
    if not subscription.is_wanted:
        return None
    end = AuditPosition(edition.last_event_id, edition.closed_at)
    content = render_digest(subscription, end=end, unsubscribe_link=unsubscribe_link(subscription))
    return (_recipient(subscription), content) if content else None


def present_subscriptions() -> list[Subscription]:
    """Return the active subscriptions. An absent member gets a digest on their return."""
    away = away_today()
    return [each for each in active_subscriptions() if each.member_id not in away]


def _render_unsent() -> list[tuple[Subscription, EmailContent]]:
    unsent = [s for s in present_subscriptions() if not _was_sent(_key(s, _this_week(s)))]
    return [(each, content) for each in unsent if (content := render_digest(each))]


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


def _supersede_unsent(subscription: Subscription, *, keep: Message | None) -> None:
    """Supersede unsent digests, so that after an outage one digest covers all the weeks."""
    unsent = (
        sa.select(Message)
        .join(DigestEdition)
        .where(DigestEdition.subscription_id == subscription.id, Message.state.in_(OPEN_STATES))
    )
    for message in db.session.scalars(unsent).all():
        if message is not keep:
            store.finish(message, MessageState.SET_ASIDE, SUPERSEDED)
