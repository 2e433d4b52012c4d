"""The `serve` and `worker` commands, which run the web server and the scheduled jobs."""

from contextlib import nullcontext
from urllib.parse import urlsplit

import click
from flask import Flask

from jobs.schedule import running_schedule
from triage.app import load_app
from triage.cases.schemes.current_scheme import require_same_scheme
from triage.core.commands import given_config
from triage.core.db.base import app_context
from triage.core.db.schema import require_current_schema
from triage.core.settings import EXAMPLE_SECRET_KEY, AppSettings, current_settings
from triage.lib.commands import config_option
from triage.lib.errors import InputError
from triage.lib.output import say
from triage.operations.serving.server import (
    listen,
    prepare_to_run,
    serve_pages,
    start_shutdown_timer,
    stop_on_signal,
    wait_for_signal,
)

PORT = click.IntRange(0, 65_535)


@click.command()
@click.option("--host", default="127.0.0.1", show_default=True, help="The address to listen on.")
@click.option("--port", type=PORT, help="By default the one in app.base_url, or 5000.")
@click.option("--no-jobs", is_flag=True, help="Leave scheduled jobs to `triage worker`.")
@config_option
def serve(host: str, port: int | None, no_jobs: bool) -> None:
    """Run the web server and the scheduled jobs."""
    app, settings = _start()
    if settings.secret_key.get_secret_value() == EXAMPLE_SECRET_KEY:
        raise InputError("app.secret_key is still the example's; set it to a long random text.")
    if port is None:
        port = urlsplit(settings.base_url).port or 5000
    with listen(host, port) as listener, nullcontext() if no_jobs else running_schedule(app):
        say(f"Listening on {host}:{listener.getsockname()[1]}, for {settings.base_url}/")
        serve_pages(app, listener)


@click.command()
@config_option
def worker() -> None:
    """Run the scheduled jobs, without the web server."""
    app, _ = _start()
    with running_schedule(app):
        say("Running the schedule. Ctrl-C stops it.")
        wait_for_signal()
        start_shutdown_timer(app)


def _start() -> tuple[Flask, AppSettings]:
    prepare_to_run()
    with app_context(load_app(given_config(), click.get_current_context().obj)) as app:
        require_current_schema()
        require_same_scheme()
        stop_on_signal()
        return app, current_settings(AppSettings)
