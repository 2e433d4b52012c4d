"""The year's events, generated in advance so that every way of picking gets the same year."""

from dataclasses import dataclass
from random import Random

from triage.people.pool.roster.roster_file import RosterEntry

ITERATIONS = 4
CAPACITY = 2
HOURS_A_WEEK = 4
# Per working day. With the efforts below, this fills about 70% of the pool's hours.
ARRIVALS = 1.6
COMPONENT_SHARES = {
    "Core::Performance": 40,
    "Firefox::Untriaged": 15,
    "Core::Graphics": 18,
    "Core::Layout": 10,
    "Core::DOM: Core & HTML": 9,
    "Firefox::Menus": 8,
}
_SEATS = ("Core::Graphics", "Core::Graphics", "Core::Layout", "Core::DOM: Core & HTML")
_GENERALISTS = 4


@dataclass(frozen=True)
class Arrival:
    day: int
    component: str
    # The same for every profiler, so that a representative has no built-in advantage.
    hours: float
    is_handed_back: bool
    needs_question: bool
    # None if the reporter never answers.
    days_to_answer: int | None
    is_sent_back: bool
    # After its approval; None if nobody ever does.
    days_to_fix: int | None


@dataclass(frozen=True)
class Profiler:
    entry: RosterEntry
    weekday: int
    iterations: range
    # Days since the start.
    absences: tuple[range, ...]
    # The weeks in which other work takes their half day.
    missed_weeks: frozenset[int]

    def is_away(self, day: int) -> bool:
        return any(day in absence for absence in self.absences)


@dataclass(frozen=True)
class Script:
    weeks: int
    arrivals: list[Arrival]
    profilers: list[Profiler]

    @property
    def days_per_iteration(self) -> int:
        return self.weeks // ITERATIONS * 7


def draw_script(seed: int, weeks_per_iteration: int) -> Script:
    random, weeks = Random(seed), weeks_per_iteration * ITERATIONS
    arrivals, moment = [], random.expovariate(ARRIVALS)
    while moment < weeks * 5:
        week, weekday = divmod(int(moment), 5)
        arrivals.append(_draw_arrival(random, week * 7 + weekday))
        moment += random.expovariate(ARRIVALS)
    # With each new iteration, one generalist leaves and a newcomer takes their place.
    terms = [((seat,), range(ITERATIONS)) for seat in _SEATS]
    for leaving in range(1, _GENERALISTS + 1):
        terms += [((), range(leaving)), ((), range(leaving, ITERATIONS))]
    profilers = [
        _draw_profiler(random, number, components, iterations, weeks)
        for number, (components, iterations) in enumerate((t for t in terms if t[1]), start=1)
    ]
    return Script(weeks, arrivals, profilers)


def _draw_arrival(random: Random, day: int) -> Arrival:
    return Arrival(
        day=day,
        component=random.choices(list(COMPONENT_SHARES), list(COMPONENT_SHARES.values()))[0],
        hours=min(random.lognormvariate(0.5, 0.6), 8),
        is_handed_back=random.random() < 0.05,
        needs_question=random.random() < 0.2,
        days_to_answer=random.randint(1, 10) if random.random() < 0.7 else None,
        is_sent_back=random.random() < 0.12,
        days_to_fix=random.randint(3, 60) if random.random() < 0.6 else None,
    )


def _draw_profiler(
    random: Random, number: int, components: tuple[str, ...], iterations: range, weeks: int
) -> Profiler:
    entry = RosterEntry(
        f"Profiler {number}", f"p{number}@example.org", components, capacity=CAPACITY
    )
    length = weeks // ITERATIONS
    absences = []
    for iteration in iterations:
        if random.random() < 0.75:
            taken = random.choice((1, 2))
            first = (iteration * length + random.randrange(length - taken + 1)) * 7
            absences.append(range(first, first + taken * 7))
    missed = frozenset(week for week in range(weeks) if random.random() < 0.15)
    return Profiler(entry, number % 5, iterations, tuple(absences), missed)
