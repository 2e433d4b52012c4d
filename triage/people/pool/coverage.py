"""Computes which key components have a representative."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

import sqlalchemy as sa

from triage.core.db import db, transaction
from triage.core.settings import current_settings
from triage.lib.text import printable
from triage.people.accounts.members import require_role
from triage.people.accounts.models import Member, Role
from triage.people.pool.models import KeyComponent, Term
from triage.people.pool.patterns import matches, matches_any, normalize_pattern
from triage.people.pool.settings import PoolSettings
from triage.people.pool.terms import current_iteration, profiler_terms
from triage.trackers.bugzilla.values import Component


@dataclass(frozen=True)
class ComponentCoverage:
    """The coverage of one key component pattern."""

    pattern: str
    representatives: list[Member]
    # The Bugzilla components that the pattern matches, and those that nobody represents.
    components: list[Component]
    uncovered: list[Component]

    @property
    def has_gap(self) -> bool:
        return bool(self.uncovered) or not self.representatives


def coverage(
    catalog: Sequence[Component], planned: Mapping[int, Sequence[str]] | None = None
) -> list[ComponentCoverage]:
    """Return the current coverage, or the coverage with the `planned` patterns by member id."""
    held = [
        (term.member, term.components if planned is None else planned[term.member_id])
        for term in assignable_terms()
    ]
    return [_cover(pattern, held, catalog) for pattern in key_patterns()]


def assignable_terms() -> list[Term]:
    """Return the terms of the profilers who can be assigned bugs."""
    return [term for term in profiler_terms() if term.capacity and not term.member.login_problem]


def key_patterns() -> list[str]:
    """Return the key patterns: configured, stored, or in a member's last term this iteration."""
    patterns = [*current_settings(PoolSettings).key_components, *stored_key_patterns()]
    if iteration := current_iteration():
        terms = sa.select(Term).where(Term.iteration_id == iteration.id).order_by(Term.id)
        last_terms = {term.member_id: term for term in db.session.scalars(terms)}
        patterns += [pattern for term in last_terms.values() for pattern in term.components]
    unique = {
        normalize_pattern(pattern).casefold(): normalize_pattern(pattern)
        for pattern in reversed(patterns)
    }
    return [unique[key] for key in sorted(unique)]


def stored_key_patterns() -> list[str]:
    return list(db.session.scalars(sa.select(KeyComponent.pattern)))


def add_key_components(patterns: Iterable[str]) -> list[str]:
    """Store the patterns as key components, represented or not. Return the new ones."""
    with transaction():
        kept = {pattern.casefold() for pattern in stored_key_patterns()}
        new = [pattern for pattern in patterns if pattern.casefold() not in kept]
        db.session.add_all(KeyComponent(pattern=pattern) for pattern in new)
    return new


def delete_key_component(admin: Member, pattern: str) -> None:
    with transaction():
        require_role(admin, Role.ADMIN, "remove a key component")
        db.session.execute(sa.delete(KeyComponent).filter_by(pattern=printable(pattern)))


def _cover(
    pattern: str, held: Sequence[tuple[Member, Sequence[str]]], catalog: Sequence[Component]
) -> ComponentCoverage:
    components = [component for component in catalog if matches(pattern, component)]
    representing = [
        (member, patterns)
        for member, patterns in held
        if pattern.casefold() in map(str.casefold, patterns)
        or any(matches_any(patterns, component) for component in components)
    ]
    covered = [pattern for _, patterns in representing for pattern in patterns]
    uncovered = [component for component in components if not matches_any(covered, component)]
    return ComponentCoverage(pattern, [member for member, _ in representing], components, uncovered)
