"""Event logs and metrics for a team's own scripts. Needs only the standard library.

`triage report run SCRIPT` runs a script that uses it. Anywhere else, a call checks its arguments
and records nothing. docs/recording.md is the manual.
"""

from triage.record._log import Entry, Log
from triage.record._metrics import metric
from triage.record._writing import event, label, profile, result, span, statistic, step

__all__ = [
    "Entry",
    "Log",
    "event",
    "label",
    "metric",
    "profile",
    "result",
    "span",
    "statistic",
    "step",
]
