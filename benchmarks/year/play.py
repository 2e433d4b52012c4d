"""Plays a script day by day: people act through the same actions as the pages call."""

from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass, field
from datetime import timedelta
from functools import partial

from benchmarks.installation import A_MONDAY
from benchmarks.year.audit import Audit
from benchmarks.year.script import HOURS_A_WEEK, Arrival, Profiler, Script
from tests.support.team import CAST, CORY, RITA, TESS, Team
from triage.cases import queries
from triage.cases.analysis import actions, questions
from triage.cases.audit import Actor
from triage.cases.enums import Source
from triage.cases.workload.handover import start_next_iteration
from triage.cases.writes import select_writes
from triage.core.db import db
from triage.notifications.dispatch import run_follow_up
from triage.people.accounts.members import require_member
from triage.people.pool.absences import add_absence
from triage.people.pool.terms import change_iteration

MEETING_WEEKDAY = 1
HOURS_TO_ASK, HOURS_TO_REWORK = 0.25, 1


@dataclass
class Work:
    arrival: Arrival
    hours_left: float
    happened: set[str] = field(default_factory=set)

    def is_first(self, event: str) -> bool:
        is_new = event not in self.happened
        self.happened.add(event)
        return is_new


class Year:
    def __init__(self, team: Team, script: Script) -> None:
        self.team, self.script, self.audit = team, script, Audit(team)
        self.bugs: dict[int, Work] = {}
        self.day = 0
        self._serving: list[Profiler] = []
        self._scheduled: defaultdict[int, list[Callable[[], None]]] = defaultdict(list)

    def play(self) -> None:
        for arrival in self.script.arrivals:
            self._scheduled[arrival.day].append(partial(self._file, arrival))
        for day in range(self.script.weeks * 7):
            self.day = day
            self.team.clock.sleep(A_MONDAY + timedelta(day, hours=9) - self.team.clock.now())
            if day % self.script.days_per_iteration == 0:
                self._start_iteration(day // self.script.days_per_iteration)
            for action in self._scheduled.pop(day, ()):
                action()
            if day % 7 < 5:
                self._work_a_day()

    def _work_a_day(self) -> None:
        week, weekday = divmod(self.day, 7)
        self._sync()
        run_follow_up()
        if weekday == MEETING_WEEKDAY:
            self._meet()
        for profiler in self._present():
            if profiler.weekday == weekday and week not in profiler.missed_weeks:
                self._profile(profiler)

    def _present(self) -> list[Profiler]:
        return [profiler for profiler in self._serving if not profiler.is_away(self.day)]

    def _sync(self) -> None:
        self.team.catch_up()
        if writes := db.session.scalars(select_writes()).all():
            raise RuntimeError(f"A write of day {self.day} failed: {writes[0].reason}")
        self.audit.look(list(self.bugs), self._present())

    def _start_iteration(self, number: int) -> None:
        self._serving = [p for p in self.script.profilers if number in p.iterations]
        for profiler in self._serving:
            self.team.site.add_user(profiler.entry.email)
        staff = [entry for entry in CAST if entry.roles]
        self.team.add_members(*staff, *(profiler.entry for profiler in self._serving), replace=True)
        admin, days = require_member(CORY), self.script.days_per_iteration
        if number:
            start_next_iteration(Actor.of(admin, Source.WEB), hand_over=())
        change_iteration(ends_on=A_MONDAY.date() + timedelta(self.day + days - 1))
        for profiler in self._serving:
            for absence in profiler.absences:
                if absence.start // days == number:
                    first, last = (A_MONDAY.date() + timedelta(absence[end]) for end in (0, -1))
                    add_absence(admin, require_member(profiler.entry.email), first, last)

    def _file(self, arrival: Arrival) -> None:
        self.bugs[self.team.file(component=arrival.component)] = Work(arrival, arrival.hours)

    def _profile(self, profiler: Profiler) -> None:
        """Work through a profiler's queue, with syncs in between that refill freed slots."""
        hours = float(HOURS_A_WEEK)
        while hours > 0 and (queue := queries.queue_of(require_member(profiler.entry.email))):
            bug_id = queue[0].bug_id
            hours -= self._work_on(bug_id, profiler.entry.email, hours)
            if self.bugs[bug_id].hours_left <= 0 or hours > 0:
                self._sync()

    def _work_on(self, bug_id: int, email: str, hours: float) -> float:
        """Return the hours that it took."""
        work, member = self.bugs[bug_id], require_member(email)
        if work.arrival.is_handed_back and work.is_first("hand-back"):
            actions.hand_back(bug_id, member, Source.WEB, reason="It needs a phone.")
            return min(hours, HOURS_TO_ASK)
        if work.arrival.needs_question and work.is_first("question"):
            questions.ask(bug_id, member, Source.WEB, question="Can you attach a profile?")
            if days := work.arrival.days_to_answer:
                answer = partial(self.team.edit, bug_id, RITA, "Here it is.")
                self._scheduled[self.day + days].append(answer)
            return min(hours, HOURS_TO_ASK)
        spent = min(hours, work.hours_left)
        work.hours_left -= spent
        if work.hours_left <= 0:
            self.team.analyze(bug_id, email, component="Core::Layout", priority="p3")
        return spent

    def _meet(self) -> None:
        for bug_id in [case.bug_id for case in db.session.scalars(queries.select_agenda())]:
            work = self.bugs[bug_id]
            if work.arrival.is_sent_back and work.is_first("send-back"):
                work.hours_left = HOURS_TO_REWORK
                self.team.send_back(bug_id, TESS)
                continue
            self.team.approve(bug_id, TESS)
            if days := work.arrival.days_to_fix:
                fix = partial(self.team.edit, bug_id, status="RESOLVED", resolution="FIXED")
                self._scheduled[self.day + days].append(fix)
        self._sync()
