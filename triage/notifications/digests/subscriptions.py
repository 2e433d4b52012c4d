"""Digest subscriptions: members' preferences, outside subscribers and unsubscribe links."""

import hashlib
from datetime import datetime
from functools import cache
from zoneinfo import available_timezones

import sqlalchemy as sa
from itsdangerous import Signer

from triage.core import clock
from triage.core.db import db, transaction
from triage.core.settings import AppSettings, current_settings
from triage.lib.errors import InputError, collect_errors
from triage.lib.text import normalize_email
from triage.notifications.digests.models import DigestEdition, Subscription
from triage.people.accounts.members import active_members, require_role
from triage.people.accounts.models import Member, Role

MAX_SUBSCRIBERS = 200
_MAX_ID_DIGITS = 9
_UNSUBSCRIBED = "has unsubscribed. Only the link in one of its summaries can undo that."


def subscription_of(member: Member) -> Subscription:
    """Return the member's subscription, or an unsaved one with the team's defaults."""
    stored = db.session.scalar(sa.select(Subscription).where(Subscription.member_id == member.id))
    return stored or _with_defaults(member, clock.now())


def active_subscriptions() -> list[Subscription]:
    """Return the active subscriptions. Those of new members are unsaved, and have no id."""
    stored = db.session.scalars(sa.select(Subscription).order_by(Subscription.id))
    return [each for each in stored if each.is_wanted] + _new_member_subscriptions(clock.now())


def subscribe_new_members(since: datetime) -> None:
    with transaction():
        db.session.add_all(_new_member_subscriptions(since))


@cache
def time_zones() -> list[str]:
    return sorted(available_timezones() - {"Factory", "localtime"})


def set_preferences(
    member: Member, *, is_on: bool, weekday: int | None, hour: int | None, zone: str | None
) -> None:
    """Save the member's preferences. None means the team's default."""
    with collect_errors() as checking:
        for field, value, choices, advice in (
            ("weekday", weekday, range(7), "Choose a day of the week."),
            ("hour", hour, range(24), "Choose an hour from 0 to 23."),
            ("zone", zone, time_zones(), "Choose a time zone, such as Europe/Berlin."),
        ):
            with checking():
                if value is not None and value not in choices:
                    raise InputError(advice, field=field)
    with transaction():
        db.session.add(subscription := subscription_of(member))
        subscription.weekday, subscription.hour, subscription.zone = weekday, hour, zone
        set_subscribed(subscription, is_on=is_on)


def set_subscribed(subscription: Subscription, *, is_on: bool) -> None:
    with transaction():
        if is_on and not subscription.is_on:
            subscription.since = clock.now()
        subscription.is_on = is_on


def subscribers() -> list[Subscription]:
    """Return the outside subscribers to the team summary, including those who unsubscribed."""
    query = sa.select(Subscription).where(Subscription.member_id.is_(None))
    return list(db.session.scalars(query.order_by(Subscription.outside_address)))


def add_subscriber(admin: Member, typed_email: str) -> Subscription:
    try:
        email = normalize_email(typed_email)
    except ValueError:
        advice = "Enter one email address, such as perf-team@example.org."
        raise InputError(advice, field="address") from None
    with transaction():
        require_role(admin, Role.ADMIN, "add a subscriber")
        is_on = {each.email: each.is_on for each in subscribers()}
        if is_on.get(email):
            raise InputError(f"{email} gets the summary already.", field="address")
        if email in is_on:
            raise InputError(f"{email} {_UNSUBSCRIBED}", field="address")
        if sum(is_on.values()) >= MAX_SUBSCRIBERS:
            advice = f"{MAX_SUBSCRIBERS} subscribers is the limit; use a mailing list for more."
            raise InputError(advice, field="address")
        subscription = Subscription(outside_address=email, is_on=True, since=clock.now())
        db.session.add(subscription)
    return subscription


def remove_subscriber(admin: Member, subscription_id: int) -> str:
    """Remove a subscriber and return their email. An opt-out is kept, so it stays in force."""
    with transaction():
        require_role(admin, Role.ADMIN, "remove a subscriber")
        subscription = next((each for each in subscribers() if each.id == subscription_id), None)
        if subscription is None:
            raise InputError("There is no such subscriber; it may be removed already.")
        if not subscription.is_on:
            raise InputError(f"{subscription.email} {_UNSUBSCRIBED}")
        db.session.execute(
            sa.delete(DigestEdition).where(DigestEdition.subscription_id == subscription.id)
        )
        db.session.delete(subscription)
        return subscription.email


def unsubscribe_link(subscription: Subscription) -> str:
    token = _signer(subscription).sign(str(subscription.id)).decode()
    return current_settings(AppSettings).link(f"/unsubscribe/{token}")


def subscription_for_token(token: str) -> Subscription | None:
    number = token.partition(".")[0]
    if not (token.isascii() and number.isdecimal() and len(number) <= _MAX_ID_DIGITS):
        return None
    subscription = db.session.get(Subscription, int(number))
    return subscription if subscription and _signer(subscription).validate(token) else None


def _new_member_subscriptions(since: datetime) -> list[Subscription]:
    known = set(db.session.scalars(sa.select(Subscription.member_id)))
    return [_with_defaults(member, since) for member in active_members() if member.id not in known]


def _with_defaults(member: Member, since: datetime) -> Subscription:
    return Subscription(member_id=member.id, member=member, is_on=True, since=since)


def _signer(subscription: Subscription) -> Signer:
    """Return a signer salted with the email, so links sent to a former email stop working."""
    secret_key = current_settings(AppSettings).secret_key.get_secret_value()
    salt = f"unsubscribe {subscription.email}"
    return Signer(secret_key, salt=salt, digest_method=hashlib.sha256)
