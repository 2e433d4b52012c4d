"""Submits a profiler's analysis."""

from collections.abc import Callable

from triage.cases import comments, transitions
from triage.cases.analysis.drafts import discard_draft
from triage.cases.analysis.impact.answers import GivenAnswers, parse_impact
from triage.cases.analysis.impact.scoring import priority_for
from triage.cases.audit import Actor
from triage.cases.enums import Source
from triage.cases.guards import MAX_SHORT_REASON, require_own_case
from triage.cases.intents import Intent, Step
from triage.cases.models import Analysis, Case
from triage.cases.schemes.current_scheme import current_scheme
from triage.cases.schemes.scheme import Stage
from triage.cases.writes import intent_of, open_writes, queue_write
from triage.core.db import transaction
from triage.core.outbox.models import Rank
from triage.core.settings import current_settings
from triage.core.slots import Slot
from triage.lib.errors import InputError, collect_errors
from triage.lib.text import one_line, validate_text
from triage.people.accounts.models import Member
from triage.people.pool.patterns import matches_any
from triage.people.pool.settings import PoolSettings
from triage.trackers.bugzilla.catalog import find_component
from triage.trackers.bugzilla.models import MirroredBug
from triage.trackers.bugzilla.values import Component

# Markdown escaping can double a text, and Bugzilla's limit is 65,535 characters.
MAX_NEXT_STEPS = 30_000

# Records which profile and hints an analysis is based on. It may refuse the profile.
LINK_EVIDENCE: Slot[Callable[[Analysis, int | None], None]] = Slot()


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
    """Submit an analysis. If `priority` is empty, the impact answers determine it."""
    with transaction():
        case, bug = require_own_case(bug_id, member, "analyzed", seen)
        analysis = _parse_analysis(bug, component, priority, next_steps, component_reason, impact)
        actor = Actor.of(member, source)
        # Leave an unchanged component out, so as not to revert a move we have not pulled yet.
        is_moving = any(intent_of(message).component for message in open_writes(bug_id))
        stays = analysis.location == bug.location and not is_moving
        intent = Intent(
            step=Step.ANALYZE,
            stage=Stage.ANALYZED,
            component=None if stays else analysis.location,
            comment=comments.analysis(actor, analysis),
            keep_assignee=True,
        )
        analysis.message = queue_write(bug_id, intent, Rank.PERSON)
        transitions.add_analysis(case, analysis, actor)
        discard_draft(bug_id, member)
        LINK_EVIDENCE.get()(analysis, profile_id)
    return case


def _parse_analysis(
    bug: MirroredBug,
    component: str,
    priority: str,
    next_steps: str,
    reason: str,
    answers: GivenAnswers | None,
) -> Analysis:
    analysis = Analysis()
    with collect_errors() as checking:
        with checking():
            analysis.product, analysis.component = find_component(component, current=bug.location)
            analysis.component_reason = _parse_component_reason(analysis.location, reason)
        with checking():
            analysis.next_steps = validate_text(
                next_steps, field="next_steps", label="next steps", limit=MAX_NEXT_STEPS
            )
        with checking():
            _set_priority(analysis, priority, answers)
    return analysis


def _set_priority(analysis: Analysis, priority: str, answers: GivenAnswers | None) -> None:
    if impact := parse_impact(answers):
        analysis.impact_answers, analysis.impact_version = dict(impact.answers), impact.version
        analysis.impact_score = float(impact.score)
        analysis.priority = analysis.impact_priority = priority_for(impact.band)
    if priority.strip() or not impact:
        analysis.priority = current_scheme().parse_choice(priority)


def _parse_component_reason(location: Component, text: str) -> str:
    field = "component_reason"
    if not text.strip() and matches_any(
        current_settings(PoolSettings).unknown_components, location
    ):
        raise InputError(
            f"{location} does not say where the fault lies; choose a more specific component, "
            "or give a reason why the bug stays there.",
            field=field,
        )
    limit = MAX_SHORT_REASON
    return validate_text(one_line(text), field=field, label="reason", limit=limit, required=False)
