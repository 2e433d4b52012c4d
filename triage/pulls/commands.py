"""The `triage pulls` commands, which list pull requests and sync them with the forge."""

import click

from triage.core.commands import with_database
from triage.core.db import db
from triage.lib.commands import json_option
from triage.lib.errors import InputError
from triage.lib.output import print_json, print_table, say, warn
from triage.lib.text import pluralize
from triage.pulls.profile_differences import compute_deltas
from triage.pulls.queries import select_pulls
from triage.pulls.schemas import pull_record
from triage.pulls.sync.service import sync_pulls


@click.group()
def pulls() -> None:
    """List the pull requests that are checked, or sync them."""


@pulls.command("list")
@json_option
@with_database
def list_pulls(as_json: bool) -> None:
    """List the open pull requests that need a run or have had one."""
    records = list(map(pull_record, db.session.scalars(select_pulls(is_open=True))))
    if as_json:
        print_json([each.model_dump(mode="json") for each in records])
    elif records:
        rows = ((f"{r.repository}#{r.number}", r.status, r.description) for r in records)
        print_table(("Pull request", "Status", "Why"), rows)
    else:
        say("No open pull request calls for a run.")


@pulls.command()
@with_database
def sync() -> None:
    """Read from the forge now, judge the finished runs, and send comments and statuses."""
    if (report := sync_pulls(force=True)) is None:
        raise InputError("No repository is checked; list them as forge.repositories.")
    while compute_deltas():
        pass
    say(
        f"Read {pluralize(report.read, 'pull request')}, "
        f"and sent {pluralize(report.written, 'write')}."
    )
    for problem in report.problems:
        warn(problem)
    if report.problems:
        raise SystemExit(1)
