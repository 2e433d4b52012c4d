"""The `triage user` and `triage token` commands: invitations and API tokens."""

import click

from triage.core.commands import with_database
from triage.core.dates import day, moment
from triage.core.db import transaction
from triage.core.mail.channel import send_and_report
from triage.lib.commands import json_option
from triage.lib.errors import InputError
from triage.lib.output import print_json, print_table, say
from triage.people.accounts import tokens
from triage.people.accounts.auth.emails import queue_invitations
from triage.people.accounts.auth.passwords import create_invitation, require_passwords
from triage.people.accounts.members import active_members, require_member
from triage.people.accounts.models import ApiToken, Member


@click.group()
def user() -> None:
    """Invite members to sign in."""


@user.command()
@click.argument("email", required=False)
@click.option("--all", "everyone", is_flag=True, help="Every member who has no password yet.")
@click.option("--print", "print_only", is_flag=True, help="Print the link instead of emailing it.")
@with_database
def invite(email: str | None, everyone: bool, print_only: bool) -> None:
    """Send a one-time sign-in link, which lets the member set a new password.

    With single sign-on, only --print works, and its link sets no password.
    """
    if bool(email) == everyone:
        raise InputError("Give either an email or --all.")
    if not print_only:
        require_passwords()
    # One transaction, and no member kept after it: each commit walks all objects that are loaded.
    with transaction():
        if print_only:
            links = {each.email: create_invitation(each) for each in _invitees(email)}
        else:
            keys = queue_invitations(_invitees(email))
    if not (links if print_only else keys):
        say("Every member has a password already.")
    elif print_only:
        for address, link in links.items():
            say(f"{address} {link}" if everyone else link)
    else:
        send_and_report(keys, "invitation")


def _invitees(email: str | None) -> list[Member]:
    if email:
        return [require_member(email)]
    return [member for member in active_members() if member.password_hash is None]


@click.group()
def token() -> None:
    """Manage the tokens with which programs use the API as a member."""


@token.command()
@click.argument("email")
@click.option("--name", help="What it is for. By default, a number.")
@with_database
def create(email: str, name: str | None) -> None:
    """Create a bearer token and print only the token. It cannot be shown again."""
    say(tokens.create_token(require_member(email), name))


@token.command("list")
@click.argument("email", required=False)
@json_option
@with_database
def list_(email: str | None, as_json: bool) -> None:
    """List one member's tokens, or everyone's."""
    found = tokens.list_tokens(require_member(email) if email else None)
    if as_json:
        print_json([_as_json(each) for each in found])
    elif found:
        print_table(("Id", "Member", "Made", "Last used", "Name"), map(_as_row, found))
        for each in found:
            if each.lapses_at:
                say(f"Token {each.id} expires on {day(each.lapses_at)} unless its owner signs in.")
    else:
        say("There is no token. `triage token create EMAIL` makes one.")


@token.command()
@click.argument("token_id", metavar="ID", type=click.INT)
@with_database
def revoke(token_id: int) -> None:
    """Revoke a token immediately. `triage token list` shows its ID."""
    say(f"The token “{tokens.revoke_token(token_id)}” is revoked.")


def _as_json(token: ApiToken) -> dict[str, object]:
    return {
        "id": token.id,
        "member": token.member.email,
        "name": token.name,
        "created_at": token.created_at.isoformat(),
        "last_used_at": token.last_used_at and token.last_used_at.isoformat(),
        "lapses_at": token.lapses_at and token.lapses_at.isoformat(),
    }


def _as_row(token: ApiToken) -> tuple[object, ...]:
    last_use = moment(token.last_used_at) if token.last_used_at else "Never"
    return token.id, token.member.email, moment(token.created_at), last_use, token.name
