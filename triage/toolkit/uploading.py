"""What the commands that upload to the service share. They need no installation."""

from collections.abc import Mapping
from typing import IO, Any
from urllib.parse import urlsplit

import click

from triage.lib.commands import F
from triage.lib.errors import InputError
from triage.lib.output import warn
from triage.lib.settings import site_address
from triage.toolkit.reports.limits import MAX_FILE_BYTES
from triage.toolkit.sending import send_file

_THIS_MACHINE = ("localhost", "127.0.0.1", "::1")


def _server(_context: click.Context, _option: object, text: str) -> str:
    try:
        return site_address(text).removesuffix("/api/v1")
    except ValueError as error:
        raise click.BadParameter(f"It {error}.") from None


_OPTIONS = (
    click.option(
        "--server",
        required=True,
        envvar="TRIAGE_SERVER",
        callback=_server,
        metavar="URL",
        help="The address of the service's pages. By default $TRIAGE_SERVER.",
    ),
    click.option(
        "--token",
        required=True,
        envvar="TRIAGE_TOKEN",
        help="A system's or a member's. By default $TRIAGE_TOKEN, which other users cannot see.",
    ),
    click.option("--project", help="By default that of the system's token."),
    click.option("--system", help="By default the token's."),
)


def destination_options(command: F) -> F:
    for option in reversed(_OPTIONS):
        command = option(command)
    return command


def upload_file(
    file: IO[bytes], server: str, path: str, token: str, query: Mapping[str, str]
) -> dict[str, Any]:
    """Return the server's record of it."""
    content = file.read(MAX_FILE_BYTES + 1)
    if len(content) > MAX_FILE_BYTES:
        raise InputError(f"The file is larger than the limit of {MAX_FILE_BYTES // 10**6} MB.")
    if server.startswith("http:") and urlsplit(server).hostname not in _THIS_MACHINE:
        warn("Over http://, others on the network can read the token.")
    return send_file(content, server, path, token.strip(), query, warn)
