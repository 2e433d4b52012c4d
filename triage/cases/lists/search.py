"""Filters, searches and sorts the cases, in the database."""

from collections import Counter
from collections.abc import Collection
from enum import StrEnum
from typing import Literal

import sqlalchemy as sa
from pydantic import Field

from triage.cases.analysis.models import Analysis
from triage.cases.enums import IN_PROGRESS, State
from triage.cases.lists.filters import Condition, Filter, FilterText, in_component, matches_search
from triage.cases.models import Case
from triage.cases.queries import (
    WORK_ORDER,
    CaseList,
    Order,
    order_by_state,
    rank_of,
    select_bug_ids,
    select_detailed,
    state_counts,
)
from triage.cases.writes import CHANNEL
from triage.core import clock
from triage.core.db import db
from triage.core.db.queries import CappedCount, count_up_to
from triage.core.outbox.models import OPEN_STATES, Message
from triage.people.accounts.models import Member, Role
from triage.trackers.bugzilla.models import MirroredBug


class Sort(StrEnum):
    WORK = "work"
    DUE = "due"
    PRIORITY = "priority"
    CHANGED = "changed"
    NEWEST = "newest"
    OLDEST = "oldest"
    NUMBER = "number"


class CaseFilter(Filter):
    state: State | Literal["all"] | None = Field(None, description="By default, those in progress.")
    profiler: FilterText = Field("", description="A member's email.")
    urgent: bool = False
    overdue: bool = False
    sort: Sort = Sort.WORK

    @property
    def states(self) -> Collection[State]:
        if self.state is None:
            return IN_PROGRESS
        return [self.state] if isinstance(self.state, State) else list(State)


_SUGGESTED = sa.select(Analysis.priority).where(Analysis.id == Case.analysis_id).scalar_subquery()
# The decided priority, or else the one that awaits a decision.
_PRIORITY = sa.func.coalesce(Case.priority, Case.unconfirmed_priority, _SUGGESTED)

# Each ends with the bug id, for stable pages. The databases differ in where they sort nulls.
_ORDERS: dict[Sort, Order] = {
    Sort.DUE: (Case.due_on.nulls_last(), *WORK_ORDER),
    Sort.CHANGED: (Case.state_since.desc(), Case.bug_id.desc()),
    Sort.NEWEST: (Case.tagged_at.desc(), Case.bug_id.desc()),
    Sort.OLDEST: (Case.tagged_at, Case.bug_id),
    Sort.NUMBER: (Case.bug_id,),
}


def select_matching(wanted: CaseFilter) -> sa.Select[Case]:
    query = select_detailed(Case.state.in_(wanted.states), *_conditions(wanted, with_hidden=False))
    return query.order_by(*_order(wanted.sort, wanted.states))


def list_matching(wanted: CaseFilter, *, with_hidden: bool = False) -> CaseList:
    """List matching cases. `with_hidden` adds restricted bugs, unless that would leak data."""
    conditions = _conditions(wanted, with_hidden)
    # An index is ordered within one state. A narrowed filter's matches are sorted together.
    groups = [wanted.states] if wanted.has_conditions else [[state] for state in wanted.states]
    parts = [
        select_bug_ids(Case.state.in_(states), *conditions, order=_order(wanted.sort, states))
        for states in groups
    ]
    return CaseList(parts, _order(wanted.sort, wanted.states))


def count_by_state(wanted: CaseFilter, *, with_hidden: bool = False) -> dict[State, CappedCount]:
    """Count the matches in each state. Without a filter, the count of closed cases is capped."""
    conditions = _conditions(wanted, with_hidden)
    if wanted.has_conditions:
        query = sa.select(Case.state, sa.func.count()).where(*conditions).group_by(Case.state)
        found = Counter(dict(db.session.execute(query).all()))
        return {state: CappedCount(found[state]) for state in State}
    found = state_counts(*(s for s in State if s is not State.CLOSED), with_hidden=with_hidden)
    closed = count_up_to(sa.select(Case.bug_id).where(Case.state == State.CLOSED, *conditions))
    return {state: CappedCount(found[state]) for state in State} | {State.CLOSED: closed}


def known_profilers() -> list[Member]:
    """Return the current profilers, and former ones who are still named on a case."""
    has_case = sa.exists().where(Case.profiler_id == Member.id)
    rows = db.session.execute(sa.select(Member, has_case))
    members = [member for member, has in rows if has or member.has_role(Role.PROFILER)]
    return sorted(members, key=lambda member: member.name.casefold())


def _order(sort: Sort, states: Collection[State]) -> Order:
    if sort is Sort.PRIORITY:
        return rank_of(_PRIORITY).nulls_last(), *WORK_ORDER
    return order_by_state(states, WORK_ORDER) if sort is Sort.WORK else _ORDERS[sort]


def _conditions(wanted: CaseFilter, with_hidden: bool) -> list[Condition]:
    would_leak = wanted.has_conditions or wanted.sort is Sort.PRIORITY
    conditions = [] if with_hidden and not would_leak else [Case.bug.has()]
    if wanted.q:
        conditions.append(
            Case.bug.has(matches_search(wanted.q, MirroredBug.id, MirroredBug.summary))
        )
    if wanted.component:
        conditions.append(_is_located_in(wanted.component))
    if wanted.profiler:
        member = sa.select(Member.id).where(Member.email == wanted.profiler.lower())
        conditions.append(Case.profiler_id == member.scalar_subquery())
    if wanted.priority:
        conditions.append(_PRIORITY.in_([wanted.priority]))
    if wanted.urgent:
        conditions.append(Case.is_urgent.is_(True))
    if wanted.overdue:
        conditions.append(Case.due_on < clock.today())
    return conditions


def _is_located_in(pattern: str) -> Condition:
    """Match the component as `Case.location` does: an undelivered analysis has moved the bug."""
    writes = sa.select(Message.id).where(Message.channel == CHANNEL, Message.state.in_(OPEN_STATES))
    moving = (
        sa.select(Analysis.bug_id)
        .join(Case, (Case.bug_id == Analysis.bug_id) & (Case.analysis_id == Analysis.id))
        .where(Analysis.message_id.in_(writes))
    )
    moving_there = moving.where(in_component(pattern, Analysis.product, Analysis.component))
    staying_there = sa.select(MirroredBug.id).where(
        in_component(pattern, MirroredBug.product, MirroredBug.component),
        MirroredBug.id.not_in(moving),
    )
    return Case.bug_id.in_(sa.union_all(moving_there, staying_there))
