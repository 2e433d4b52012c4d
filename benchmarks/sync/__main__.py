"""The command that prints the sync benchmark."""

import math
from collections.abc import Callable

import click

from benchmarks.sync.outcome import SAMPLE, Outcome, measure
from tests.support.schemes import SCHEMES
from triage.lib.errors import InputError, WorkError
from triage.lib.output import print_table

ROWS: dict[str, Callable[[Outcome], object]] = {
    "Bare download, seconds": lambda o: f"{o.bare_seconds:.1f}",
    "Bare download, requests": lambda o: o.bare_requests,
    f"Bug by bug, requests (scaled from {SAMPLE} bugs)": lambda o: o.bug_by_bug_requests,
    "First sync, seconds": lambda o: f"{o.first.seconds:.1f}",
    "First sync, CPU seconds": lambda o: f"{o.first.cpu_seconds:.1f}",
    "First sync, requests": lambda o: o.first_requests,
    "First sync, peak MB": lambda o: f"{o.first.peak_megabytes:.0f}",
    "First sync, longest transaction, seconds": lambda o: f"{o.first.longest_transaction:.2f}",
    "Next sync, assignments written": lambda o: o.writes,
    "Next sync, requests": lambda o: o.writing_requests,
    "Quiet sync, seconds": lambda o: f"{o.quiet.seconds:.1f}",
    "Quiet sync, requests": lambda o: o.quiet_requests,
    "Quiet sync, rows written": lambda o: o.quiet.rows_written,
}


def targets(small: Outcome, large: Outcome) -> list[tuple[str, float, float]]:
    """Return each measurement's name, value and maximum."""
    first, quiet = large.first, large.quiet
    return [
        ("Bugs without a case", abs(large.bugs - first.open_cases), 0),
        ("First sync, requests", large.first_requests, 120 * math.ceil(large.bugs / 10_000)),
        ("First sync, times the bare download", first.seconds / large.bare_seconds, 2),
        ("First sync, peak MB", first.peak_megabytes, 200),
        ("Requests, share of bug by bug", large.first_requests / large.bug_by_bug_requests, 0.1),
        ("Quiet sync, requests", large.quiet_requests, 10 + quiet.open_cases // 500),
        ("Quiet sync, rows written", quiet.rows_written, 0),
        ("Ten times the bugs, times the time", first.seconds / small.first.seconds, 12),
        (
            "Ten times the bugs, times the memory",
            first.peak_megabytes / small.first.peak_megabytes,
            1.25,
        ),
    ]


@click.command()
@click.option("--bugs", default=10_000, type=click.IntRange(100), show_default=True)
@click.option("--scheme", default="tags", type=click.Choice(list(SCHEMES)), show_default=True)
@click.option("--latency", default=100, type=click.IntRange(0), help="Milliseconds a request.")
@click.option("--database-url", default="sqlite:///triage.db", help="Of an empty database.")
def main(bugs: int, scheme: str, latency: int, database_url: str) -> None:
    """Sync a tenth of the bugs and then all of them, each time into an empty database."""
    try:
        small, large = (
            measure(size, SCHEMES[scheme], database_url, latency / 1000)
            for size in (bugs // 10, bugs)
        )
    except (InputError, WorkError) as error:
        raise click.ClickException(str(error)) from None
    rows = [[name, str(read(small)), str(read(large))] for name, read in ROWS.items()]
    print_table(["", f"{small.bugs:,} bugs", f"{large.bugs:,} bugs"], rows)
    checked = targets(small, large)
    rows = [[name, f"{figure:.3g}", str(most)] for name, figure, most in checked]
    print_table(["Target", "Measured", "At most"], rows)
    if missed := [name for name, figure, most in checked if figure > most]:
        raise click.ClickException(f"Missed: {'; '.join(missed)}.")


main()
