"""An admin's actions on one member. Changes are applied as a roster import of one row."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass

import sqlalchemy as sa

from triage.core.db import db, transaction
from triage.lib.errors import InputError, all_errors
from triage.people.accounts.members import (
    active_members,
    member_by_email,
    require_member,
    require_role,
)
from triage.people.accounts.models import Member, Role
from triage.people.pool.models import Candidacy, Term
from triage.people.pool.roster import cells
from triage.people.pool.roster.actions import import_roster, remove_from_roster
from triage.people.pool.roster.roster_file import Entry


@dataclass(frozen=True)
class Details:
    """The text of the member form. `mentor` is an email, or empty."""

    name: str = ""
    email: str = ""
    login: str = ""
    roles: Sequence[str] = ()
    components: str = ""
    candidacies: str = ""
    capacity: str = ""
    mentor: str = ""


@contextmanager
def as_admin(admin: Member) -> Iterator[None]:
    """Open a transaction for an admin's change, which must leave at least one admin."""
    with transaction():
        require_role(admin, Role.ADMIN, "change the roster")
        yield
        if not any(member.has_role(Role.ADMIN) for member in active_members()):
            raise InputError(
                "That would leave the pool without an admin; make someone else one first.",
                field="roles",
            )


def former_members() -> list[Member]:
    return list(db.session.scalars(sa.select(Member).where(~Member.active).order_by(Member.name)))


def last_term(member: Member) -> Term:
    query = sa.select(Term).where(Term.member_id == member.id).order_by(Term.id.desc()).limit(1)
    return db.session.scalars(query).one()


def candidacies_of(member: Member) -> list[str]:
    query = sa.select(Candidacy.pattern).where(Candidacy.member_id == member.id)
    return sorted(db.session.scalars(query))


def details_of(member: Member) -> Details:
    """Return the member's current values, to fill the edit form."""
    term = last_term(member)
    return Details(
        name=member.name,
        email=member.email,
        login="" if member.login == member.email else member.login,
        roles=member.roles,
        components="\n".join(term.components),
        candidacies="\n".join(candidacies_of(member)),
        capacity=str(term.capacity),
        mentor=member.mentor.email if member.mentor else "",
    )


def add_member(admin: Member, details: Details) -> Member:
    with as_admin(admin):
        entry, candidacies = _parse_details(details)
        if other := member_by_email(entry.email):
            hint = "" if other.active else "; reactivate them instead"
            raise InputError(f"{other.name} has this email already{hint}.", field="email")
        return _save(entry, candidacies, details.mentor)


def change_member(admin: Member, details: Details) -> Member:
    with as_admin(admin):
        require_member(details.email)
        return _save(*_parse_details(details), details.mentor)


def deactivate_member(admin: Member, member: Member) -> None:
    with as_admin(admin):
        if member.active:
            remove_from_roster(last_term(member))


def reactivate_member(admin: Member, member: Member) -> None:
    """Reactivate the member with the components and capacity of their last term."""
    with as_admin(admin):
        term = last_term(member)
        import_roster(
            [Entry(member.name, member.email, tuple(term.components), None, term.capacity)]
        )


def _save(entry: Entry, candidacies: Sequence[str], mentor: str) -> Member:
    import_roster([entry])
    member = require_member(entry.email)
    chosen = require_member(mentor, field="mentor") if mentor else None
    if chosen == member:
        raise InputError("Nobody can be their own mentor.", field="mentor")
    member.mentor = chosen
    db.session.execute(sa.delete(Candidacy).where(Candidacy.member_id == member.id))
    db.session.add_all(Candidacy(member_id=member.id, pattern=each) for each in candidacies)
    return member


def _parse_details(details: Details) -> tuple[Entry, tuple[str, ...]]:
    with all_errors() as checking:
        with checking(), cells.in_field("name"):
            name = cells.read_name(details.name)
        with checking(), cells.in_field("email"):
            email = cells.read_address(details.email)
        with checking(), cells.in_field("login"):
            login = cells.read_login(details.login.strip())
        with checking(), cells.in_field("roles"):
            if not details.roles:
                raise ValueError("choose at least one role")
            roles = cells.read_roles(";".join(details.roles))
        with checking(), cells.in_field("components"):
            components = cells.read_components(details.components)
        with checking(), cells.in_field("candidacies"):
            candidacies = cells.read_components(details.candidacies)
        with checking(), cells.in_field("capacity"):
            capacity = cells.read_capacity(details.capacity.strip())
    return Entry(name, email, components, roles, capacity, login or email), candidacies
