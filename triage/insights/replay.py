"""Replays one bug's audit trail to compute its facts, which docs/insights.md defines."""

from dataclasses import dataclass, field
from datetime import UTC, date, datetime, timedelta, tzinfo

from triage.cases.enums import EventKind
from triage.insights.facts import (
    TEAM,
    BacklogFlow,
    BacklogStage,
    ClockState,
    Fact,
    FactMeasure,
    Facts,
    Review,
    join_key,
    tick_at,
    ticks_in,
)
from triage.insights.trail import Trail, TrailAnalysis, TrailAssignment, TrailStep, effective_steps

_BEFORE_ANALYSIS = frozenset({BacklogStage.WAITING, BacklogStage.PARKED, BacklogStage.ASSIGNED})
_RUNS_IN = {
    FactMeasure.TO_ANALYSIS: _BEFORE_ANALYSIS,
    FactMeasure.TO_DECISION: _BEFORE_ANALYSIS | {BacklogStage.ANALYZED},
    FactMeasure.ASKING: frozenset({BacklogStage.ASKING}),
}
_DECISIONS = (EventKind.APPROVED, EventKind.CONFIRMED)


@dataclass
class _Clock:
    measure: FactMeasure
    started_at: datetime
    owner: int = TEAM
    elapsed: timedelta = timedelta(0)
    is_finished: bool = False

    def runs_in(self, stage: BacklogStage | None) -> bool:
        return not self.is_finished and stage in _RUNS_IN[self.measure]


@dataclass
class _Round:
    number: int
    # Inherited, or first assigned as a preview: the clocks start at our first real assignment.
    awaits_assignment: bool = False
    was_assigned: bool = False
    has_analysis: bool = False
    is_decided: bool = False
    clocks: dict[FactMeasure, _Clock] = field(default_factory=dict)


def facts_of(trail: Trail, zone: tzinfo) -> Facts:
    return _Replay(trail, zone).finish()


def arrivals_of(trail: Trail) -> list[int]:
    """Return the IDs of the events at which the bug entered the backlog, as `facts_of` counts."""
    return _Replay(trail, UTC).arrivals


class _Replay:
    def __init__(self, trail: Trail, zone: tzinfo) -> None:
        self._trail, self._zone, self._facts = trail, zone, Facts()
        self._round = _Round(-1)
        self._stage: BacklogStage | None = None
        self._now = self._entered_at = datetime.fromtimestamp(0, zone)
        self._was_in_backlog = False
        self.arrivals: list[int] = []
        self._assignment: TrailAssignment | None = None
        self._own_clock: _Clock | None = None
        self._reviewed: set[int] = set()
        self._approval: tuple[datetime, str] | None = None
        for step in effective_steps(trail.steps):
            self._apply(step)

    def _apply(self, step: TrailStep) -> None:
        is_inherited = step.kind is EventKind.INHERITED
        self._advance(step.learnt_at if is_inherited else min(step.occurred_at, step.learnt_at))
        if step.round != self._round.number:
            self._record_clocks(None)
            has_analysis = is_inherited and step.stage not in _BEFORE_ANALYSIS
            self._round = _Round(step.round, is_inherited, has_analysis=has_analysis)
        if step.kind is EventKind.ASSIGNED:
            self._assign(step)
        elif step.kind is EventKind.ANALYZED:
            self._analyze(step.analysis)
        elif step.kind in (*_DECISIONS, EventKind.SENT_BACK):
            self._review(step)
        self._move(step, self._stage_after(step))
        self._update_clocks()

    def finish(self) -> Facts:
        self._record_clocks(self._stage)
        if self._stage:
            since = self._entered_at
            self._add(FactMeasure.AGES, join_key(self._stage, self._day_of(since)), at=since)
        if (current := self._assignment) and self._stage is BacklogStage.ASSIGNED:
            self._add(FactMeasure.IN_HAND, current.member, at=current.started_at)
        if self._approval:
            approved_at, priority = self._approval
            key = join_key(self._trail.final_status, priority)
            self._add(FactMeasure.FATES, key, at=approved_at)
        for assignment in self._trail.assignments:
            if not assignment.is_return:
                self._add(FactMeasure.ASSIGNMENTS, assignment.member, at=assignment.started_at)
        for logged in self._trail.logged_times:
            self._add(FactMeasure.MINUTES, logged.member, logged.minutes, at=logged.logged_at)
        return Facts({fact: amount for fact, amount in self._facts.items() if amount})

    def _advance(self, moment: datetime) -> None:
        # A step that was seen late may be dated before the previous step.
        moment = max(moment, self._now)
        for clock in (*self._round.clocks.values(), self._own_clock):
            if clock and clock.runs_in(self._stage):
                clock.elapsed += moment - self._now
        self._now = moment

    def _assign(self, step: TrailStep) -> None:
        latest_first = reversed(self._trail.assignments)
        self._assignment = next((a for a in latest_first if a.covers(step.learnt_at)), None)
        self._record_own_clock(None)
        if current := self._assignment:
            self._round.was_assigned, self._round.awaits_assignment = True, False
            if not current.is_return:
                self._own_clock = _Clock(FactMeasure.TO_ANALYSIS, self._now, current.member)
        elif not self._round.was_assigned:
            self._round.awaits_assignment, self._round.clocks = True, {}

    def _analyze(self, analysis: TrailAnalysis | None) -> None:
        if self._round.has_analysis:
            return  # This only completes the analysis that awaits a decision.
        self._round.has_analysis = True
        self._finish_clock(FactMeasure.TO_ANALYSIS)
        if analysis and analysis.author:
            self._add(FactMeasure.ANALYSES, analysis.author)
            if self._own_clock and self._own_clock.owner == analysis.author:
                self._own_clock.is_finished = True

    def _review(self, step: TrailStep) -> None:
        analysis = step.analysis
        owners = (TEAM, analysis.author) if analysis and analysis.author else (TEAM,)
        is_accepted = step.kind in _DECISIONS
        if analysis and analysis.id not in self._reviewed and not self._round.is_decided:
            self._reviewed.add(analysis.id)
            for owner in owners:
                review = Review.ACCEPTED if is_accepted else Review.SENT_BACK
                self._add(FactMeasure.REVIEWS, review, owner=owner)
        if not is_accepted or self._round.is_decided:
            return
        self._round.is_decided = True
        self._finish_clock(FactMeasure.TO_DECISION)
        if step.priority:
            self._approval = self._now, step.priority
        if step.priority and analysis and analysis.priority:
            pair = join_key(analysis.priority, step.priority)
            for owner in owners:
                self._add(FactMeasure.PRIORITIES, pair, owner=owner)

    def _stage_after(self, step: TrailStep) -> BacklogStage | None:
        if step.stage is BacklogStage.ASSIGNED and self._assignment is None:
            return BacklogStage.WAITING  # A preview.
        stays_parked = self._stage is BacklogStage.PARKED and step.kind is not EventKind.UNPARKED
        if step.stage is BacklogStage.WAITING and (step.kind is EventKind.PARKED or stays_parked):
            return BacklogStage.PARKED
        return step.stage

    def _move(self, step: TrailStep, stage: BacklogStage | None) -> None:
        if stage is self._stage:
            return
        if self._stage:
            self._add(FactMeasure.MOVES, self._stage, -1)
        elif step.kind is EventKind.INHERITED:
            self._add(FactMeasure.FLOW, BacklogFlow.INHERITED)
            self._entered_at = min(step.occurred_at, self._now)
        else:
            way_in = BacklogFlow.RETURNED if self._was_in_backlog else BacklogFlow.NEW
            self._add(FactMeasure.FLOW, way_in)
            self.arrivals.append(step.event_id)
            self._entered_at = self._now
        if stage:
            self._add(FactMeasure.MOVES, stage)
        else:
            way_out = BacklogFlow.DECIDED if step.kind in _DECISIONS else BacklogFlow.DROPPED
            self._add(FactMeasure.FLOW, way_out)
        self._stage, self._was_in_backlog = stage, True

    def _update_clocks(self) -> None:
        clocks = self._round.clocks
        if self._stage in _BEFORE_ANALYSIS:
            self._round.has_analysis = False
            if not (clocks or self._round.awaits_assignment or self._round.is_decided):
                for measure in (FactMeasure.TO_ANALYSIS, FactMeasure.TO_DECISION):
                    clocks[measure] = _Clock(measure, self._now)
        if self._stage is BacklogStage.ASKING:
            clocks.setdefault(FactMeasure.ASKING, _Clock(FactMeasure.ASKING, self._now))
        elif self._stage is not BacklogStage.ASSIGNED:
            self._record_own_clock(None)

    def _finish_clock(self, measure: FactMeasure) -> None:
        if clock := self._round.clocks.get(measure):
            clock.is_finished = True

    def _record_clocks(self, stage: BacklogStage | None) -> None:
        if stage is not BacklogStage.ASKING:
            self._finish_clock(FactMeasure.ASKING)
        for clock in self._round.clocks.values():
            self._record_clock(clock, stage)
        self._record_own_clock(stage)

    def _record_own_clock(self, stage: BacklogStage | None) -> None:
        if self._own_clock:
            self._record_clock(self._own_clock, stage)
        self._own_clock = None

    def _record_clock(self, clock: _Clock, stage: BacklogStage | None) -> None:
        if clock.runs_in(stage):
            key = join_key(ClockState.RUNNING, tick_at(self._now - clock.elapsed))
        else:
            state = ClockState.FINISHED if clock.is_finished else ClockState.STOPPED
            key = join_key(state, ticks_in(clock.elapsed))
        self._add(clock.measure, key, at=clock.started_at, owner=clock.owner)

    def _add(
        self,
        measure: FactMeasure,
        key: object,
        amount: int = 1,
        *,
        at: datetime | None = None,
        owner: int = TEAM,
    ) -> None:
        self._facts[Fact(self._day_of(at or self._now), measure, str(key), owner)] += amount

    def _day_of(self, moment: datetime) -> date:
        return moment.astimezone(self._zone).date()
