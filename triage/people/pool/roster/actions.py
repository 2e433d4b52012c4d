"""Updates the members and their terms to match a roster."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import sqlalchemy as sa

from triage.core import clock
from triage.core.db import db, transaction
from triage.core.settings import current_settings
from triage.lib.errors import InputError
from triage.lib.text import join_words
from triage.people.accounts.members import deactivate, login_problem
from triage.people.accounts.models import Member, Role
from triage.people.pool.models import Absence, Iteration, Term
from triage.people.pool.patterns import matches
from triage.people.pool.roster.roster_file import RosterEntry
from triage.people.pool.settings import PoolSettings
from triage.people.pool.terms import (
    current_iteration,
    end_term,
    open_terms,
    start_iteration,
    start_term,
)
from triage.trackers.bugzilla.catalog import components_of
from triage.trackers.bugzilla.client import configured_tracker
from triage.trackers.bugzilla.errors import TrackerError


@dataclass(frozen=True)
class RosterChange:
    kind: Literal["added", "changed", "removed"]
    name: str
    email: str
    details: str = ""


def current_roster() -> list[RosterEntry]:
    return [_entry_of(term.member, term) for term in open_terms()]


def import_roster(entries: Sequence[RosterEntry], *, replace: bool = False) -> list[RosterChange]:
    """Add or update members by email, atomically. With `replace`, deactivate everyone else."""
    with transaction():
        iteration = current_iteration() or start_iteration()
        members = {member.email: member for member in db.session.scalars(sa.select(Member))}
        unlisted = {term.member.email: term for term in open_terms()}
        changes = [
            _apply(entry, members.get(entry.email), unlisted.pop(entry.email, None), iteration)
            for entry in entries
        ]
        if replace:
            changes += map(remove_from_roster, unlisted.values())
        _require_unique_logins()
    return [change for change in changes if change]


def remove_from_roster(term: Term) -> RosterChange:
    """Deactivate the term's member. Needs a transaction. The next sync unassigns their bugs."""
    member = term.member
    end_term(term)
    deactivate(member)
    is_covered = (Absence.stand_in_id == member.id, Absence.last_day >= clock.today())
    db.session.execute(sa.update(Absence).where(*is_covered).values(stand_in_id=None))
    db.session.execute(sa.update(Member).filter_by(mentor_id=member.id).values(mentor_id=None))
    return RosterChange("removed", member.name, member.email)


def roster_warnings(entries: Sequence[RosterEntry], unrepresented: Sequence[str] = ()) -> list[str]:
    """Return warnings for components and logins unknown to Bugzilla. They block no import."""
    known_logins = {entry.email: entry.login for entry in current_roster()}
    logins = [entry.login or known_logins.get(entry.email) or entry.email for entry in entries]
    try:
        with configured_tracker() as tracker:
            catalog = components_of(tracker.catalog())
            accounts = tracker.accounts(logins)
    except TrackerError as error:
        return [f"Components and logins were not checked. {error}"]
    patterns = {pattern for entry in entries for pattern in entry.components or ()}
    patterns.update(unrepresented)
    unknown = {p for p in patterns if not any(matches(p, component) for component in catalog)}
    warnings = [f"No component in Bugzilla matches {p}." for p in unrepresented if p in unknown]
    for entry, login in zip(entries, logins, strict=True):
        place = f"Row {entry.row}" if entry.row else entry.name
        if problem := login_problem(login, accounts.get(login)):
            warnings.append(f"{place}: {problem}, so {entry.name} can be given no bugs.")
        warnings += [
            f"{place}: no component in Bugzilla matches {pattern}."
            for pattern in entry.components or ()
            if pattern in unknown
        ]
    return warnings


def _entry_of(member: Member, term: Term) -> RosterEntry:
    roles = tuple(map(Role, member.roles))
    return RosterEntry(
        member.name, member.email, tuple(term.components), roles, term.capacity, member.login
    )


def _apply(
    entry: RosterEntry, member: Member | None, term: Term | None, iteration: Iteration
) -> RosterChange | None:
    before = _entry_of(term.member, term) if term else None
    member = member or Member(email=entry.email, login=entry.email, roles=[Role.PROFILER.value])
    member.name, member.active = entry.name, True
    if entry.roles:
        member.roles = [role.value for role in entry.roles]
    if entry.login and entry.login != member.login:
        member.login, member.login_problem = entry.login, None
    db.session.add(member)

    kept = (term.components, term.capacity) if term else ([], None)
    components = kept[0] if entry.components is None else list(entry.components)
    capacity = kept[1] if entry.capacity is None else entry.capacity
    if capacity is None:
        capacity = current_settings(PoolSettings).default_capacity
    if term is None or (components, capacity) != kept:
        if term:
            end_term(term)
        term = start_term(member, iteration, components, capacity)

    after = _entry_of(member, term)
    if after == before:
        return None
    kind: Literal["added", "changed"] = "changed" if before else "added"
    return RosterChange(kind, member.name, member.email, _describe(before, after))


def _describe(before: RosterEntry | None, after: RosterEntry) -> str:
    new = _display_values(after)
    if before is None:
        obvious = (after.name, after.email, "none")
        return ", ".join(f"{key} {value}" for key, value in new.items() if value not in obvious)
    old = _display_values(before)
    return ", ".join(f"{key} {old[key]} → {new[key]}" for key in new if old[key] != new[key])


def _display_values(entry: RosterEntry) -> dict[str, str]:
    return {
        "name": entry.name,
        "role": "; ".join(entry.roles or ()),
        "components": "; ".join(entry.components or ()) or "none",
        "capacity": str(entry.capacity),
        "login": entry.login or "",
    }


def _require_unique_logins() -> None:
    holders = defaultdict(list)
    query = sa.select(Member.login, Member.email).where(Member.active).order_by(Member.id)
    for login, email in db.session.execute(query):
        holders[login].append(email)
    for login, emails in holders.items():
        if len(emails) > 1:
            raise InputError(f"{join_words(emails)} cannot share the Bugzilla login {login}.")
