"""Compares two profiles by function and by category."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

from triage.lib.errors import InputError
from triage.lib.text import shorten
from triage.toolkit.profiles.formatting import WeightScale, format_share
from triage.toolkit.profiles.matching import FunctionPair, match_functions
from triage.toolkit.profiles.source_locations import module_of, with_places
from triage.toolkit.profiles.summary import (
    FindingKind,
    ProfileFunction,
    Summary,
    ThreadDetail,
    ThreadSummary,
)

MAX_FUNCTIONS = 25
# A share of the larger profile's work. Summaries omit light functions, so less is unreliable.
_MIN_CHANGE = 0.005
# Sets of events that measure the same thing. Most formats name no event.
_EQUIVALENT_EVENTS = (
    {"", "cpu", "samples", "cpu-clock", "task-clock"},
    {"cpu-clock:u", "task-clock:u"},
    {"", "wall"},
)


class IncomparableError(InputError):
    """The two profiles measure different things."""


class WeightChange(NamedTuple):
    name: str
    before: float
    after: float
    # None for a category.
    function: ProfileFunction | None = None

    @property
    def size(self) -> float:
        return self.after - self.before

    @property
    def place(self) -> str:
        return self.function.place if self.function else ""

    @property
    def title(self) -> str:
        return self.function.title if self.function else self.name


@dataclass(frozen=True)
class ProfileDifference:
    base: ThreadSummary
    head: ThreadSummary
    # The scale of the weights below.
    scale: WeightScale
    work: WeightChange
    # By self time. Both lists have the largest change first.
    functions: list[WeightChange]
    categories: list[WeightChange]
    # Caveats to show with the comparison.
    notes: list[str]

    def signed(self, change: WeightChange) -> str:
        return ("+" if change.size > 0 else "\N{MINUS SIGN}") + self.scale(abs(change.size))

    @property
    def verdict(self) -> str:
        before, after = self.work.before, self.work.after
        if after == before:
            text = f"The work is the same: {self.scale(after)}."
        else:
            text = (
                f"The work went from {self.scale(before)} to {self.scale(after)}, "
                f"{format_share(abs(after - before), before)} "
                f"{'more' if after > before else 'less'}."
            )
        if not self.functions:
            return f"{text} No function stands out."
        top = self.functions[0]
        text += f" The largest change is in {shorten(top.title, 160)}: {self.signed(top)}."
        grown = next((each for each in self.functions if each.size > 0), top)
        if grown is not top:
            text += f" The largest rise is in {shorten(grown.title, 160)}: {self.signed(grown)}."
        return text


def compare_profiles(base: Summary, head: Summary) -> ProfileDifference:
    """Compare the head's busiest thread with the base's thread of that name, or its busiest.

    Raise `IncomparableError` if the profiles measure different things.
    """
    scale, old_factor, new_factor = _common_scale(base, head)
    same_name = (t for t in base.threads if t.detail and t.title == head.thread.title)
    earlier = max(same_name, key=lambda thread: thread.busy, default=base.thread)
    old, new = earlier.detail or base.detail, head.detail
    work = WeightChange("Work", old.weight * old_factor, new.weight * new_factor)
    least = _MIN_CHANGE * max(work.before, work.after)

    def notable(changes: Iterable[WeightChange]) -> list[WeightChange]:
        rows = (
            c._replace(before=c.before * old_factor, after=c.after * new_factor) for c in changes
        )
        return sorted((r for r in rows if abs(r.size) > least), key=lambda r: -abs(r.size))

    # Cachegrind does not say in which file a function is defined.
    is_cachegrind = head.format == "cachegrind"
    pairs = match_functions(old.functions, new.functions, trusts_unique_names=is_cachegrind)
    return ProfileDifference(
        earlier,
        head.thread,
        scale,
        work,
        notable(function_changes(pairs))[:MAX_FUNCTIONS],
        notable(_category_changes(old, new, pairs)),
        list(_notes(base, head, earlier)),
    )


def _common_scale(base: Summary, head: Summary) -> tuple[WeightScale, float, float]:
    """Return a common scale, and the factor that converts each profile's weights to it."""
    events = {base.event, head.event}
    if len(events) == 1 or any(events <= alike for alike in _EQUIVALENT_EVENTS):
        if base.milliseconds_per_weight and head.milliseconds_per_weight:
            factors = base.milliseconds_per_weight, head.milliseconds_per_weight
            return WeightScale("milliseconds", 1), *factors
        if WeightScale.of(base) == WeightScale.of(head):
            return WeightScale.of(head), 1, 1
    raise IncomparableError(
        f"The profiles cannot be compared, since they count different things: {_unit_of(base)} "
        f"before, and {_unit_of(head)} after. Record both in the same way."
    )


def _unit_of(summary: Summary) -> str:
    unit = "time" if summary.milliseconds_per_weight else summary.unit
    return unit if summary.event in ("", unit) else f"{summary.event} ({unit})"


def _category_changes(
    old: ThreadDetail, new: ThreadDetail, pairs: list[FunctionPair]
) -> Iterator[WeightChange]:
    before, after = dict(old.categories), dict(new.categories)
    # A library or file that is used as a category may have another name in the other build.
    for pair in pairs:
        old_name, new_name = (module_of(f.library, f.file) if f else "" for f in pair)
        if old_name in before.keys() - after.keys() and new_name in after.keys() - before.keys():
            before[new_name] = before.pop(old_name)
    return (WeightChange(name, before.get(name, 0), after.get(name, 0)) for name in before | after)


def function_changes(pairs: list[FunctionPair]) -> Iterator[WeightChange]:
    """Yield each pair's self time before and after."""
    functions = with_places([each for before, after in pairs if (each := after or before)])
    for (old, new), function in zip(pairs, functions, strict=True):
        yield WeightChange(function.name, old.own if old else 0, new.own if new else 0, function)


def _notes(base: Summary, head: Summary, earlier: ThreadSummary) -> Iterator[str]:
    if earlier.title != head.thread.title:
        yield f"{shorten(head.thread.title)} is compared with {shorten(earlier.title)}."
    before, after = (
        [*each.notes, *(f.text for f in each.findings if f.kind is FindingKind.NO_SYMBOLS)]
        for each in (base, head)
    )
    yield from (note if note in after else f"Before: {note}" for note in before)
    yield from (f"After: {note}" for note in after if note not in before)
