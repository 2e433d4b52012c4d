"""The command that prints the load benchmark."""

import logging
from collections import Counter
from collections.abc import Callable

import click

from benchmarks.load.run import DURING_SYNC, Outcome, run_load
from triage.lib.errors import InputError
from triage.lib.output import print_table, warn


def _milliseconds(seconds: list[float], share: float) -> str:
    return f"{1000 * sorted(seconds)[round(share * (len(seconds) - 1))]:,.0f}" if seconds else ""


ROWS: dict[str, Callable[[Outcome], object]] = {
    "Bugs taken in meanwhile": lambda run: run.bugs_taken_in,
    "Pages read": lambda run: len(run.tally.page_seconds),
    "Page, median ms": lambda run: _milliseconds(run.tally.page_seconds, 0.5),
    "Page, 95th percentile ms": lambda run: _milliseconds(run.tally.page_seconds, 0.95),
    "Actions acknowledged": lambda run: len(run.tally.actions),
    "Of those, written to Bugzilla": lambda run: sum(bool(a.text) for a in run.tally.actions),
    "Action, median ms": lambda run: _milliseconds(run.tally.action_seconds, 0.5),
    "Action, 95th percentile ms": lambda run: _milliseconds(run.tally.action_seconds, 0.95),
    "Action, slowest ms": lambda run: _milliseconds(run.tally.action_seconds, 1),
    "Errors": lambda run: len(run.tally.errors),
    "Lost or doubled in the database": lambda run: run.not_stored_once,
    "Lost or doubled in Bugzilla": lambda run: run.not_shown_once,
}


@click.command()
@click.option("--database-url", default="sqlite:///triage.db", help="One without tables.")
@click.option("--clients", default=50, type=click.IntRange(1, 90), show_default=True)
@click.option("--seconds", default=60, type=click.IntRange(1, 600), show_default=True)
@click.option("--bugs", default=5000, type=click.IntRange(1, 20_000), help="New to each sync.")
def main(database_url: str, clients: int, seconds: int, bugs: int) -> None:
    """Let clients read and act on `triage serve`: first alone, then during a sync."""
    logging.basicConfig(format="%(asctime)s %(message)s", datefmt="%X")
    logging.getLogger("benchmarks").setLevel(logging.INFO)
    try:
        runs = run_load(database_url, clients, seconds, bugs)
    except InputError as error:
        raise click.UsageError(str(error)) from None
    rows = [[name, *(str(read(run)) for run in runs.values())] for name, read in ROWS.items()]
    print_table(["", *runs], rows)
    errors = Counter(error for run in runs.values() for error in run.tally.errors)
    for error, times in errors.most_common(10):
        warn(f"{times} x {error}")
    if not all(run.is_flawless for run in runs.values()):
        raise click.ClickException("There were errors, or actions were lost.")
    if not runs[DURING_SYNC].bugs_taken_in:
        raise click.ClickException("The sync stored nothing in that time; raise --seconds.")


main()
