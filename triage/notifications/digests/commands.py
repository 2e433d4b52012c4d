"""The `digest` command, which sends this week's digests now."""

import click

from triage.core.commands import with_database
from triage.core.mail.channel import send_and_report
from triage.lib.output import say
from triage.lib.text import pluralize
from triage.notifications.digests.sending import preview_unsent_digests, queue_unsent_digests


@click.command()
@click.option("--dry-run", is_flag=True, help="Print them, and send nothing.")
@with_database
def digest(dry_run: bool) -> None:
    """Send this week's digests to whoever has not had theirs."""
    if dry_run:
        _print_digests()
    elif unique_keys := queue_unsent_digests():
        send_and_report(unique_keys, "digest")
    else:
        say("No digest is owed: everyone has had this week's, or has nothing waiting.")


def _print_digests() -> None:
    unsent = preview_unsent_digests()
    for recipient, email in unsent:
        to = f"{recipient.name} <{recipient.email}>".lstrip()
        say(f"To: {to}\nSubject: {email.subject}\n\n{email.body}")
    say(f"Dry run: {pluralize(len(unsent), 'digest')} would go out.")
