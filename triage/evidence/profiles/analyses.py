"""Records an analysis together with the profile it is based on and the outcome of its hints."""

from triage.cases.analysis import actions as analysis_actions
from triage.cases.analysis.impact.answers import GivenAnswers
from triage.cases.kinds import Source
from triage.cases.models import Case
from triage.core.db import transaction
from triage.evidence.hints.showing import note_outcome
from triage.evidence.profiles import store
from triage.people.accounts.models import Member


def analyze(
    bug_id: int,
    member: Member,
    source: Source,
    *,
    component: str,
    priority: str,
    next_steps: str,
    component_reason: str = "",
    impact: GivenAnswers | None = None,
    seen: int | None = None,
    profile_id: int | None = None,
) -> Case:
    """Call `actions.analyze`. Nothing is recorded if the profile belongs to another bug."""
    with transaction():
        case = analysis_actions.analyze(
            bug_id,
            member,
            source,
            component=component,
            priority=priority,
            next_steps=next_steps,
            component_reason=component_reason,
            impact=impact,
            seen=seen,
        )
        if case.analysis:
            note_outcome(case.analysis)
        if case.analysis and profile_id is not None:
            store.rest_on(case.analysis, store.require_profile(profile_id))
    return case
