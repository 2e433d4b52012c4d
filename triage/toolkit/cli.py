"""The toolkit's entry point: the commands that need only files, and no Flask or database."""

import click

from triage.lib.commands import CommandGroup, config_option

CONTEXT_SETTINGS = {"help_option_names": ["-h", "--help"], "max_content_width": 100}
COMMANDS = {
    "profile": "triage.toolkit.profiles.commands:profile",
    "report": "triage.toolkit.cli:report",
    "compare": "triage.toolkit.reports.commands.compare:compare",
    "codediff": "triage.toolkit.cli:codediff",
    "investigate": "triage.toolkit.experiments.commands:investigate",
}


@click.group(cls=CommandGroup, lazy=COMMANDS, context_settings=CONTEXT_SETTINGS)
@config_option
@click.version_option(package_name="perf-triage")
def main() -> None:
    """Read profiles, record and compare benchmarks, and diff generated code.

    Exit status: 0 done, 1 the work failed, 2 bad call or input.
    """


@click.group(
    cls=CommandGroup,
    lazy={
        "run": "triage.toolkit.reports.commands.run:run",
        "read": "triage.toolkit.reports.commands.read:read",
        "upload": "triage.toolkit.reports.commands.upload:upload",
        "changes": "triage.toolkit.reports.commands.changes:changes",
    },
)
def report() -> None:
    """Record, read and upload benchmark reports, and find where a series changed."""


@click.group(
    cls=CommandGroup,
    lazy={
        "baseline": "triage.toolkit.codediff.commands.run:baseline",
        "run": "triage.toolkit.codediff.commands.run:run",
        "merge": "triage.toolkit.codediff.commands.run:merge",
        "compare": "triage.toolkit.codediff.commands.compare:compare",
        "upload": "triage.toolkit.codediff.commands.upload:upload",
    },
)
def codediff() -> None:
    """Show whether a change alters the generated code anywhere."""
