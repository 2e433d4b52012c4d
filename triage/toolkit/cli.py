"""`report`."""

import click

from triage.lib.commands import CommandGroup


@click.group(
    cls=CommandGroup,
    places={
        "run": "report_run:run",
        "read": "report_read:read",
        "upload": "report_upload:upload",
        "changes": "report_changes:changes",
    },
)
def report() -> None:
    """Record, read and upload benchmark reports, and find where a series changed."""


@click.group(
    cls=CommandGroup,
    places={
        "baseline": "codediff_baseline:baseline",
        "run": "codediff_run:run",
        "merge": "codediff_run:merge",
        "compare": "codediff_compare:compare",
        "upload": "codediff_upload:upload",
    },
)
def codediff() -> None:
    """Show whether a change alters the generated code anywhere."""
