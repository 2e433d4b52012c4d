"""The result of a comparison. As JSON it is `codediff.json`, which is merged and uploaded."""

from typing import Literal

from msgspec import Struct

CODE_SIZE, INSTRUCTIONS, PERF_SCORE = "CodeSize", "Instructions", "PerfScore"

# By name. A metric that cannot be had is absent.
Metrics = dict[str, int | float]


class ChangedFunction(Struct, frozen=True):
    # Demangled.
    name: str
    configuration: str
    collection: str
    # Where it is, which tells local functions of one name apart.
    file: str
    # Empty on the side that lacks the function.
    base: Metrics
    head: Metrics


class Totals(Struct, frozen=True, kw_only=True):
    """Of one collection in one configuration."""

    configuration: str
    collection: str
    # The inputs that were compared, and those of them that are the same byte for byte.
    inputs: int
    identical: int
    changed_functions: int
    # Of all functions in the inputs that are not identical; those that are, are never measured.
    base: Metrics
    head: Metrics
    # PerfScore is from llvm-mca, and not the listing's own. It then covers changed functions only.
    is_estimate: bool = False
    # The inputs that cannot show all their data, such as objdump's text. The notes say what.
    partial: int = 0


class Miss(Struct, frozen=True):
    """An input that gave no code to compare."""

    configuration: str
    collection: str
    input: str
    side: Literal["base", "head", "both"]
    reason: str


class Example(Struct, frozen=True):
    """A function's listings, with what is no difference taken out.

    A line such as "; 12 equal lines", on both sides, stands for lines that are left out.
    """

    function: ChangedFunction
    base: list[str]
    head: list[str]
    is_cut: bool = False


class CodeDiff(Struct, frozen=True, kw_only=True):
    # This key marks a file as ours.
    perf_triage_codediff: Literal[1]
    totals: list[Totals]
    # The largest changes first. Where there are very many, `totals` counts more than are here.
    functions: list[ChangedFunction]
    misses: list[Miss] = []
    examples: list[Example] = []
    # Which commit the base is, and why; empty for two folders.
    baseline: str = ""
    baseline_reason: str = ""
    reproduce: str = ""
    # Such as a tool that was missing.
    notes: list[str] = []

    @property
    def any_diffs(self) -> bool:
        return any(each.changed_functions for each in self.totals)

    @property
    def partial_inputs(self) -> int:
        return sum(each.partial for each in self.totals)

    @property
    def is_clean(self) -> bool:
        """What is missed may differ, so it never passes as "no diffs"."""
        return not (self.any_diffs or self.misses)
