"""Plans the next iteration: proposes representatives, saves an admin's edits, and starts it."""

from collections import defaultdict
from collections.abc import Collection, Mapping
from datetime import date, timedelta

import sqlalchemy as sa

from triage.core import clock
from triage.core.db import db, transaction
from triage.core.db.transactions import version_of
from triage.lib.errors import InputError
from triage.people.accounts.members import require_role
from triage.people.accounts.models import Member, Role
from triage.people.pool import terms
from triage.people.pool.coverage import (
    ComponentCoverage,
    add_key_components,
    assignable_terms,
    coverage,
    key_patterns,
)
from triage.people.pool.models import Candidacy, Iteration, Plan, Term
from triage.people.pool.rotation import Vacancy, propose
from triage.trackers.bugzilla.catalog import active_components


def current_plan() -> Plan | None:
    return db.session.scalar(sa.select(Plan))


def proposed_plan() -> Plan:
    """Return a proposed plan, which is not stored until an admin saves it."""
    current, last_day = terms.current_iteration(), clock.today() - timedelta(days=1)
    if current:
        last_day = min(max(last_day, current.ends_on), date.max - terms.ITERATION_LENGTH)
    return Plan(
        name=terms.next_iteration_name(),
        releases="",
        ends_on=last_day + terms.ITERATION_LENGTH,
        seats=propose(vacancies()),
        holders=_holders(),
    )


def vacancies() -> list[Vacancy]:
    """Return each key component's seats to fill: as many as it has now, and at least one."""
    working = assignable_terms()
    holders: defaultdict[str, set[int]] = defaultdict(set)
    willing: defaultdict[str, set[int]] = defaultdict(set)
    for term in working:
        for pattern in term.components:
            holders[pattern.casefold()].add(term.member_id)
    able = {term.member_id for term in working}
    for candidacy in db.session.scalars(sa.select(Candidacy)):
        willing[candidacy.pattern.casefold()] |= {candidacy.member_id} & able
    served = _past_service()
    return [
        Vacancy(
            pattern,
            max(len(holders[key]), 1),
            {member_id: served[key, member_id] for member_id in holders[key] | willing[key]},
        )
        for key, pattern in ((pattern.casefold(), pattern) for pattern in key_patterns())
    ]


def save_plan(
    admin: Member, name: str, ends_on: date, releases: str, seats: Mapping[str, Collection[int]]
) -> None:
    """Save the plan. A component that is missing from `seats` keeps its representatives."""
    with transaction():
        require_role(admin, Role.ADMIN, "plan an iteration")
        plan = current_plan() or Plan()
        terms.set_details(plan, clock.today(), name, ends_on, releases)
        profilers = {term.member_id for term in terms.profiler_terms()}
        plan.seats = {
            pattern: sorted(profilers.intersection(seats[pattern]))
            for pattern in key_patterns()
            if pattern in seats
        }
        plan.holders = _holders()
        db.session.add(plan)


def discard_plan(admin: Member) -> None:
    with transaction():
        require_role(admin, Role.ADMIN, "discard a plan")
        db.session.execute(sa.delete(Plan))


def planned_seats(plan: Plan | None) -> dict[str, list[int]]:
    """Return the plan's seats for the components that are still key.

    Roster changes made after the plan was saved are newer, so they override the plan.
    """
    if plan is None:
        return {}
    now, seats = _holders(), {}
    for pattern, ids in plan.seats.items():
        key = pattern.casefold()
        before, after = set(plan.holders.get(key, ())), set(now.get(key, ()))
        seats[key] = sorted((set(ids) | (after - before)) - (before - after))
    return {p: seats[p.casefold()] for p in key_patterns() if p.casefold() in seats}


def overridden_seats(plan: Plan | None) -> list[str]:
    """Return the components whose planned representatives a later roster change overrode."""
    saved = {pattern.casefold(): ids for pattern, ids in (plan.seats if plan else {}).items()}
    return [p for p, ids in planned_seats(plan).items() if ids != saved[p.casefold()]]


def plan_version() -> str:
    """Return a version that changes whenever starting the plan would do something different."""
    plan = current_plan()
    details = plan and (plan.name, plan.releases, plan.ends_on)
    return version_of([details, planned_seats(plan), _holders()])


def planned_components(plan: Plan | None) -> dict[int, list[str]]:
    """Return the patterns that each member would represent under `plan`, by member id."""
    seats = planned_seats(plan)
    planned = {pattern.casefold() for pattern in seats}
    return {
        term.member_id: [
            pattern for pattern in term.components if pattern.casefold() not in planned
        ]
        + [pattern for pattern, ids in seats.items() if term.member_id in ids]
        for term in terms.open_terms()
    }


def coverage_now_and_next() -> list[tuple[ComponentCoverage, ComponentCoverage]]:
    """Pair the current coverage with that of the saved plan, or else of the proposal."""
    catalog = active_components()
    upcoming = coverage(catalog, planned_components(current_plan() or proposed_plan()))
    return list(zip(coverage(catalog), upcoming, strict=True))


def start_planned(
    name: str | None = None, ends_on: date | None = None, releases: str | None = None
) -> Iteration:
    """Start the planned iteration today; without a plan, one with the same roster."""
    with transaction():
        plan = current_plan()
        if plan is None:
            return terms.start_iteration(name, ends_on, releases)
        if ends_on is None and plan.ends_on < clock.today():
            raise InputError(f"{plan.name} was to end on {plan.ends_on}; give it a later last day.")
        components = planned_components(plan)
        held = {pattern for patterns in components.values() for pattern in patterns}
        add_key_components(pattern for pattern in planned_seats(plan) if pattern not in held)
        _keep_as_candidates(components)
        db.session.delete(plan)
        return terms.start_iteration(
            plan.name if name is None else name,
            ends_on or plan.ends_on,
            plan.releases if releases is None else releases,
            components=components,
        )


def _keep_as_candidates(components: Mapping[int, list[str]]) -> None:
    """Make members candidates for the components that they give up."""
    candidacies = db.session.scalars(sa.select(Candidacy))
    known = {(each.member_id, each.pattern.casefold()) for each in candidacies}
    known |= {(id_, pattern.casefold()) for id_, held in components.items() for pattern in held}
    db.session.add_all(
        Candidacy(member_id=term.member_id, pattern=pattern)
        for term in terms.open_terms()
        for pattern in term.components
        if (term.member_id, pattern.casefold()) not in known
    )


def _holders() -> dict[str, list[int]]:
    holders = defaultdict(list)
    for term in sorted(terms.open_terms(), key=lambda term: term.member_id):
        for pattern in term.components:
            holders[pattern.casefold()].append(term.member_id)
    return dict(holders)


def _past_service() -> defaultdict[tuple[str, int], set[int]]:
    served = defaultdict(set)
    query = sa.select(Term.member_id, Term.iteration_id, Term.components)
    for member_id, iteration_id, patterns in db.session.execute(query):
        for pattern in patterns:
            served[pattern.casefold(), member_id].add(iteration_id)
    return served
