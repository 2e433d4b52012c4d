"""The main actions on a case: analyze, approve, send back and reassign.

Each is one transaction: state, audit event and outbox message. `seen` is the revision that the form
showed; the action is refused if the case has changed since.
"""

from collections.abc import Collection, Mapping

from triage.accounts.members import require_role
from triage.accounts.models import Member, Role
from triage.cases import comments, decisions, transitions
from triage.cases.assignment import hand_to
from triage.cases.audit import Actor
from triage.cases.current_scheme import current_scheme
from triage.cases.desk import discard_draft
from triage.cases.existing_priority import existing_priority, lowered_priority
from triage.cases.guards import case_in, own_case
from triage.cases.impact import GivenAnswers, read_impact
from triage.cases.intents import Intent, Step
from triage.cases.kinds import WITH_PROFILER, Basis, Outcome, Source, State
from triage.cases.models import Analysis, Case
from triage.cases.queries import require_case
from triage.cases.scheme import Stage
from triage.cases.scoring import keywords_on_approval, priority_for
from triage.cases.undo_points import allow_undo
from triage.cases.writes import intent_of, open_writes, queue_write
from triage.config import current_settings
from triage.db import transaction
from triage.errors import InputError, all_errors
from triage.outbox.models import Rank
from triage.pool.patterns import matches_any
from triage.pool.terms import serves
from triage.text import one_line, typed_text
from triage.tracker.catalog import find_component
from triage.tracker.mirror import MirroredBug
from triage.tracker.values import Component

# Markdown escaping can double a text, and Bugzilla's limit is 65,535 characters.
MAX_NEXT_STEPS = 30_000
MAX_REASON = 10_000
MAX_SHORT_REASON = 1000
MAX_AT_ONCE = 200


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
) -> Case:
    """Submit an analysis. If `priority` is empty, the impact answers determine it."""
    with transaction():
        case, bug = own_case(bug_id, member, "analyzed", seen)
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
    return case


def approve(
    bug_id: int,
    member: Member,
    source: Source,
    *,
    priority: str | None = None,
    note: str = "",
    seen: int | None = None,
) -> Case:
    """Approve the analysis. `priority` defaults to one set in Bugzilla, else the suggestion."""
    with transaction():
        require_role(member, Role.TRIAGER, "approve")
        case, _ = case_in(bug_id, (State.ANALYZED,), "approved", seen)
        if not may_approve(case, member):
            raise InputError(
                f"{member.name} wrote this analysis, so another triager must approve it "
                "(see the setting review.self_approval)."
            )
        note = typed_text(note, field="note", label="note", limit=MAX_REASON, required=False)
        actor = Actor.of(member, source)
        if priority is None and case.analysis and proposes_outcome(case):
            _confirm_outcome(case, case.analysis, actor, note)
            return case
        chosen = _parse_approved_priority(case, priority)
        comment = comments.approval(actor, chosen, case.suggested_priority, note)
        intent = Intent(
            step=Step.APPROVE,
            stage=Stage.RATED,
            priority=chosen,
            comment=comment,
            keywords=keywords_on_approval(case),
        )
        message = queue_write(bug_id, intent, Rank.PERSON)
        decisions.approve(case, actor, chosen, note=note, message=message)
        allow_undo(case)
    return case


def approve_all(seen: Mapping[int, int], member: Member, source: Source) -> list[Case]:
    """Approve all the bugs as suggested, or none. `seen` maps bug ids to revisions."""
    require_selection(seen)
    with transaction():
        return [approve(bug_id, member, source, seen=seen[bug_id]) for bug_id in seen]


def send_back(
    bug_id: int, member: Member, source: Source, *, reason: str, seen: int | None = None
) -> Case:
    with transaction():
        require_role(member, Role.TRIAGER, "send a bug back")
        state = State.APPROVED if require_case(bug_id).is_returned else State.ANALYZED
        case, _ = case_in(bug_id, (state,), "sent back", seen)
        reason = typed_text(reason, field="reason", label="reason", limit=MAX_REASON)
        actor = Actor.of(member, source)
        profiler = decisions.returning_profiler(case)
        intent = Intent(
            step=Step.SEND_BACK,
            stage=Stage.NEEDS_ANALYSIS,
            profiler=profiler.login if profiler else None,
            comment=comments.send_back(actor, profiler, reason),
        )
        message = queue_write(bug_id, intent, Rank.PERSON)
        decisions.send_back(case, actor, reason=reason, message=message)
        allow_undo(case)
    return case


def reassign(
    bug_id: int, member: Member, source: Source, *, to: Member, reason: str, seen: int | None = None
) -> Case:
    """Assign the bug to `to`, regardless of their load."""
    with transaction():
        require_role(member, Role.ADMIN, "reassign a bug")
        case, _ = case_in(bug_id, (State.WAITING, *WITH_PROFILER), "reassigned", seen)
        if not serves(to):
            raise InputError(f"{to.name} is not a profiler in this iteration.", field="to")
        if to.login_problem:
            raise InputError(f"{to.name} can be given no bugs: {to.login_problem}.", field="to")
        if case.profiler == to:
            raise InputError(f"Bug {bug_id} is with {to.name} already.", field="to")
        reason = typed_text(reason, field="reason", label="reason", limit=MAX_SHORT_REASON)
        actor = Actor.of(member, source)
        hand_to(case, to, Basis.HANDOVER, f"Chosen by {actor.signature}: {reason}", actor=actor)
    return case


def require_selection(bug_ids: Collection[int]) -> None:
    if not 0 < len(bug_ids) <= MAX_AT_ONCE:
        raise InputError(f"Select from 1 to {MAX_AT_ONCE} bugs.")


def may_approve(case: Case, member: Member) -> bool:
    is_own = case.analysis is not None and case.analysis.author == member
    return member.has_role(Role.TRIAGER) and (current_settings().review.self_approval or not is_own)


def proposed_priority(case: Case) -> str | None:
    """Return the priority that an approval sets by default; None if the triager must choose."""
    if case.unconfirmed_priority:
        return case.unconfirmed_priority
    return case.suggested_priority if case.suggested_priority in current_scheme().choices else None


def proposes_outcome(case: Case) -> bool:
    return bool(case.analysis and case.analysis.outcome and not case.unconfirmed_priority)


def priority_warning(case: Case) -> str:
    """Return a warning of what an approval does to the bug's existing priority, if it has one."""
    existing, proposed = existing_priority(case), proposed_priority(case)
    if existing in (None, case.unconfirmed_priority):
        return ""
    fact = f"It has {existing} in Bugzilla already."
    if proposes_outcome(case):
        return f"{fact} Confirming the outcome removes that."
    lowers = lowered_priority(case, proposed)
    return f"{fact} Approving it as {proposed} lowers that." if lowers else fact


def _confirm_outcome(case: Case, analysis: Analysis, actor: Actor, note: str) -> None:
    comment = comments.confirmation(actor, analysis, note)
    # Other outcomes imply no priority, and bots would copy a duplicate's to its original.
    is_harmless = analysis.outcome is Outcome.NOT_PERFORMANCE
    priority = current_scheme().harmless_priority if is_harmless else None
    intent = Intent(step=Step.APPROVE, stage=Stage.UNMARKED, priority=priority, comment=comment)
    message = queue_write(case.bug_id, intent, Rank.PERSON)
    decisions.confirm_outcome(case, actor, analysis.conclusion, note, message)
    allow_undo(case)


def _parse_analysis(
    bug: MirroredBug,
    component: str,
    priority: str,
    next_steps: str,
    reason: str,
    answers: GivenAnswers | None,
) -> Analysis:
    analysis = Analysis()
    with all_errors() as checking:
        with checking():
            analysis.product, analysis.component = find_component(component, current=bug.location)
            analysis.component_reason = _parse_component_reason(analysis.location, reason)
        with checking():
            analysis.next_steps = typed_text(
                next_steps, field="next_steps", label="next steps", limit=MAX_NEXT_STEPS
            )
        with checking():
            _set_priority(analysis, priority, answers)
    return analysis


def _set_priority(analysis: Analysis, priority: str, answers: GivenAnswers | None) -> None:
    if impact := read_impact(answers):
        analysis.impact_answers, analysis.impact_version = dict(impact.answers), impact.version
        analysis.impact_score = float(impact.score)
        analysis.priority = analysis.impact_priority = priority_for(impact.band)
    if priority.strip() or not impact:
        analysis.priority = current_scheme().parse_choice(priority)


def _parse_component_reason(location: Component, text: str) -> str:
    field = "component_reason"
    if not text.strip() and matches_any(current_settings().pool.unknown_components, location):
        raise InputError(
            f"{location} does not say where the fault lies; choose a more specific component, "
            "or give a reason why the bug stays there.",
            field=field,
        )
    limit = MAX_SHORT_REASON
    return typed_text(one_line(text), field=field, label="reason", limit=limit, required=False)


def _parse_approved_priority(case: Case, text: str | None) -> str:
    proposed = proposed_priority(case)
    if text is not None:
        # The bug's existing priority may be kept even if it is not among the choices.
        is_known = text in (proposed, existing_priority(case))
        return text if is_known else current_scheme().parse_choice(text)
    if proposed is None:
        raise InputError(
            f"The analysis of bug {case.bug_id} suggests no priority that we use; choose one.",
            field="priority",
        )
    if existing := lowered_priority(case, proposed):
        raise InputError(
            f"Bug {case.bug_id} has {existing} in Bugzilla already. Name the priority: "
            f"{proposed} to lower it as suggested, or {existing} to keep it.",
            field="priority",
        )
    return proposed
