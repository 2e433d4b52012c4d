"""Previews what an action would change in Bugzilla, based on our last snapshot of the bug."""

from collections.abc import Callable
from dataclasses import dataclass

from triage.cases.locks import case_lock
from triage.cases.models import Case
from triage.cases.schemes.current_scheme import current_scheme
from triage.cases.sync.delivery.plan import SiteInfo, plan_update
from triage.cases.writes import intent_of, open_writes
from triage.core.db import db, dry_run_transaction
from triage.trackers.bugzilla.models import MirroredBug


@dataclass(frozen=True)
class WritePreview:
    # (field, current value, new value)
    changes: list[tuple[str, str, str]]
    comment: str


def preview_action(bug_id: int, action: Callable[[], Case]) -> WritePreview:
    """Run the action and plan its update as delivery would, then roll everything back."""
    with dry_run_transaction(case_lock(bug_id)):
        case = action()
        bug = db.session.get_one(MirroredBug, case.bug_id).snapshot
        intent = intent_of(open_writes(case.bug_id)[-1])
        update = plan_update(intent, bug, case.hold, SiteInfo(), current_scheme()).update
        changes = [(k, bug.text_of(k) or "", v) for k, v in update.items() if isinstance(v, str)]
        if case.held_needinfo:  # Our snapshot may predate the needinfo.
            changes.append(("needinfo", case.held_needinfo, ""))
    return WritePreview(changes, intent.comment)
