"""The settings of the gate: which significant regressions block a merge."""

from fnmatch import fnmatchcase
from typing import Annotated

from pydantic import Field

from triage.lib.settings import Section
from triage.toolkit.reports.identity import without_labels

Pattern = Annotated[str, Field(min_length=1, max_length=500)]


class GateSettings(Section):
    min_percent: float = Field(2, ge=0, le=1000)
    never_block: tuple[Pattern, ...] = Field((), max_length=100)
    strict: bool = False

    def blocks(self, benchmark: str, metric: str, size: float) -> bool:
        """Return whether a significant regression of this size blocks the merge."""
        # From 1 to 1.02 is 2%, whichever way the division rounds.
        is_large_enough = 100 * abs(size) >= self.min_percent * (1 - 1e-9)
        return is_large_enough and not self.exempts(benchmark, metric)

    def exempts(self, benchmark: str, metric: str) -> bool:
        """Return whether `never_block` matches either name, with or without added labels."""
        return any(
            # Brackets are plain text, since many benchmarks have them in their names.
            fnmatchcase(name, pattern.replace("[", "[[]"))
            for pattern in self.never_block
            for name in (benchmark, without_labels(benchmark), metric)
        )
