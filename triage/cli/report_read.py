"""`report read`, which needs no installation."""

from typing import IO

import click
from msgspec import to_builtins

from triage.cli.options import config_option, encoding_option, json_option
from triage.cli.output import print_json, print_table, say, warn
from triage.reports.amounts import amount
from triage.reports.limits import MAX_FILE_BYTES
from triage.reports.model import Report
from triage.reports.readers import read_report, write_report
from triage.text import counted


@click.command()
@click.argument("file", type=click.File("rb"))
@click.option("--convert", is_flag=True, help="Print the whole report in our own format.")
@encoding_option
@json_option
@config_option
def read(file: IO[bytes], convert: bool, encoding: str | None, as_json: bool) -> None:
    """Show a benchmark report. Its content tells the format."""
    if convert and as_json:
        raise click.UsageError("--convert does not go with --json.")
    report = read_report(file.read(MAX_FILE_BYTES + 1), encoding)
    for note in report.notes:
        warn(note)
    if convert:
        click.echo(write_report(report), nl=False)
    elif as_json:
        print_json(
            {"format": report.format, "results": to_builtins(report.results), "notes": report.notes}
        )
    else:
        _show(report)


def _show(report: Report) -> None:
    benchmarks = counted(len({result.benchmark for result in report.results}), "benchmark")
    say(f"{report.format}: {counted(len(report.results), 'result')} of {benchmarks}.\n")
    rows = (
        (amount(r.value, r.unit), r.better, len(r.samples) or None, r.metric, r.benchmark)
        for r in report.results
    )
    print_table(("Value", "Better", "Samples", "Metric", "Benchmark"), rows)
