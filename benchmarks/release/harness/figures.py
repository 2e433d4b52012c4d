"""One row of a benchmark's table, and its target."""

from collections.abc import Sequence
from dataclasses import dataclass


@dataclass(frozen=True)
class Figure:
    # With its unit, such as "A first sync, s".
    name: str
    # One for each version. Today's is the last.
    values: Sequence[float]
    # Limits on today's value, and on its ratio to the release's.
    at_most: float | None = None
    ratio_at_most: float | None = None
    ratio_at_least: float | None = None

    @property
    def ratio(self) -> float | None:
        return self.values[-1] / self.values[0] if self.values[1:] and self.values[0] else None

    @property
    def misses_target(self) -> bool:
        if self.at_most is not None and self.values[-1] > self.at_most:
            return True
        if self.ratio is None:
            return False
        return not (self.ratio_at_least or 0) <= self.ratio <= (self.ratio_at_most or self.ratio)

    def cells(self) -> list[str]:
        limits = {
            "at most": self.at_most,
            "ratio at most": self.ratio_at_most,
            "ratio at least": self.ratio_at_least,
        }
        target = ", ".join(f"{word} {x:g}" for word, x in limits.items() if x is not None)
        ratio = "" if self.ratio is None else _format(self.ratio)
        return [self.name, *map(_format, self.values), ratio, target]


def _format(value: float) -> str:
    return f"{value:,.0f}" if value >= 100 else f"{value:.3g}"
