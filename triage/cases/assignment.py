"""Hands waiting bugs to profilers, with the rotation deciding and the database remembering."""

from collections import defaultdict
from dataclasses import dataclass, field
from datetime import timedelta

import sqlalchemy as sa

from triage import clock
from triage.accounts.models import Member
from triage.cases import comments, transitions
from triage.cases.audit import SERVICE, Actor
from triage.cases.intents import Intent, Step
from triage.cases.kinds import WITH_PROFILER, Basis, Ending, State
from triage.cases.models import Assignment, Case
from triage.cases.ownership import is_unowned
from triage.cases.queries import WORK_ORDER, loads
from triage.cases.waits import awaits_answer
from triage.cases.writes import bug_id_of, call_off, open_writes, queue_write
from triage.config import current_settings
from triage.db import db, transaction
from triage.outbox.models import Message, MessageState, Rank
from triage.outbox.pause import is_paused
from triage.pool.absences import away_today
from triage.pool.models import Absence, Term
from triage.pool.rotation import Candidate, Choice, Demand, Rotation, Rules
from triage.pool.terms import profiler_terms
from triage.tracker.catalog import default_assignees
from triage.tracker.client import batched
from triage.tracker.mirror import MirroredBug
from triage.tracker.values import Component

_CASES_AT_ONCE = 500


@dataclass
class _Survey:
    """What the readings of the waiting bugs say. It is taken without holding up any writer."""

    # Those whose assignee in Bugzilla is a profiler, in the order of work.
    owned: list[int] = field(default_factory=list)
    locations: dict[int, Component] = field(default_factory=dict)
    awaiting_answer: set[int] = field(default_factory=set)
    is_paused: bool = False

    def choose(self, bug_id: int, demand: Demand, rotation: Rotation) -> Choice:
        if self.is_paused:  # Its clock would run while nobody can be told.
            return Choice(None, "The service is paused.")
        if bug_id in self.awaiting_answer:
            return Choice(None, "For an answer to a question that was asked in Bugzilla.")
        return rotation.choose(demand)


def assign_waiting() -> None:
    """Give out as many bugs as the pool has room for, and note on the others why they wait."""
    with transaction():
        if current_settings().bugzilla.may_write:
            _end_previews()
        _take_back_from_leavers({term.member_id for term in profiler_terms()})
    survey = _survey()
    with transaction():
        terms, declined = profiler_terms(), _declined_by()
        _give_to_owners(survey.owned, [term.member for term in terms], declined)
        _rotate(survey, terms, declined)
        if current_settings().bugzilla.may_write:
            _release_waiting()


def hand_to(
    case: Case,
    profiler: Member,
    basis: Basis,
    reason: str,
    *,
    skipped: str = "",
    actor: Actor = SERVICE,
) -> None:
    """Assign the bug and tell Bugzilla. Who was skipped, and why, stays within the team."""
    rank = Rank.ROUTINE if actor is SERVICE else Rank.PERSON
    message = ask_in_bugzilla(case, profiler, reason, rank=rank)
    full_reason = f"{reason} {skipped}".strip()
    transitions.assign(case, profiler, basis, full_reason, actor=actor, message=message)


def ask_in_bugzilla(
    case: Case, profiler: Member, reason: str, *, rank: Rank = Rank.ROUTINE, ask_only: bool = False
) -> Message | None:
    """Queue the write that shows who has the bug. A preview has none."""
    if not current_settings().bugzilla.may_write:
        return None
    intent = intent_to_ask(case, profiler, reason, ask_only=ask_only)
    kept = {"keep_needinfo": transitions.still_asked(case, profiler)}
    return queue_write(case.bug_id, intent.model_copy(update=kept), rank)


def intent_to_ask(case: Case, profiler: Member, reason: str, *, ask_only: bool = False) -> Intent:
    comment = comments.assignment(case.bug_id, profiler, reason)
    return Intent(step=Step.ASSIGN, profiler=profiler.login, ask_only=ask_only, comment=comment)


def give_to_owner(case: Case, owner: Member, actor: Actor = SERVICE) -> None:
    """Bugzilla shows this already, so only a needinfo of ours on someone else is left to clear."""
    transitions.assign(case, owner, Basis.OWNERSHIP, "They own it in Bugzilla.", actor=actor)
    if case.held_needinfo != owner.login:
        transitions.release(case, f"{owner.name} has taken the bug.", keep_assignee=True)


def _end_previews() -> None:
    # A held send-back names its profiler, so that assignment awaits the admin's word.
    undecided = {bug_id_of(m) for m in open_writes() if m.state is MessageState.HELD}
    previews = (
        sa.select(Case)
        .join(Assignment, Assignment.bug_id == Case.bug_id)
        .where(Assignment.is_preview, Assignment.ended_at.is_(None))
    )
    for case in db.session.scalars(previews).all():
        if case.bug_id not in undecided:
            note = "Writes were switched on, so the preview ended."
            transitions.unassign(case, SERVICE, Ending.WITHDRAWN, note)


def _take_back_from_leavers(serving: set[int]) -> None:
    query = sa.select(Case).where(Case.state.in_(WITH_PROFILER), Case.profiler_id.not_in(serving))
    for case in db.session.scalars(query).all():
        note = f"{case.profiler.name if case.profiler else 'Its profiler'} has left the pool."
        call_off(case.bug_id, note, Step.ASSIGN)
        transitions.unassign(case, SERVICE, Ending.HANDED_OVER, note)


def _release_waiting() -> None:
    """A waiting bug shows no profiler, even if it is parked."""
    writing = {bug_id_of(message) for message in open_writes()}
    is_held = Case.held_assignee.is_not(None) | Case.held_needinfo.is_not(None)
    query = sa.select(Case.bug_id, is_held).where(Case.state == State.WAITING, Case.bug.has())
    for bug_id, holds in db.session.execute(query.order_by(*WORK_ORDER)).all():
        if holds or bug_id in writing:
            case = db.session.get_one(Case, bug_id)
            transitions.release(case, "The bug waits for a free profiler.")


def _survey() -> _Survey:
    survey = _Survey(is_paused=is_paused())
    logins = {term.member.login for term in profiler_terms()}
    query = sa.select(Case, MirroredBug).join(Case.bug).where(_is_waiting()).order_by(*WORK_ORDER)
    for case, mirrored in db.session.execute(query.execution_options(yield_per=_CASES_AT_ONCE)):
        bug = mirrored.reading
        survey.locations[case.bug_id] = bug.location
        if bug.assigned_to in logins:
            survey.owned.append(case.bug_id)
        if awaits_answer(case, bug):
            survey.awaiting_answer.add(case.bug_id)
    return survey


def _give_to_owners(ids: list[int], profilers: list[Member], declined: dict[int, set[int]]) -> None:
    by_login = {profiler.login: profiler for profiler in profilers}
    defaults, nobody = default_assignees(), current_settings().bugzilla.nobody
    # With a write on its way, the assignee that we last read is about to change.
    changing = {bug_id_of(message) for message in open_writes()}
    for bug_id in ids:
        case = db.session.scalar(sa.select(Case).where(Case.bug_id == bug_id, _is_waiting()))
        if case is None or (bug := case.bug) is None:
            continue
        assignee = bug.reading.assigned_to
        owner = by_login.get(assignee)
        if (
            owner
            and owner.id not in declined[case.bug_id]
            and case.bug_id not in changing
            and assignee != case.held_assignee
            and not is_unowned(assignee, defaults.get(bug.location), nobody)
        ):
            give_to_owner(case, owner)


def _rotate(survey: _Survey, terms: list[Term], declined: dict[int, set[int]]) -> None:
    settings, now = current_settings().pool, clock.now()
    rules = Rules(
        settings.unknown_components, timedelta(days=settings.overflow_days), settings.weekly_limit
    )
    members = {term.member_id: term.member for term in terms}
    rotation = Rotation(_candidates(terms), rules, now)
    query = sa.select(Case.bug_id, Case.state_since, Case.state_reason).where(_is_waiting())
    waiting: list[tuple[int, Demand, str]] = []
    for bug_id, since, noted in db.session.execute(query.order_by(*WORK_ORDER)).all():
        if bug_id not in survey.locations:
            continue  # It is hidden, or came back after the survey.
        demand = Demand(survey.locations[bug_id], since, frozenset(declined.get(bug_id, ())))
        choice = survey.choose(bug_id, demand, rotation)
        if (chosen := choice.profiler) is None:
            waiting.append((bug_id, demand, noted))
            continue
        case, profiler = db.session.get_one(Case, bug_id), members[chosen.member_id]
        hand_to(case, profiler, Basis.ROTATION, choice.reason, skipped=choice.skipped)
        rotation.count_turn(chosen)

    # Worded by the pool as it is in the end, or the next sync would have to word them again.
    outdated = defaultdict(list)
    for bug_id, demand, noted in waiting:
        choice = survey.choose(bug_id, demand, rotation)
        if (reason := f"{choice.reason} {choice.skipped}".strip()) != noted:
            outdated[reason].append(bug_id)
    for reason, ids in outdated.items():
        for some in batched(ids, _CASES_AT_ONCE):
            db.session.execute(
                sa.update(Case).where(Case.bug_id.in_(some)).values(state_reason=reason)
            )


def _is_waiting() -> sa.ColumnElement[bool]:
    return (Case.state == State.WAITING) & ~Case.is_parked


def _candidates(terms: list[Term]) -> list[Candidate]:
    is_recent = Assignment.started_at > clock.now() - timedelta(days=7)
    query = (
        sa.select(
            Assignment.member_id, sa.func.max(Assignment.id), sa.func.count().filter(is_recent)
        )
        .where(Assignment.basis != Basis.RETURN)
        .group_by(Assignment.member_id)
    )
    if current_settings().bugzilla.may_write:
        query = query.where(~Assignment.is_preview)
    turns = db.session.execute(query).all()
    last_turns = {member_id: last for member_id, last, _ in turns}
    recent = {member_id: count for member_id, _, count in turns}
    load, away = loads(), away_today()
    stand_ins = {member_id: absence.stand_in_id for member_id, absence in away.items()}
    return [
        Candidate(
            member_id=term.member_id,
            name=term.member.name,
            capacity=term.capacity,
            components=tuple(term.components),
            load=load[term.member_id],
            new_this_week=recent.get(term.member_id, 0),
            last_turn=last_turns.get(term.member_id, 0),
            unavailable=_unavailability(term.member, away.get(term.member_id)),
            stand_in_id=stand_ins.get(term.member_id),
        )
        for term in terms
    ]


def _unavailability(member: Member, absence: Absence | None) -> str:
    if member.login_problem:
        return "has no working Bugzilla login"
    return f"is away until {absence.last_day}" if absence else ""


def _declined_by() -> defaultdict[int, set[int]]:
    """For each waiting bug, the members who gave it up in its present round."""
    query = (
        sa.select(Assignment.bug_id, Assignment.member_id)
        .join(Case, (Case.bug_id == Assignment.bug_id) & (Case.round == Assignment.round))
        .where(Case.state == State.WAITING, Assignment.ending == Ending.DECLINED)
    )
    declined = defaultdict(set)
    for bug_id, member_id in db.session.execute(query):
        declined[bug_id].add(member_id)
    return declined
