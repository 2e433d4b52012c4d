"""Queries on the progress of approved bugs: open, stalled, fixed or otherwise resolved."""

from collections.abc import Callable, Collection
from dataclasses import dataclass
from datetime import datetime, timedelta
from enum import StrEnum
from functools import cache

import sqlalchemy as sa

from triage.cases.enums import State
from triage.cases.models import Case
from triage.cases.ownership import is_unowned
from triage.cases.queries import CaseList, select_bug_ids
from triage.cases.settings import FollowUpSettings
from triage.core import clock
from triage.core.db import db
from triage.core.db.queries import CappedCount, count_up_to
from triage.core.settings import current_settings
from triage.trackers.bugzilla.catalog import default_assignees
from triage.trackers.bugzilla.models import MirroredBug
from triage.trackers.bugzilla.settings import BugzillaSettings
from triage.trackers.bugzilla.values import Component


class Fate(StrEnum):
    OPEN = "open"  # And not stalled.
    STALLED = "stalled"
    FIXED = "fixed"
    RESOLVED = "resolved"  # In any other way.

    @property
    def state(self) -> State:
        return State.APPROVED if self in (Fate.OPEN, Fate.STALLED) else State.CLOSED


@dataclass(frozen=True)
class BugProgress:
    fate: Fate
    owner: str | None


def is_fixed() -> sa.ColumnElement[bool]:
    return (Case.state == State.CLOSED) & (Case.resolution == "FIXED")


def has_stalled(now: datetime) -> sa.ColumnElement[bool]:
    """Match approved bugs that no person has changed for `follow_up.stalled_days`."""
    cutoff = now - timedelta(days=current_settings(FollowUpSettings).stalled_days)
    is_quiet = Case.progressed_at.is_(None) | (Case.progressed_at < cutoff)
    return (Case.state == State.APPROVED) & (Case.state_since < cutoff) & is_quiet


def list_approved_bugs(fate: Fate | None = None) -> CaseList:
    """List approved bugs: open ones first (least recently changed on top), then resolved ones."""
    is_closed = Case.state == State.CLOSED
    by_inactivity = Case.progressed_at.nulls_first(), Case.bug_id
    conditions = [_was_approved(), Case.bug.has(), *([_fate() == fate.value] if fate else [])]
    orders = {
        State.APPROVED: by_inactivity,
        State.CLOSED: (Case.state_since.desc(), *by_inactivity),
    }
    parts = [
        select_bug_ids(Case.state == state, *conditions, order=order)
        for state, order in orders.items()
        if fate is None or state is fate.state
    ]
    latest_resolved = sa.case((is_closed, Case.state_since)).desc()
    return CaseList(parts, (is_closed, latest_resolved, *by_inactivity))


def fate_counts() -> dict[Fate, CappedCount]:
    """Count approved bugs by fate. Counts of resolved bugs only grow, so they are capped."""

    def count(fate: Fate) -> CappedCount:
        conditions = Case.state == fate.state, _was_approved(), _fate() == fate.value
        if fate.state is State.CLOSED:
            return count_up_to(sa.select(Case.bug_id).where(*conditions))
        return CappedCount(db.session.scalars(sa.select(sa.func.count()).where(*conditions)).one())

    return {fate: count(fate) for fate in Fate}


def progress_by_bug(cases: Collection[Case]) -> dict[int, BugProgress]:
    """Return fate and owner by bug id, for cases that are approved or were when resolved."""
    ids = [case.bug_id for case in cases]
    query = sa.select(Case.bug_id, _fate()).where(Case.bug_id.in_(ids), _was_approved())
    fates = db.session.execute(query).all()
    owners = owners_of(cases) if fates else {}
    return {bug_id: BugProgress(Fate(fate), owners[bug_id]) for bug_id, fate in fates}


def owners_of(cases: Collection[Case]) -> dict[int, str | None]:
    """Return each bug's owner. A profiler whom we set as assignee does not count as one."""
    owner_of = _owner_lookup()
    return {
        case.bug_id: owner_of(case.bug.snapshot.assigned_to, case.held_assignee, case.bug.location)
        if case.bug
        else None
        for case in cases
    }


def unowned_bugs(*conditions: sa.ColumnElement[bool]) -> list[int]:
    """Return the ids of matching bugs that have no owner, without loading whole cases."""
    assignee, owner_of = MirroredBug.fields["assigned_to"].as_string(), _owner_lookup()
    query = sa.select(
        Case.bug_id, assignee, Case.held_assignee, MirroredBug.product, MirroredBug.component
    )
    rows = db.session.execute(query.join(Case.bug).where(*conditions))
    return [
        bug_id
        for bug_id, login, held, product, component in rows
        if owner_of(login, held, Component(product, component)) is None
    ]


def _owner_lookup() -> Callable[[str, str | None, Component], str | None]:
    defaults, nobody = cache(default_assignees), current_settings(BugzillaSettings).nobody

    def owner_of(login: str, held: str | None, location: Component) -> str | None:
        is_nobody = login == held or is_unowned(login, defaults().get(location), nobody)
        return None if is_nobody else login

    return owner_of


def _was_approved() -> sa.ColumnElement[bool]:
    is_resolved = (Case.state == State.CLOSED) & (Case.resolution != "")
    return ((Case.state == State.APPROVED) | is_resolved) & Case.priority.is_not(None)


def _fate() -> sa.ColumnElement[str]:
    return sa.case(
        (is_fixed(), Fate.FIXED.value),
        (Case.state == State.CLOSED, Fate.RESOLVED.value),
        (has_stalled(clock.now()), Fate.STALLED.value),
        else_=Fate.OPEN.value,
    )
