"""The counts that the sidebar of every page shows, from several features."""

from collections import Counter
from dataclasses import dataclass

from triage.benchmarks.alerts.queries import count_open_alerts
from triage.benchmarks.projects.actions import has_projects
from triage.cases import queries
from triage.cases.enums import State
from triage.cases.sync.models import SyncStatus, sync_status
from triage.cases.writes import select_writes
from triage.core.db import db
from triage.core.db.queries import CappedCount
from triage.people.accounts.access import current_member
from triage.people.accounts.models import Role


@dataclass(frozen=True)
class Sidebar:
    own_bugs: int
    counts: Counter[State]
    returned: int
    stuck_writes: int
    # None for a team without benchmarks.
    open_alerts: CappedCount | None
    status: SyncStatus


def sidebar() -> Sidebar:
    member = current_member()
    writes = db.session.scalars(select_writes()).all() if member.has_role(Role.ADMIN) else []
    return Sidebar(
        own_bugs=queries.profiler_loads()[member.id],
        counts=queries.state_counts(State.NOMINATED, State.ANALYZED, State.WAITING),
        returned=queries.count_returned(),
        stuck_writes=sum(write.is_stuck for write in writes),
        open_alerts=count_open_alerts() if has_projects() else None,
        status=sync_status(),
    )
