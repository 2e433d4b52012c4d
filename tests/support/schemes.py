"""The schemes that behaviour tests run under, and what Bugzilla is to show in each."""

from dataclasses import dataclass

import pytest


@dataclass(frozen=True)
class SchemeValues:
    """A scheme's expected values, written out so that tests do not get them from the product."""

    settings: dict
    field: str
    empty: str
    needs_analysis: str
    asking: str
    analyzed: str
    nominated: str
    declined: str
    # The value for each priority that is offered, the most urgent first.
    ratings: dict

    @property
    def top(self):
        return next(iter(self.ratings))

    @property
    def lower(self):
        return list(self.ratings)[1]


SCHEMES = {
    "tags": SchemeValues(
        {},
        "whiteboard",
        empty="",
        needs_analysis="[qf:needs-analysis]",
        asking="[qf:needs-analysis]",
        analyzed="[qf:analyzed]",
        nominated="[qf:?]",
        declined="[qf-]",
        ratings={"p1": "[qf:p1]", "p3": "[qf:p3]", "p5": "[qf:p5]"},
    ),
    "impact": SchemeValues(
        {"preset": "impact"},
        "cf_performance_impact",
        empty="---",
        needs_analysis="?",
        asking="pending-needinfo",
        analyzed="?",
        nominated="?",
        declined="none",
        ratings={"high": "high", "medium": "medium", "low": "low", "none": "none"},
    ),
    "own tags": SchemeValues(
        {
            "prefix": "perf",
            "needs_analysis": "profile-me",
            "analyzed": "profiled",
            "priorities": ["now", "later", "eventually"],
        },
        "whiteboard",
        empty="",
        needs_analysis="[perf:profile-me]",
        asking="[perf:profile-me]",
        analyzed="[perf:profiled]",
        nominated="[perf:?]",
        declined="[perf-]",
        ratings={"now": "[perf:now]", "later": "[perf:later]", "eventually": "[perf:eventually]"},
    ),
    "own field": SchemeValues(
        {
            "preset": "field",
            "field": "cf_speed",
            "needs_analysis": "To profile",
            "analyzed": "Profiled",
            "priorities": ["Very slow", "Slow", "Fine"],
        },
        "cf_speed",
        empty="---",
        needs_analysis="To profile",
        asking="To profile",
        analyzed="Profiled",
        nominated="To profile",
        declined="---",
        ratings={"very slow": "Very slow", "slow": "Slow", "fine": "Fine"},
    ),
}


def under(*names):
    """Run the test once with each of these schemes."""
    return pytest.mark.parametrize("team_scheme", names, indirect=True)


under_both_schemes = under("tags", "impact")
under_every_scheme = under(*SCHEMES)
