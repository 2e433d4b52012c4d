"""The command that prints the simulated year."""

from collections.abc import Callable

import click

from benchmarks.year.outcome import Outcome, play_year
from benchmarks.year.picks import PICKS, ROTATION
from triage.lib.output import print_table

ROWS: dict[str, Callable[[Outcome], object]] = {
    "Arrivals": lambda year: year.totals.arrivals,
    "Backlog at the end": lambda year: year.totals.backlog,
    "Days to analysis, median": lambda year: year.totals.time_to_analysis.median,
    "Days to analysis, 90th percentile": lambda year: year.totals.time_to_analysis.p90,
    "Key bugs given to a representative": lambda year: f"{year.share_to_representatives:.0%}",
    "Reminders": lambda year: year.reminders,
    "Bugs seen without an owner or a reason": lambda year: len(year.audit.orphans),
    "Picks of someone who was full": lambda year: year.audit.over_capacity,
    "Picks of someone who was away": lambda year: year.audit.given_while_away,
    "Most turns ahead of a free equal": lambda year: year.audit.widest_lead,
}


@click.command()
@click.option("--seed", default=1, show_default=True)
@click.option("--weeks", default=13, type=click.IntRange(2), help="Of each of the four iterations.")
def main(seed: int, weeks: int) -> None:
    """Play the same year with the rotation and with picks at random."""
    years = {pick: play_year(pick, seed, weeks) for pick in PICKS}
    rows = [[name, *(str(read(year)) for year in years.values())] for name, read in ROWS.items()]
    print_table(["", *years], rows)
    if not years[ROTATION].keeps_promises:
        raise click.ClickException("The rotation broke a promise.")


main()
