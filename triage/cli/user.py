"""`user`."""

import click

from triage.accounts.members import active_members, require_member
from triage.accounts.sign_in import create_invitation, require_passwords
from triage.cli.digest import send_and_report
from triage.cli.output import say
from triage.cli.running import installed
from triage.errors import InputError
from triage.notify.invitations import queue_invitations


@click.group()
def user() -> None:
    """Let members in."""


@user.command()
@click.argument("email", required=False)
@click.option("--all", "everyone", is_flag=True, help="Every member who has no password yet.")
@click.option("--print", "print_only", is_flag=True, help="Print the link instead of mailing it.")
@installed
def invite(email: str | None, everyone: bool, print_only: bool) -> None:
    """Send a one-time sign-in link, with which its owner sets a new password.

    With single sign-on, only --print works, and its link sets no password.
    """
    if bool(email) == everyone:
        raise InputError("Give either a mail address or --all.")
    if not print_only:
        require_passwords()
    if email:
        members = [require_member(email)]
    else:
        members = [member for member in active_members() if member.password_hash is None]
    if not members:
        say("No member is without a password.")
    elif print_only:
        for member in members:
            link = create_invitation(member)
            say(f"{member.email} {link}" if everyone else link)
    else:
        send_and_report(queue_invitations(members), "invitation")
