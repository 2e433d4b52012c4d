"""Checks the pool's promises after each sync, from Bugzilla, the script and the raw tables."""

from collections import Counter, defaultdict
from dataclasses import dataclass, field

import sqlalchemy as sa

from benchmarks.year.script import CAPACITY, Profiler
from tests.support.team import TAG, Team
from triage.cases.enums import AssignmentBasis, AssignmentEnding, State
from triage.cases.models import Assignment, Case
from triage.core.db import db


@dataclass
class Audit:
    team: Team
    # Bugs that were seen with neither a profiler in Bugzilla nor a reason to wait.
    orphans: set[int] = field(default_factory=set)
    over_capacity: int = 0
    given_while_away: int = 0
    # The most turns that anyone got ahead of an equal who could have taken those bugs.
    widest_lead: int = 0
    _leads: defaultdict[str, Counter[str]] = field(default_factory=lambda: defaultdict(Counter))
    _last_assignment: int = 0

    def look(self, bug_ids: list[int], present: list[Profiler]) -> None:
        db.session.rollback()
        cases = {case.bug_id: case for case in db.session.scalars(sa.select(Case))}
        self.orphans |= {id_ for id_ in bug_ids if self._is_orphan(id_, cases.get(id_))}
        query = sa.select(Assignment).where(Assignment.id > self._last_assignment)
        new = db.session.scalars(query.order_by(Assignment.id)).all()
        # Wind the loads back to before the rotation, then replay its picks.
        loads = Counter(c.profiler.email for c in cases.values() if c.state is State.ASSIGNED)
        loads.subtract(each.member.email for each in new if each.basis is AssignmentBasis.ROTATION)
        for assignment in new:
            self._last_assignment = assignment.id
            if assignment.basis is AssignmentBasis.ROTATION:
                self._judge(assignment, loads, {p.entry.email: p for p in present})
                loads[assignment.member.email] += 1
            if assignment.basis is not AssignmentBasis.RETURN:
                self._leads[assignment.member.email].clear()

    def _is_orphan(self, bug_id: int, case: Case | None) -> bool:
        whiteboard, assignee, asked = self.team.shown(bug_id)
        if TAG not in whiteboard:
            return False
        if case and case.state is State.ASSIGNED:
            return case.profiler.login not in (assignee, *asked)
        return not (case and case.state in (State.WAITING, State.ASKING) and case.state_reason)

    def _judge(self, pick: Assignment, loads: Counter[str], present: dict[str, Profiler]) -> None:
        chosen = pick.member.email
        self.over_capacity += loads[chosen] >= CAPACITY
        if chosen not in present:
            self.given_while_away += 1
            return
        declined = sa.select(Assignment).filter_by(
            bug_id=pick.bug_id, ending=AssignmentEnding.DECLINED
        )
        ruled_out = {chosen, *(each.member.email for each in db.session.scalars(declined))}
        for email, other in present.items():
            is_equal = other.entry.components == present[chosen].entry.components
            if is_equal and email not in ruled_out and loads[email] < CAPACITY:
                self._leads[email][chosen] += 1
                self.widest_lead = max(self.widest_lead, self._leads[email][chosen])
