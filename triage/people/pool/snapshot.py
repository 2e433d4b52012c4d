"""Reads the whole pool in two queries. Coverage, plans and warnings are derived from the result."""

import json
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import date
from functools import lru_cache
from operator import attrgetter
from typing import Any, NamedTuple

import sqlalchemy as sa
from sqlalchemy.orm import aliased

from triage.core import clock
from triage.core.db import db
from triage.core.db.queries import fetch
from triage.core.settings import current_settings
from triage.people.accounts.models import Member, Role
from triage.people.pool.models import Absence, Candidacy, Iteration, KeyComponent, Plan, Term
from triage.people.pool.patterns import ComponentIndex, normalize_pattern
from triage.people.pool.settings import PoolSettings
from triage.trackers.bugzilla.catalog import components_at
from triage.trackers.bugzilla.models import CatalogVersion


class PoolMember(NamedTuple):
    """A member with an open term."""

    id: int
    name: str
    email: str
    roles: tuple[str, ...]
    is_profiler: bool
    login_problem: str | None
    components: tuple[str, ...]
    capacity: int
    candidacies: tuple[str, ...]
    mentor_name: str | None
    # These two are set only while they are away.
    away_until: date | None
    stand_in_name: str | None

    @property
    def is_assignable(self) -> bool:
        return self.is_profiler and self.capacity > 0 and not self.login_problem


class FormerMember(NamedTuple):
    id: int
    name: str


@dataclass(frozen=True)
class Pool:
    iteration: Iteration | None
    plan: Plan | None
    # By id, and by name.
    members: tuple[PoolMember, ...]
    former_members: tuple[FormerMember, ...]
    # Configured, stored, or in a member's last term this iteration. Sorted.
    key_patterns: tuple[str, ...]
    stored_patterns: frozenset[str]
    catalog_version: str

    @property
    def profilers(self) -> list[PoolMember]:
        return [member for member in self.members if member.is_profiler]

    @property
    def catalog(self) -> ComponentIndex:
        return _index_at(self.catalog_version)


# A stored pattern is normalized, so it has no line break.
_SEPARATOR = "\n"
_CURRENT_ITERATION_ID = sa.select(sa.func.max(Iteration.id)).correlate(None).scalar_subquery()
_FACTS = (
    sa.select(
        CatalogVersion.token,
        sa.select(sa.func.aggregate_strings(KeyComponent.pattern, _SEPARATOR)).scalar_subquery(),
        Iteration,
        Plan,
    )
    .select_from(CatalogVersion)
    .outerjoin(Iteration, Iteration.id == _CURRENT_ITERATION_ID)
    .outerjoin(Plan, sa.true())
)


def _select_members() -> sa.Select[*tuple[Any, ...]]:
    """Select each member once for each of their terms in this iteration, or once without one."""
    mentor, stand_in, today = aliased(Member), aliased(Member), sa.bindparam("today", type_=sa.Date)
    candidacies = sa.select(sa.func.aggregate_strings(Candidacy.pattern, _SEPARATOR))
    is_current = Term.ended_at.is_(None) | (Term.iteration_id == _CURRENT_ITERATION_ID)
    is_today = (Absence.first_day <= today) & (Absence.last_day >= today)
    return (
        sa.select(
            Member.id,
            Member.name,
            Member.active,
            Term.id,
            Term.ended_at.is_(None),
            sa.cast(Term.components, sa.Text),
            Member.email,
            sa.cast(Member.roles, sa.Text),
            Member.login_problem,
            Term.capacity,
            candidacies.where(Candidacy.member_id == Member.id).scalar_subquery(),
            mentor.name,
            Absence.last_day,
            stand_in.name,
        )
        .select_from(Member)
        .outerjoin(Term, (Term.member_id == Member.id) & is_current)
        .outerjoin(mentor, mentor.id == Member.mentor_id)
        .outerjoin(Absence, (Absence.member_id == Member.id) & is_today)
        .outerjoin(stand_in, stand_in.id == Absence.stand_in_id)
        .order_by(Member.name, Member.id)
    )


_MEMBERS = _select_members()


def read_pool() -> Pool:
    version, stored, iteration, plan = db.session.execute(_FACTS).one()
    members, former, terms = {}, {}, []
    for row in fetch(_MEMBERS, today=clock.today()).all():
        member_id, name, active, term_id, is_open, components = row[:6]
        if not active:
            former[member_id] = FormerMember(member_id, name)
        if term_id is not None:
            terms.append((term_id, member_id, parse_strings(components)))
            if is_open:
                members[member_id] = _member_of(row)
    last_terms = {member_id: patterns for _, member_id, patterns in sorted(terms)}
    configured, stored_patterns = current_settings(PoolSettings).key_components, _split(stored)
    return Pool(
        iteration=iteration,
        plan=plan,
        members=tuple(sorted(members.values(), key=attrgetter("id"))),
        former_members=tuple(former.values()),
        key_patterns=_distinct_patterns([configured, stored_patterns, *last_terms.values()]),
        stored_patterns=frozenset(stored_patterns),
        catalog_version=version,
    )


def _member_of(row: Sequence[Any]) -> PoolMember:
    member_id, name, active, _, _, components, email, roles, problem, capacity, *rest = row
    candidacies, mentor, away_until, stand_in = rest
    roles = parse_strings(roles)
    return PoolMember(
        member_id,
        name,
        email,
        roles,
        active and Role.PROFILER in roles,
        problem,
        parse_strings(components),
        capacity,
        _split(candidacies),
        mentor,
        away_until,
        stand_in,
    )


@lru_cache(maxsize=4096)
def parse_strings(text: str) -> tuple[str, ...]:
    """Parse a JSON list of strings. Most lists of roles or patterns occur many times."""
    return tuple(json.loads(text))


def _split(patterns: str | None) -> tuple[str, ...]:
    return tuple(patterns.split(_SEPARATOR)) if patterns else ()


def _distinct_patterns(groups: Iterable[Sequence[str]]) -> tuple[str, ...]:
    """Sort the patterns ignoring case, and keep the first spelling of each."""
    spellings = dict.fromkeys(pattern for group in groups for pattern in group)
    unique = {each.casefold(): each for each in map(normalize_pattern, reversed(spellings))}
    return tuple(unique[key] for key in sorted(unique))


@lru_cache(maxsize=2)
def _index_at(version: str) -> ComponentIndex:
    return ComponentIndex(components_at(version))
