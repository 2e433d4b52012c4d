"""Compares two sets of results metric by metric, and decides whether the gate blocks."""

from triage.toolkit.reports.comparison.model import (
    Comparison,
    ComparisonProblem,
    Effect,
    Magnitude,
    MetricDifference,
    NoiseBasis,
    ProblemKind,
    effect_of,
)
from triage.toolkit.reports.comparison.noise import HISTORY_POINTS
from triage.toolkit.reports.comparison.pairing import pair_results, pool_results
from triage.toolkit.reports.comparison.tally import Tally, tally_of
from triage.toolkit.reports.comparison.verdicts import Histories, compare

__all__ = [
    "HISTORY_POINTS",
    "Comparison",
    "ComparisonProblem",
    "Effect",
    "Histories",
    "Magnitude",
    "MetricDifference",
    "NoiseBasis",
    "ProblemKind",
    "Tally",
    "compare",
    "effect_of",
    "pair_results",
    "pool_results",
    "tally_of",
]
