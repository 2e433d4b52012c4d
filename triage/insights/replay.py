"""Replays one bug's audit trail to compute its facts, which docs/insights.md defines."""

from dataclasses import dataclass, field
from datetime import UTC, date, datetime, timedelta, tzinfo

from triage.insights.facts import (
    TEAM,
    Fact,
    Facts,
    Flow,
    Measure,
    Place,
    Reading,
    Review,
    pair,
    tick_at,
    ticks_in,
)
from triage.insights.trail import Deed, Finding, Step, Trail, Turn, standing

_BEFORE_ANALYSIS = frozenset({Place.WAITING, Place.PARKED, Place.ASSIGNED})
_RUNS_IN = {
    Measure.TO_ANALYSIS: _BEFORE_ANALYSIS,
    Measure.TO_DECISION: _BEFORE_ANALYSIS | {Place.ANALYZED},
    Measure.ASKING: frozenset({Place.ASKING}),
}
_DECISIONS = (Deed.APPROVED, Deed.CONFIRMED)


@dataclass
class _Clock:
    measure: Measure
    started_at: datetime
    owner: int = TEAM
    elapsed: timedelta = timedelta(0)
    is_finished: bool = False

    def runs_in(self, place: Place | None) -> bool:
        return not self.is_finished and place in _RUNS_IN[self.measure]


@dataclass
class _Round:
    number: int
    # Inherited, or first assigned as a preview: the clocks start at our first real assignment.
    awaits_assignment: bool = False
    was_assigned: bool = False
    has_analysis: bool = False
    is_decided: bool = False
    clocks: dict[Measure, _Clock] = field(default_factory=dict)


def facts_of(trail: Trail, zone: tzinfo) -> Facts:
    return _Replay(trail, zone).finish()


def arrivals_of(trail: Trail) -> list[int]:
    """Return the IDs of the events at which the bug entered the backlog, as `facts_of` counts."""
    return _Replay(trail, UTC).arrivals


class _Replay:
    def __init__(self, trail: Trail, zone: tzinfo) -> None:
        self._trail, self._zone, self._facts = trail, zone, Facts()
        self._round = _Round(-1)
        self._place: Place | None = None
        self._now = self._entered_at = datetime.fromtimestamp(0, zone)
        self._was_in_backlog = False
        self.arrivals: list[int] = []
        self._turn: Turn | None = None
        self._own_clock: _Clock | None = None
        self._reviewed: set[int] = set()
        self._approval: tuple[datetime, str] | None = None
        for step in standing(trail.steps):
            self._apply(step)

    def _apply(self, step: Step) -> None:
        is_inherited = step.deed is Deed.INHERITED
        self._advance(step.learnt_at if is_inherited else min(step.occurred_at, step.learnt_at))
        if step.round != self._round.number:
            self._record_clocks(None)
            has_analysis = is_inherited and step.place not in _BEFORE_ANALYSIS
            self._round = _Round(step.round, is_inherited, has_analysis=has_analysis)
        if step.deed is Deed.ASSIGNED:
            self._assign(step)
        elif step.deed is Deed.ANALYZED:
            self._analyze(step.finding)
        elif step.deed in (*_DECISIONS, Deed.SENT_BACK):
            self._review(step)
        self._move(step, self._place_after(step))
        self._update_clocks()

    def finish(self) -> Facts:
        self._record_clocks(self._place)
        if self._place:
            since = self._entered_at
            self._add(Measure.AGES, pair(self._place, self._day_of(since)), at=since)
        if self._turn and self._place is Place.ASSIGNED:
            self._add(Measure.IN_HAND, self._turn.member, at=self._turn.started_at)
        if self._approval:
            approved_at, priority = self._approval
            self._add(Measure.FATES, pair(self._trail.fate, priority), at=approved_at)
        for turn in self._trail.turns:
            if not turn.is_return:
                self._add(Measure.ASSIGNMENTS, turn.member, at=turn.started_at)
        for effort in self._trail.efforts:
            self._add(Measure.MINUTES, effort.member, effort.minutes, at=effort.logged_at)
        return Facts({fact: amount for fact, amount in self._facts.items() if amount})

    def _advance(self, moment: datetime) -> None:
        # A step that was seen late may be dated before the previous step.
        moment = max(moment, self._now)
        for clock in (*self._round.clocks.values(), self._own_clock):
            if clock and clock.runs_in(self._place):
                clock.elapsed += moment - self._now
        self._now = moment

    def _assign(self, step: Step) -> None:
        turns = reversed(self._trail.turns)
        self._turn = next((turn for turn in turns if turn.covers(step.learnt_at)), None)
        self._record_own_clock(None)
        if self._turn:
            self._round.was_assigned, self._round.awaits_assignment = True, False
            if not self._turn.is_return:
                self._own_clock = _Clock(Measure.TO_ANALYSIS, self._now, self._turn.member)
        elif not self._round.was_assigned:
            self._round.awaits_assignment, self._round.clocks = True, {}

    def _analyze(self, finding: Finding | None) -> None:
        if self._round.has_analysis:
            return  # This only completes the analysis that awaits a decision.
        self._round.has_analysis = True
        self._finish_clock(Measure.TO_ANALYSIS)
        if finding and finding.author:
            self._add(Measure.ANALYSES, finding.author)
            if self._own_clock and self._own_clock.owner == finding.author:
                self._own_clock.is_finished = True

    def _review(self, step: Step) -> None:
        finding = step.finding
        owners = (TEAM, finding.author) if finding and finding.author else (TEAM,)
        is_accepted = step.deed in _DECISIONS
        if finding and finding.id not in self._reviewed and not self._round.is_decided:
            self._reviewed.add(finding.id)
            for owner in owners:
                review = Review.ACCEPTED if is_accepted else Review.SENT_BACK
                self._add(Measure.REVIEWS, review, owner=owner)
        if not is_accepted or self._round.is_decided:
            return
        self._round.is_decided = True
        self._finish_clock(Measure.TO_DECISION)
        if step.priority:
            self._approval = self._now, step.priority
        if step.priority and finding and finding.priority:
            for owner in owners:
                self._add(Measure.PRIORITIES, pair(finding.priority, step.priority), owner=owner)

    def _place_after(self, step: Step) -> Place | None:
        if step.place is Place.ASSIGNED and self._turn is None:
            return Place.WAITING  # A preview.
        stays_parked = self._place is Place.PARKED and step.deed is not Deed.UNPARKED
        if step.place is Place.WAITING and (step.deed is Deed.PARKED or stays_parked):
            return Place.PARKED
        return step.place

    def _move(self, step: Step, place: Place | None) -> None:
        if place is self._place:
            return
        if self._place:
            self._add(Measure.MOVES, self._place, -1)
        elif step.deed is Deed.INHERITED:
            self._add(Measure.FLOW, Flow.INHERITED)
            self._entered_at = min(step.occurred_at, self._now)
        else:
            self._add(Measure.FLOW, Flow.RETURNED if self._was_in_backlog else Flow.NEW)
            self.arrivals.append(step.event_id)
            self._entered_at = self._now
        if place:
            self._add(Measure.MOVES, place)
        else:
            self._add(Measure.FLOW, Flow.DECIDED if step.deed in _DECISIONS else Flow.DROPPED)
        self._place, self._was_in_backlog = place, True

    def _update_clocks(self) -> None:
        clocks = self._round.clocks
        if self._place in _BEFORE_ANALYSIS:
            self._round.has_analysis = False
            if not (clocks or self._round.awaits_assignment or self._round.is_decided):
                for measure in (Measure.TO_ANALYSIS, Measure.TO_DECISION):
                    clocks[measure] = _Clock(measure, self._now)
        if self._place is Place.ASKING:
            clocks.setdefault(Measure.ASKING, _Clock(Measure.ASKING, self._now))
        elif self._place is not Place.ASSIGNED:
            self._record_own_clock(None)

    def _finish_clock(self, measure: Measure) -> None:
        if clock := self._round.clocks.get(measure):
            clock.is_finished = True

    def _record_clocks(self, place: Place | None) -> None:
        if place is not Place.ASKING:
            self._finish_clock(Measure.ASKING)
        for clock in self._round.clocks.values():
            self._record_clock(clock, place)
        self._record_own_clock(place)

    def _record_own_clock(self, place: Place | None) -> None:
        if self._own_clock:
            self._record_clock(self._own_clock, place)
        self._own_clock = None

    def _record_clock(self, clock: _Clock, place: Place | None) -> None:
        if clock.runs_in(place):
            key = pair(Reading.RUNNING, tick_at(self._now - clock.elapsed))
        else:
            reading = Reading.FINISHED if clock.is_finished else Reading.STOPPED
            key = pair(reading, ticks_in(clock.elapsed))
        self._add(clock.measure, key, at=clock.started_at, owner=clock.owner)

    def _add(
        self,
        measure: Measure,
        key: object,
        amount: int = 1,
        *,
        at: datetime | None = None,
        owner: int = TEAM,
    ) -> None:
        self._facts[Fact(self._day_of(at or self._now), measure, str(key), owner)] += amount

    def _day_of(self, moment: datetime) -> date:
        return moment.astimezone(self._zone).date()
