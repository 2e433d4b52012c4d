"""`demo` and `sandbox`."""

import logging
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, nullcontext
from pathlib import Path
from typing import Any

import click

from jobs.schedule import running_schedule
from triage.cases.sync.webhook import SECRET_HEADER
from triage.core.logs import start_logging
from triage.lib.commands import encoding_option
from triage.lib.errors import InputError
from triage.lib.output import progress_bars, say, warn
from triage.lib.text import pluralize
from triage.operations.serving.server import (
    cannot_listen,
    listen,
    prepare_to_run,
    serve_pages,
    stop_on_signal,
    wait_for_signal,
)
from triage.sandbox.bugzilla import BugFileError, BugzillaSite, Sandbox, Webhook, read_bugs
from triage.sandbox.demo import running_demo
from triage.serve import PORT
from triage.settings import load_settings

_LOOPBACK = "127.0.0.1"

bugs_option = click.option(
    "--bugs", type=click.Path(path_type=Path), metavar="FILE", help="One REST bug object a line."
)


@click.command()
@click.option("--port", type=PORT, default=5000, show_default=True)
@click.option(
    "--dir",
    "folder",
    type=click.Path(file_okay=False, path_type=Path),
    help="Keep the demo here, to go on with later. By default it is thrown away.",
)
@bugs_option
@encoding_option
@click.option(
    "--scheme",
    type=click.Choice(["tags", "impact"]),
    default="tags",
    show_default=True,
    help="Whiteboard tags, or Mozilla's Performance Impact field.",
)
def demo(
    port: int, folder: Path | None, bugs: Path | None, encoding: str | None, scheme: str
) -> None:
    """Run everything on a stand-in Bugzilla, with made-up people."""
    prepare_to_run()
    given = _read(bugs, encoding) if bugs else None
    with ExitStack() as stack:
        listener = stack.enter_context(listen(_LOOPBACK, port))
        address = f"http://{_LOOPBACK}:{listener.getsockname()[1]}"
        folder = folder or Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="triage-")))
        with progress_bars() as bars:
            bars.add_task("Setting up the demo", total=None)
            running = stack.enter_context(running_demo(folder.absolute(), address, given, scheme))
        start_logging(load_settings(running.config).sections)
        logging.getLogger("triage.requests").setLevel(logging.WARNING)  # Keeps the links in view.
        stop_on_signal()
        stack.enter_context(running_schedule(running.app))
        say(f"Perf Triage demo:   {address}/")
        say(f"Stand-in Bugzilla:  {running.bugzilla_url}/")
        say(f"Commands on it:     triage --config {running.config} queue")
        say("Ctrl-C stops it.")
        serve_pages(running.app, listener)


@click.command()
@click.option("--port", type=PORT, required=True, help="0 takes a free one.")
@bugs_option
@encoding_option
@click.option("--mozilla", is_flag=True, help="Behave as bugzilla.mozilla.org does.")
@click.option("--red-hat", is_flag=True, help="Behave as bugzilla.redhat.com does.")
@click.option("--webhook", metavar="URL", help="Post each change there, as Mozilla's site can.")
@click.option("--webhook-secret", default="", help=f"Sent with each, as {SECRET_HEADER}.")
def sandbox(
    port: int,
    bugs: Path | None,
    encoding: str | None,
    mozilla: bool,
    red_hat: bool,
    webhook: str | None,
    webhook_secret: str,
) -> None:
    """Run the stand-in Bugzilla alone. The key sandbox-ADDRESS signs in as that address."""
    if webhook and not webhook.startswith(("http://", "https://")):
        raise InputError(
            "--webhook must be an address such as http://127.0.0.1:5000/hooks/bugzilla."
        )
    if mozilla and red_hat:
        raise InputError("Give --mozilla or --red-hat, not both.")
    prepare_to_run()
    site = BugzillaSite(mozilla=mozilla, red_hat=red_hat)
    for bug in _read(bugs, encoding) if bugs else ():
        site.add_bug(**bug)
    sender = Webhook(site, webhook, {SECRET_HEADER: webhook_secret}) if webhook else nullcontext()
    with _serving(site, port) as server, sender:
        stop_on_signal()
        say(f"Stand-in Bugzilla with {pluralize(len(site.bug_ids()), 'bug')}: {server.url}/")
        wait_for_signal()


@contextmanager
def _serving(site: BugzillaSite, port: int) -> Iterator[Sandbox]:
    try:
        server = Sandbox(site, port).start()
    except OSError as error:
        cannot_listen(_LOOPBACK, port, error)
    with server:
        yield server


def _read(path: Path, encoding: str | None) -> list[dict[str, Any]]:
    try:
        return read_bugs(path, encoding, warn)
    except BugFileError as error:
        raise InputError(str(error)) from None
