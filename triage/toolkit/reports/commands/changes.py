"""The `triage report changes` command, which finds lasting changes in series of measurements."""

import math
from dataclasses import asdict
from pathlib import Path

import click

from triage.lib.commands import config_option, encoding_option, json_option
from triage.lib.output import print_json, print_table, say, warn
from triage.lib.text import pluralize, shorten
from triage.toolkit.reports.detection.changes import (
    DEFAULT_MIN_SIZE,
    FEWEST_POINTS,
    ChangePoint,
    find_changes,
)
from triage.toolkit.reports.detection.series_file import NamedSeries, read_series

MAX_PERCENT = 1000


def _parse_percent(_context: click.Context, _option: click.Parameter, text: str) -> float:
    """Return a fraction. The % sign is required, since 0.5 could mean 50% or 0.5%."""
    number = text.strip().removesuffix("%")
    try:
        percent = float(number)
    except ValueError:
        percent = math.nan
    if not 0 <= percent <= MAX_PERCENT or (percent and "%" not in text):
        raise click.BadParameter(
            f"give a percentage from 0% to {MAX_PERCENT}% with its sign, such as 0.5%, "
            f"not {shorten(text)!r}."
        )
    return percent / 100


@click.command()
@click.argument("file", type=click.Path(dir_okay=False, path_type=Path))
@click.option(
    "--min-size",
    metavar="PERCENT",
    default=f"{DEFAULT_MIN_SIZE:.0%}",
    show_default=True,
    callback=_parse_percent,
    help="Leave out smaller changes.",
)
@encoding_option
@json_option
@config_option
def changes(file: Path, min_size: float, encoding: str | None, as_json: bool) -> None:
    """Find the lasting changes in series of measurements.

    FILE has one series a line, as JSON with name and values, oldest first. Or it is a CSV
    with a column of commits. An index counts from 0, and is that of the first point after a change.
    """
    all_series = read_series(file, encoding, warn)
    if short := sum(len(series.values) < FEWEST_POINTS for series in all_series):
        warn(
            f"{file} has {pluralize(short, 'series', 'series')} of fewer than {FEWEST_POINTS} "
            "values, too few to show a change."
        )
    answers = [(series, find_changes(series.values, min_size=min_size)) for series in all_series]
    rows = [_row(series, change) for series, found in answers for change in found]
    if as_json:
        print_json([_as_json(series, found) for series, found in answers])
    elif rows:
        place = ("Index", "Commit") if all_series[0].commits else ("Index",)
        print_table((*place, "Before", "After", "Change", "Confident", "Series"), rows)
    elif answers and short == len(answers):
        say("No series is long enough to show a change.")
    elif answers:
        searched = pluralize(len(answers) - short, "series", "series")
        say(f"No lasting change of {min_size * 100:g}% or more in {searched}.")
    else:
        say(f"{file} has no series.")


def _as_json(series: NamedSeries, found: list[ChangePoint]) -> dict[str, object]:
    return {
        "name": series.name,
        "change_points": [change.index for change in found],
        # JSON has no infinity.
        "changes": [
            asdict(change)
            | {"size": change.size if math.isfinite(change.size) else None}
            | ({"commit": series.commits[change.index]} if series.commits else {})
            for change in found
        ],
    }


def _row(series: NamedSeries, change: ChangePoint) -> tuple[object, ...]:
    size = f"{change.size * 100:+.3g}%" if abs(change.size) < 1 else f"{change.size:+,.0%}"
    return (
        change.index,
        *series.commits[change.index : change.index + 1],
        f"{change.before:,.6g}",
        f"{change.after:,.6g}",
        size if math.isfinite(change.size) else "from 0",
        "yes" if change.confident else "no",
        series.name,
    )
