"""The priority that a bug already has in Bugzilla while its analysis awaits a decision."""

from triage.cases.enums import State
from triage.cases.models import Case
from triage.cases.schemes.current_scheme import current_scheme
from triage.cases.schemes.scheme import Stage
from triage.cases.writes import expected_status


def existing_priority(case: Case) -> str | None:
    """Return the analyzed bug's priority in Bugzilla; the most urgent if it has several."""
    if case.bug is None or case.state is not State.ANALYZED:
        return None
    scheme = current_scheme()
    marking = scheme.tracker_status(case.bug.reading)
    if marking.stage is Stage.RATED and not case.unconfirmed_priority:
        marking = expected_status(case)  # Bugzilla shows an approval whose undo is still pending.
    return min(marking.priorities, key=scheme.rank, default=None)


def lowered_priority(case: Case, new: str | None) -> str | None:
    """Return the existing priority if `new` is less urgent, else None."""
    old, rank = existing_priority(case), current_scheme().rank
    return old if old and new and rank(new) > rank(old) else None
