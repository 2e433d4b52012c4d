"""Compares two sets of results metric by metric, and decides whether the gate blocks."""

from triage.toolkit.reports.comparison.judging import Histories, compare
from triage.toolkit.reports.comparison.model import (
    Basis,
    Comparison,
    Difference,
    Effect,
    Magnitude,
    Problem,
    ProblemKind,
    effect_of,
)
from triage.toolkit.reports.comparison.noise import HISTORY_POINTS
from triage.toolkit.reports.comparison.pairing import pair_up, pooled
from triage.toolkit.reports.comparison.tally import Tally, tally_of

__all__ = [
    "HISTORY_POINTS",
    "Basis",
    "Comparison",
    "Difference",
    "Effect",
    "Histories",
    "Magnitude",
    "Problem",
    "ProblemKind",
    "Tally",
    "compare",
    "effect_of",
    "pair_up",
    "pooled",
    "tally_of",
]
