"""Checks a roster's components and logins against Bugzilla."""

from collections.abc import Sequence

import sqlalchemy as sa

from triage.core.db import db
from triage.people.accounts.members import login_problem
from triage.people.accounts.models import Member
from triage.people.pool.patterns import ComponentIndex
from triage.people.pool.roster.roster_file import RosterEntry
from triage.trackers.bugzilla.catalog import components_of
from triage.trackers.bugzilla.client import configured_tracker
from triage.trackers.bugzilla.errors import TrackerError


def roster_warnings(entries: Sequence[RosterEntry], unrepresented: Sequence[str] = ()) -> list[str]:
    """Return warnings for components and logins unknown to Bugzilla. They block no import."""
    known_logins = dict(
        db.session.execute(sa.select(Member.email, Member.login).where(Member.active)).all()
    )
    logins = [entry.login or known_logins.get(entry.email) or entry.email for entry in entries]
    try:
        with configured_tracker() as tracker:
            catalog = ComponentIndex(components_of(tracker.catalog()))
            accounts = tracker.accounts(logins)
    except TrackerError as error:
        return [f"Components and logins were not checked. {error}"]
    patterns = {pattern for entry in entries for pattern in entry.components or ()}
    patterns.update(unrepresented)
    unknown = {p for p in patterns if not catalog.matching(p)}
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
