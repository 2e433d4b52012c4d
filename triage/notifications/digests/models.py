"""Tables for digest subscriptions and queued digests."""

from datetime import date, datetime, time
from zoneinfo import ZoneInfo

import sqlalchemy as sa
from sqlalchemy.orm import Mapped, mapped_column, relationship

from triage.core.db import Base
from triage.core.outbox.models import Message
from triage.core.settings import AppSettings, current_settings
from triage.notifications.digests.schedule import Schedule
from triage.notifications.settings import DigestSettings
from triage.people.accounts.models import Member


class Subscription(Base):
    """A member's subscription to their digest, or an outside email's to the team summary."""

    __tablename__ = "digest_subscription"
    # SQLite would otherwise reuse an id, and with it the unique keys of an earlier subscriber.
    __table_args__ = ({"sqlite_autoincrement": True},)

    id: Mapped[int] = mapped_column(primary_key=True)
    member_id: Mapped[int | None] = mapped_column(sa.ForeignKey("member.id"), unique=True)
    outside_address: Mapped[str | None] = mapped_column(unique=True)
    is_on: Mapped[bool]
    # When it began, or was last turned on.
    since: Mapped[datetime]
    # None means the team's default.
    weekday: Mapped[int | None]
    hour: Mapped[int | None]
    zone: Mapped[str | None]
    # The latest week that was processed, even if its digest was empty.
    last_week: Mapped[date | None]

    member: Mapped[Member | None] = relationship(lazy="joined")

    @property
    def email(self) -> str:
        return self.member.email if self.member else self.outside_address or ""

    @property
    def is_wanted(self) -> bool:
        return self.is_on and (self.member is None or self.member.active)

    @property
    def schedule(self) -> Schedule:
        team = team_schedule()
        return Schedule(
            team.weekday if self.weekday is None else self.weekday,
            team.at if self.hour is None else time(self.hour),
            ZoneInfo(self.zone) if self.zone else team.zone,
        )


class DigestEdition(Base):
    """A queued digest and the end of its period. Once it is sent, the next period starts there."""

    __tablename__ = "digest_edition"

    message_id: Mapped[int] = mapped_column(sa.ForeignKey("outbox.id"), primary_key=True)
    subscription_id: Mapped[int] = mapped_column(
        sa.ForeignKey("digest_subscription.id"), index=True
    )
    last_event_id: Mapped[int]
    closed_at: Mapped[datetime]

    message: Mapped[Message] = relationship()
    subscription: Mapped[Subscription] = relationship()


def team_schedule() -> Schedule:
    digest = current_settings(DigestSettings)
    return Schedule(digest.weekday, digest.time, current_settings(AppSettings).timezone)
