"""Computes the insight sums of the copies by the product's rules, without loading each case."""

import json
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

import sqlalchemy as sa

from benchmarks.pages.bulk import insert_rows
from benchmarks.pages.plan import Copy
from triage.cases.analysis.models import TimeSpent
from triage.cases.models import Event
from triage.core.db import db
from triage.core.settings import AppSettings, current_settings
from triage.insights.aggregation import SumChanges
from triage.insights.facts import ApprovedBugStatus, Facts
from triage.insights.models import BugContribution, Cursor, Sum
from triage.insights.replay import facts_of
from triage.insights.trail import LoggedTime, Trail, TrailAssignment, TrailStep


def store_sums(copies: Sequence[Copy], trails: Mapping[int, Trail]) -> None:
    """Store the sums. `trails` belong to the originals that are not restricted."""
    for table in (Sum, BugContribution):
        db.session.execute(sa.delete(table))
    cursor, posting = db.session.scalars(sa.select(Cursor)).one(), SumChanges()
    cursor.last_event_id = db.session.scalar(sa.select(sa.func.max(Event.id)))
    cursor.last_time_spent_id = db.session.scalar(sa.select(sa.func.max(TimeSpent.id)))
    zone, shares = current_settings(AppSettings).timezone, []
    for copy in copies:
        scope_id, facts, trail = None, Counter(), trails.get(copy.original.bug_id)
        if trail:
            scope_id, facts = posting.scope_of(*copy.location), facts_of(_copied(trail, copy), zone)
            posting.add(scope_id, facts)
        is_fixed = trail is not None and trail.final_status is ApprovedBugStatus.FIXED
        shares.append((copy.bug_id, scope_id, is_fixed, cursor.last_event_id, _packed(facts)))
    insert_rows(BugContribution.__table__, shares)
    insert_rows(Sum.__table__, _rows(posting))


def _copied(trail: Trail, copy: Copy) -> Trail:
    at, member = copy.time_of, copy.profiler_id
    steps = [
        TrailStep(
            *step[:3],
            at(step.occurred_at),
            at(step.learnt_at),
            step.analysis and step.analysis._replace(author=member),
            *step[6:],
        )
        for step in trail.steps
    ]
    assignments = [
        TrailAssignment(
            member, at(turn.started_at), turn.ended_at and at(turn.ended_at), turn.is_return
        )
        for turn in trail.assignments
    ]
    logged_times = [
        LoggedTime(member, at(effort.logged_at), effort.minutes) for effort in trail.logged_times
    ]
    return replace(trail, steps=steps, assignments=assignments, logged_times=logged_times)


def _packed(facts: Facts) -> str:
    return json.dumps([[str(fact.day), *fact[1:], amount] for fact, amount in facts.items()])


def _rows(posting: SumChanges) -> Iterator[tuple[object, ...]]:
    for (scope_id, grain, owner, measure, day, key), amount in posting.changes():
        yield scope_id, str(grain), owner, str(measure), str(day), key, amount
