"""Loads a range of commits from one metric's history, on one or more systems."""

from collections.abc import Sequence
from dataclasses import dataclass

from triage.benchmarks.history.series import SeriesValue, commits_of, values_before
from triage.benchmarks.models import Commit, Series

MAX_POINTS = 1000


@dataclass(frozen=True)
class Window:
    # The oldest first.
    commits: list[Commit]
    lines: list[tuple[Series, list[SeriesValue]]]
    has_earlier: bool = False

    @property
    def commit_at(self) -> dict[int, Commit]:
        return {commit.position: commit for commit in self.commits}


def window_before(series: Sequence[Series], position: int | None, count: int) -> Window:
    """Return the last `count` commits before that position, or the latest if it is None."""
    lines = [(each, values_before(each.id, position, count + 1)) for each in series]
    positions = sorted({point.position for _, points in lines for point in points})
    if not positions:
        return Window([], [])
    # The row limit may truncate a line with many runs per commit. All lines must start together.
    cut = [line[0].position for each, line in lines if line and _has_more(each, line[0])]
    start = min(max([positions[-count:][0], *cut]), positions[-1])
    kept = [(each, [p for p in points if p.position >= start]) for each, points in lines]
    return _window(kept, has_earlier=bool(cut) or start > positions[0])


def _has_more(series: Series, first: SeriesValue) -> bool:
    return bool(values_before(series.id, first.position, 1))


def _window(lines: list[tuple[Series, list[SeriesValue]]], *, has_earlier: bool = False) -> Window:
    commits = commits_of([point for _, points in lines for point in points])
    # Skip a commit that was moved or erased meanwhile.
    lines = [(each, [p for p in points if p.position in commits]) for each, points in lines]
    ordered = [commits[position] for position in sorted(commits)]
    return Window(ordered, [line for line in lines if line[1]], has_earlier)
