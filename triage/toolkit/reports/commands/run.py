"""The `triage report run` command, which records a report of a script or a command."""

from os.path import realpath
from pathlib import Path
from typing import Any

import click

from triage.lib.commands import config_option, interrupt_on_signals, json_option
from triage.lib.output import print_table, say, warn
from triage.toolkit.reports.amounts import format_amount
from triage.toolkit.reports.model import Report
from triage.toolkit.reports.readers import write_report
from triage.toolkit.reports.recording.iteration import RecordedCommand, Script
from triage.toolkit.reports.recording.runner import (
    MAX_ITERATIONS,
    RecordingPlan,
    check_destination,
    record_report,
    save,
)


class _CommandWithTrailingWords(click.Command):
    """Passes what follows `--` as `words`. Click would take the first of them for the script."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        cut = args.index("--") if "--" in args else len(args)
        rest = super().parse_args(ctx, args[:cut])
        ctx.params["words"] = tuple(args[cut + 1 :])
        return rest

    def collect_usage_pieces(self, ctx: click.Context) -> list[str]:
        return ["[OPTIONS]", "(SCRIPT [-- ARGUMENT...] | -- COMMAND...)"]


def _parse_labels(
    _context: click.Context, _option: object, pairs: tuple[str, ...]
) -> dict[str, str]:
    if wrong := [pair for pair in pairs if "=" not in pair]:
        raise click.BadParameter(f"{wrong[0]!r} is not NAME=VALUE.")
    return dict(pair.split("=", 1) for pair in pairs)


@click.command(cls=_CommandWithTrailingWords)
@click.argument("script", nargs=-1, type=click.Path(path_type=Path))
@click.option(
    "-o",
    "--output",
    type=click.Path(dir_okay=False, readable=False, path_type=Path),
    help="Save the report here.",
)
@click.option("--name", help="The benchmark's name. By default the script's, or the command.")
@click.option(
    "--label",
    "labels",
    multiple=True,
    callback=_parse_labels,
    metavar="NAME=VALUE",
    help="Add a label.",
)
@click.option(
    "--iterations",
    default=RecordingPlan.iterations,
    type=click.IntRange(1, MAX_ITERATIONS),
    help=f"Runs to measure. [{RecordingPlan.iterations}]",
)
@click.option(
    "--warmup",
    "warmups",
    default=RecordingPlan.warmups,
    type=click.IntRange(0, MAX_ITERATIONS),
    help=f"Runs to discard before those. [{RecordingPlan.warmups}]",
)
@click.option(
    "--timeout",
    default=RecordingPlan.timeout,
    type=float,
    help=f"Seconds for each run. [{RecordingPlan.timeout}]",
)
@click.option(
    "--count/--no-count",
    "counts_instructions",
    default=True,
    help="Count a command's instructions, in further runs. [count]",
)
@click.option("--python", metavar="PROGRAM", help="Run the script with this interpreter.")
@json_option
@config_option
def run(
    script: tuple[Path, ...],
    words: tuple[str, ...],
    python: str | None,
    output: Path | None,
    as_json: bool,
    **plan: Any,
) -> None:
    """Record a report of a Python script, or of any command after --.

    The program's own output goes to standard error.
    """
    if len(script) > 1 or not (script or words):
        raise click.UsageError("Give one Python script, or a command after --.")
    if python and not script:
        raise click.UsageError("--python goes with a script, not with a command.")
    if output:
        check_destination(output)
        if script and realpath(output) == realpath(script[0]):
            raise click.UsageError("--output names the script itself.")
    subject = Script(script[0], words, python) if script else RecordedCommand(words)
    with interrupt_on_signals():
        report = record_report(subject, RecordingPlan(**plan), warn)
        content = write_report(report)
        if output:
            save(output, content)
    if as_json:
        click.echo(content, nl=False)
    else:
        _show(report)
        say(f"\nSaved as {output}." if output else "\nTo keep the report, add --output FILE.")


def _show(report: Report) -> None:
    say(f"{report.results[0].benchmark}\n")
    rows = (
        (
            result.metric,
            *(format_amount(v, result.unit) for v in (result.value, min(samples), max(samples))),
            len(samples),
        )
        for result in report.results
        if (samples := result.samples)
    )
    print_table(("Metric", "Median", "Lowest", "Highest", "Runs"), rows)
