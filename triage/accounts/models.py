import secrets
from datetime import datetime
from enum import StrEnum

import sqlalchemy as sa
from flask_login import UserMixin
from sqlalchemy.orm import Mapped, mapped_column, relationship

from triage.db import Base


class Role(StrEnum):
    PROFILER = "profiler"
    TRIAGER = "triager"
    ADMIN = "admin"


def new_session_key() -> str:
    return secrets.token_urlsafe(24)


class Member(UserMixin, Base):
    """Deactivated when they leave, never deleted: the history names them."""

    __tablename__ = "member"

    id: Mapped[int] = mapped_column(primary_key=True)
    name: Mapped[str]
    email: Mapped[str] = mapped_column(unique=True)
    # Their Bugzilla account, in lower case like `email`.
    login: Mapped[str] = mapped_column(index=True)
    roles: Mapped[list[str]]
    active: Mapped[bool] = mapped_column(default=True)
    # Why Bugzilla cannot give them bugs; empty if it can, None until we have asked.
    login_problem: Mapped[str | None]
    # Whom a newcomer turns to.
    mentor_id: Mapped[int | None] = mapped_column(sa.ForeignKey("member.id"))
    password_hash: Mapped[str | None]
    # Each cookie holds it, beside its own session's key. A new one signs them out everywhere.
    session_key: Mapped[str] = mapped_column(unique=True, default=new_session_key)
    # The last time, or a later one from which `lapsing.py` counts, such as the upgrade's.
    signed_in_at: Mapped[datetime | None]

    mentor: Mapped["Member | None"] = relationship(remote_side="Member.id")

    def has_role(self, role: Role | str) -> bool:
        return self.active and role in self.roles

    @property
    def is_active(self) -> bool:
        return self.active

    def get_id(self) -> str:
        return self.session_key


class BrowserSession(Base):
    """One browser's sign-in. Signing out deletes it, which ends every copy of the cookie."""

    __tablename__ = "browser_session"

    key_hash: Mapped[str] = mapped_column(primary_key=True)
    member_id: Mapped[int] = mapped_column(sa.ForeignKey("member.id"), index=True)
    signed_in_at: Mapped[datetime]
    used_at: Mapped[datetime]

    member: Mapped[Member] = relationship()


class Invitation(Base):
    __tablename__ = "invitation"

    token_hash: Mapped[str] = mapped_column(primary_key=True)
    member_id: Mapped[int] = mapped_column(sa.ForeignKey("member.id"), index=True)
    expires_at: Mapped[datetime]
    # On the server, by a command. With single sign-on, a mailed link does not work.
    is_printed: Mapped[bool] = mapped_column(default=False, server_default=sa.false())

    member: Mapped[Member] = relationship()


class SignInAttempt(Base):
    __tablename__ = "sign_in_attempt"

    id: Mapped[int] = mapped_column(primary_key=True)
    # Hashed, because people do type their password into the address field.
    address_hash: Mapped[str] = mapped_column(index=True)
    attempted_at: Mapped[datetime] = mapped_column(index=True)


class ApiToken(Base):
    """Deleted when it is revoked."""

    __tablename__ = "api_token"
    # SQLite would reuse a number, and an old page's button would then revoke a new token.
    __table_args__ = ({"sqlite_autoincrement": True},)

    id: Mapped[int] = mapped_column(primary_key=True)
    member_id: Mapped[int] = mapped_column(sa.ForeignKey("member.id"), index=True)
    name: Mapped[str]
    token_hash: Mapped[str] = mapped_column(unique=True)
    created_at: Mapped[datetime]
    last_used_at: Mapped[datetime | None]
    # Set once the owner has been warned; see `lapsing.py`.
    lapses_at: Mapped[datetime | None]

    member: Mapped[Member] = relationship(lazy="joined", innerjoin=True)


class CalendarFeed(Base):
    __tablename__ = "calendar_feed"

    member_id: Mapped[int] = mapped_column(sa.ForeignKey("member.id"), primary_key=True)
    # Half of the address; the other half is its signature, which is not stored.
    key: Mapped[str] = mapped_column(unique=True)
    created_at: Mapped[datetime | None]
    lapses_at: Mapped[datetime | None]

    member: Mapped[Member] = relationship(lazy="joined", innerjoin=True)
