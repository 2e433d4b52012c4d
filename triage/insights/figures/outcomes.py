"""Figures on analyses: how long they take, how they are reviewed, and whether bugs get fixed."""

from collections import Counter
from collections.abc import Sequence

from pydantic import BaseModel

from triage.core.charts import Kind
from triage.insights.facts import Fate, Measure, Review, Tally, combined, pair, unpair
from triage.insights.figures.figure import Axis, Column, Figure, percent
from triage.insights.figures.survival import Estimate, Times
from triage.lib.text import counted

_CLOCKS = {
    Measure.TO_ANALYSIS: ("time-to-analysis", "Time to analysis"),
    Measure.TO_DECISION: ("time-to-decision", "Time to decision"),
    Measure.ASKING: ("time-asking", "Time spent asking"),
}
_FATES = {
    Fate.FIXED: ("Fixed", 3),
    Fate.OPEN: ("Still open", 2),
    Fate.CLOSED: ("Ended otherwise", 6),
}


class Duration(BaseModel):
    bugs: int
    unfinished: int
    median: Estimate | None
    p90: Estimate | None

    @classmethod
    def of(cls, clocks: Counter[str], now: int) -> "Duration":
        times = Times.read(clocks, now)
        return cls(
            bugs=times.count,
            unfinished=times.unfinished.total(),
            median=times.percentile(50),
            p90=times.percentile(90),
        )

    @property
    def in_words(self) -> str:
        if not self.bugs:
            return "No clock started in this period."
        counts = f"{counted(self.bugs, 'bug')}, {self.unfinished:,} unfinished."
        if self.median is None:
            return f"Too early to say; {counts}"
        p90 = self.p90.in_words if self.p90 else "not known yet"
        return f"Median {self.median.in_words}, 90th percentile {p90}; {counts}"


class Ratio(BaseModel):
    count: int
    of: int
    percent: int | None

    @classmethod
    def between(cls, count: int, of: int) -> "Ratio":
        return cls(count=count, of=of, percent=percent(count, of))

    def in_words(self, noun: str, plural: str, verb: str) -> str:
        if not self.of:
            return f"No {plural} in this period."
        return f"{self.count:,} of {counted(self.of, noun, plural)} {verb} ({self.percent}%)."


def sent_back(reviews: Counter[str]) -> Ratio:
    return Ratio.between(reviews[Review.SENT_BACK], reviews.total())


def agreement(priorities: Counter[str]) -> Ratio:
    kept = sum(count for key, count in priorities.items() if len(set(unpair(key))) == 1)
    return Ratio.between(kept, priorities.total())


def fixed(fates: Counter[str]) -> Ratio:
    count = sum(count for key, count in fates.items() if unpair(key)[0] == Fate.FIXED)
    return Ratio.between(count, fates.total())


def time_figure(axis: Axis, tallies: Sequence[Tally], measure: Measure, now: int) -> Figure:
    steps = [Duration.of(tally[measure], now) for tally in tallies]
    return axis.figure(
        *_CLOCKS[measure],
        Duration.of(combined(tallies, measure), now).in_words,
        Kind.LINES,
        Column("median_days", "Median", [step.median for step in steps], 1),
        Column("p90_days", "90th percentile", [step.p90 for step in steps], 2, is_dashed=True),
        Column("bugs", "Bugs", [step.bugs for step in steps]),
        Column("unfinished", "Unfinished", [step.unfinished for step in steps]),
        unit="days",
    )


def sent_back_figure(axis: Axis, tallies: Sequence[Tally]) -> Figure:
    steps = [sent_back(tally[Measure.REVIEWS]) for tally in tallies]
    whole = sent_back(combined(tallies, Measure.REVIEWS))
    return axis.figure(
        "sent-back",
        "Sent back",
        whole.in_words("reviewed analysis", "reviewed analyses", "went back"),
        Kind.STACKED_BARS,
        Column("accepted", "Accepted", [step.of - step.count for step in steps], 1),
        Column("sent_back", "Sent back", [step.count for step in steps], 2),
        Column("percent", "% sent back", [step.percent for step in steps]),
    )


def agreement_figure(axis: Axis, tallies: Sequence[Tally]) -> Figure:
    steps = [agreement(tally[Measure.PRIORITIES]) for tally in tallies]
    whole = agreement(combined(tallies, Measure.PRIORITIES))
    return axis.figure(
        "agreement",
        "Agreement on priority",
        whole.in_words("approved analysis", "approved analyses", "kept the suggested priority"),
        Kind.STACKED_BARS,
        Column("kept", "Kept", [step.count for step in steps], 1),
        Column("changed", "Changed", [step.of - step.count for step in steps], 2),
        Column("percent", "% kept", [step.percent for step in steps]),
    )


def priorities_figure(pairs: Counter[str], choices: Sequence[str]) -> Figure:
    others = sorted({priority for key in pairs for priority in unpair(key)} - set(choices))
    priorities = [*choices, *others]
    changes = [(-count, *unpair(key)) for key, count in pairs.items() if len(set(unpair(key))) > 1]
    summary = "No suggestion was changed."
    if changes:
        count, suggested, final = min(changes)
        summary = f"The commonest change is from {suggested} to {final}: {counted(-count, 'bug')}."
    columns = (
        Column(f"final_{p}", f"Became {p}", [pairs[pair(s, p)] for s in priorities], index + 1)
        for index, p in enumerate(priorities)
    )
    axis = Axis(
        Column("suggested", "Suggested", priorities), [f"Suggested {p}" for p in priorities]
    )
    title = "Suggested and final priority"
    return axis.figure("priorities", title, summary, Kind.STACKED_ROWS, *columns)


def fixed_figure(fates: Counter[str], choices: Sequence[str]) -> Figure:
    priorities = [*choices, *sorted({unpair(key)[1] for key in fates} - set(choices))]
    counts = {fate: [fates[pair(fate, priority)] for priority in priorities] for fate in _FATES}
    shares = [percent(row[0], sum(row)) for row in zip(*counts.values(), strict=True)]
    return Axis.of_names("priority", "Priority", priorities).figure(
        "fixed",
        "Approved bugs that were fixed",
        fixed(fates).in_words("approved bug", "approved bugs", "fixed by now"),
        Kind.STACKED_ROWS,
        *(Column(fate, name, counts[fate], colour) for fate, (name, colour) in _FATES.items()),
        Column("percent", "% fixed", shares),
    )
