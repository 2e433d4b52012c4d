"""Updates the insights' aggregates, in batches so that other writers are not blocked."""

from triage.insights.aggregation import catch_up, sweep


def run() -> None:
    catch_up()


def run_sweep() -> None:
    sweep()
