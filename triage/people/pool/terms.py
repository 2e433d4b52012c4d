"""Queries and actions for iterations and for members' terms in them."""

from collections.abc import Mapping, Sequence
from datetime import date, timedelta

import sqlalchemy as sa

from triage.core import clock
from triage.core.db import db, transaction
from triage.lib.errors import InputError
from triage.lib.text import one_line, validate_text
from triage.people.accounts.models import Member, Role
from triage.people.pool.models import Iteration, Plan, Term

# Three releases of four weeks.
ITERATION_LENGTH = timedelta(weeks=12)
MAX_NAME_LENGTH = 100
MAX_RELEASES_LENGTH = 200

OPEN_TERM = sa.select(Term.id).where(
    Term.member_id == sa.bindparam("member_id"), Term.ended_at.is_(None)
)
_OPEN_TERMS = sa.select(Term).where(Term.ended_at.is_(None)).order_by(Term.member_id)
_CURRENT_ITERATION = sa.select(Iteration).order_by(Iteration.id.desc()).limit(1)


def current_iteration() -> Iteration | None:
    return db.session.scalar(_CURRENT_ITERATION)


def all_iterations() -> list[Iteration]:
    """Return all iterations, newest first."""
    return list(db.session.scalars(sa.select(Iteration).order_by(Iteration.id.desc())))


def next_iteration_name() -> str:
    count = db.session.execute(sa.select(sa.func.count(Iteration.id))).scalar_one()
    return f"Iteration {count + 1}"


def open_terms() -> list[Term]:
    return list(db.session.scalars(_OPEN_TERMS))


def profiler_terms() -> list[Term]:
    return [term for term in open_terms() if term.member.has_role(Role.PROFILER)]


def is_in_pool(member: Member) -> bool:
    """Return whether `member` is a profiler in the current iteration."""
    if not member.has_role(Role.PROFILER):
        return False
    # Terms are flushed when they start or end, so there is no need to flush a sync's batch.
    with db.session.no_autoflush:
        return db.session.scalar(OPEN_TERM, {"member_id": member.id}) is not None


def start_term(
    member: Member, iteration: Iteration, components: Sequence[str], capacity: int
) -> Term:
    term = Term(
        member=member,
        iteration=iteration,
        components=list(components),
        capacity=capacity,
        started_at=clock.now(),
    )
    db.session.add(term)
    db.session.flush()
    return term


def end_term(term: Term) -> None:
    term.ended_at = clock.now()
    db.session.flush()


def start_iteration(
    name: str | None = None,
    ends_on: date | None = None,
    releases: str | None = None,
    *,
    components: Mapping[int, Sequence[str]] | None = None,
) -> Iteration:
    """Start an iteration today with the same roster, except for `components` by member id."""
    with transaction():
        today = clock.today()
        previous = current_iteration()
        iteration = Iteration(
            name=next_iteration_name(),
            starts_on=today,
            ends_on=today + ITERATION_LENGTH - timedelta(days=1),
        )
        set_details(iteration, today, name, ends_on, releases)
        db.session.add(iteration)
        if previous:
            previous.ends_on = max(previous.starts_on, today - timedelta(days=1))
        for term in open_terms():
            end_term(term)
            patterns = (components or {}).get(term.member_id, term.components)
            start_term(term.member, iteration, patterns, term.capacity)
    return iteration


def change_iteration(
    name: str | None = None, ends_on: date | None = None, releases: str | None = None
) -> Iteration:
    with transaction():
        iteration = current_iteration()
        if iteration is None:
            raise InputError("No iteration has started; import a roster, or pass --start.")
        set_details(iteration, iteration.starts_on, name, ends_on, releases)
    return iteration


def set_details(
    iteration: Iteration | Plan,
    starts_on: date,
    name: str | None,
    ends_on: date | None,
    releases: str | None,
) -> None:
    """Validate and set the name, last day and releases. None leaves a value unchanged."""
    if releases is not None:
        iteration.releases = validate_text(
            one_line(releases),
            field="releases",
            label="releases",
            limit=MAX_RELEASES_LENGTH,
            required=False,
        )
    if name is not None:
        iteration.name = validate_text(
            one_line(name), field="name", label="iteration's name", limit=MAX_NAME_LENGTH
        )
    if ends_on is not None:
        if ends_on < starts_on:
            message = f"The iteration cannot end before it starts, on {starts_on}."
            raise InputError(message, field="ends_on")
        iteration.ends_on = ends_on
