"""Queries for a bug's hints and similar cases, and the recording of which hints were taken."""

from typing import NamedTuple

import sqlalchemy as sa
from sqlalchemy.orm import contains_eager, joinedload

from triage.cases.analysis.models import Analysis
from triage.cases.models import Case
from triage.core import clock
from triage.core.db import db
from triage.evidence.hints.models import BugSimilarity, Ground, Hint, HintOutcome

# From this similarity on, two summaries say nearly the same.
DUPLICATE_SCORE = 0.7


class SimilarCase(NamedTuple):
    case: Case
    score: float

    @property
    def may_be_duplicate(self) -> bool:
        return self.score >= DUPLICATE_SCORE


def hints_for(bug_id: int) -> list[Hint]:
    """Return the bug's hints, first those from a profile, since text is weaker evidence."""
    order = Hint.profile_id.is_(None), Hint.strength.desc()
    return list(db.session.scalars(sa.select(Hint).filter_by(bug_id=bug_id).order_by(*order)))


def similar_cases(bug_id: int) -> list[SimilarCase]:
    query = (
        sa.select(Case, BugSimilarity.score)
        .join(BugSimilarity, BugSimilarity.other_id == Case.bug_id)
        .join(Case.bug)
        .where(BugSimilarity.bug_id == bug_id)
        .order_by(BugSimilarity.score.desc(), Case.bug_id)
        .options(
            contains_eager(Case.bug),
            joinedload(Case.analysis).options(
                joinedload(Analysis.comment),
                joinedload(Analysis.message),
                joinedload(Analysis.author),
            ),
        )
    )
    return [SimilarCase(*row) for row in db.session.execute(query)]


def record_hint_outcome(analysis: Analysis) -> None:
    """Record whether the analysis took a hint. Call it in the transaction that stores it."""
    db.session.flush()
    hints = hints_for(analysis.bug_id)
    for ground in Ground:
        if offered := [hint.location for hint in hints if hint.ground is ground]:
            outcome = HintOutcome(analysis_id=analysis.id, ground=ground, created_at=clock.now())
            outcome.was_taken = analysis.location in offered
            db.session.add(outcome)
