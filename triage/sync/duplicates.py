"""Looks up the original of a duplicate, before the analysis that names it is written."""

import sqlalchemy as sa

from triage.cases import decisions, transitions
from triage.cases.audit import SERVICE, record
from triage.cases.held_writes import void_what_they_carried
from triage.cases.intents import Step
from triage.cases.kinds import Basis, Ending, EventKind, State
from triage.cases.lost_writes import tell_author
from triage.cases.models import Analysis, Case
from triage.cases.questions import show_profiler
from triage.cases.writes import bug_id_of, intent_of, open_writes
from triage.db import db
from triage.outbox import store
from triage.outbox.models import Message, MessageState, Rank
from triage.tracker.client import Tracker
from triage.tracker.errors import NotVisibleError
from triage.tracker.values import Bug


def lacks_original(message: Message, tracker: Tracker) -> bool:
    """Asks Bugzilla. A restricted bug counts as missing, as it does for a nomination."""
    original = _original_in(message)
    if original is None:
        return False
    try:
        bug = tracker.bug(original)
    except NotVisibleError:
        return True
    return isinstance(bug, Bug) and bool(bug.groups)


def return_to_profiler(message: Message) -> None:
    """Drop the analysis and a confirmation of it. The caller holds the transaction."""
    original = _original_in(message)
    if original is None or not message.is_open:
        return  # It was decided otherwise, or discarded, during the look-up.
    case = db.session.get_one(Case, bug_id_of(message))
    reason = f"Bug {original} does not exist, or is restricted, so this is no duplicate of it."
    dropped = [each for each in open_writes(case.bug_id) if each.rank != Rank.REPAIR]
    for each in dropped:
        store.finish(each, MessageState.DISCARDED, reason)
        tell_author(each, by_mail=each is not message)  # The assignment is mailed anyway.
    record(case, EventKind.WRITE_DISCARDED, SERVICE)
    void_what_they_carried(dropped)
    profiler = decisions.returning_profiler(case)
    transitions.unassign(case, SERVICE, Ending.WITHDRAWN, reason)
    if profiler:
        case.profiler = profiler
        write = show_profiler(case, "It is back with them.")
        transitions.assign(case, profiler, Basis.RETURN, reason, message=write)


def _original_in(message: Message) -> int | None:
    """None too if a triager has sent the analysis back or given the bug a priority instead."""
    if intent_of(message).step is not Step.ANALYZE:
        return None
    query = (
        sa.select(Analysis.duplicate_of)
        .join(Case, Case.analysis_id == Analysis.id)
        .where(Analysis.message_id == message.id, Case.bug_id == bug_id_of(message))
        .where(Case.state.in_([State.ANALYZED, State.CLOSED]))
    )
    return db.session.scalar(query)
