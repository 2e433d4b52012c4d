"""The `serve` and `worker` commands, which run the web server and the scheduled jobs."""

import socket
from collections.abc import Callable
from functools import partial
from urllib.parse import urlsplit

import click
from flask import Flask

from jobs.schedule import running_schedule
from triage.cases.schemes.current_scheme import require_same_scheme
from triage.core.commands import application
from triage.core.db.base import limit_connections
from triage.core.db.schema import require_current_schema
from triage.core.settings import EXAMPLE_SECRET_KEY, AppSettings, current_settings
from triage.lib.commands import config_option
from triage.lib.errors import InputError
from triage.lib.output import say
from triage.operations.monitoring import request_metrics
from triage.operations.serving.listeners import listen
from triage.operations.serving.processes import Children, default_workers
from triage.operations.serving.server import prepare_to_fork, serve_pages
from triage.operations.serving.signals import (
    prepare_to_run,
    start_shutdown_timer,
    stop_on_signal,
    wait_for_signal,
)

PORT = click.IntRange(0, 65_535)
MAX_WORKERS = 64

# The workers share these connections to PostgreSQL. The jobs have the default number besides.
_CONNECTIONS_OF_WORKERS = 24
_FEWEST_CONNECTIONS = 4


@click.command()
@click.option("--host", default="127.0.0.1", show_default=True, help="The address to listen on.")
@click.option("--port", type=PORT, help="By default the one in app.base_url, or 5000.")
@click.option(
    "--workers",
    type=click.IntRange(1, MAX_WORKERS),
    metavar="N",
    help="How many processes serve pages. By default one for each core, from 2 to 4.",
)
@click.option("--no-jobs", is_flag=True, help="Leave scheduled jobs to `triage worker`.")
@config_option
def serve(host: str, port: int | None, workers: int | None, no_jobs: bool) -> None:
    """Run the web server and the scheduled jobs."""
    app, settings = _start()
    if settings.secret_key.get_secret_value() == EXAMPLE_SECRET_KEY:
        raise InputError("app.secret_key is still the example's; set it to a long random text.")
    if port is None:
        port = urlsplit(settings.base_url).port or 5000
    workers = workers or default_workers()
    with listen(host, port, workers) as listeners:
        tasks: dict[str, Callable[[], None]] = {
            f"page worker {index + 1}": partial(_run_pages, app, listeners, index)
            for index in range(workers)
        }
        if not no_jobs:
            tasks["process of the jobs"] = partial(_run_jobs, app, listeners)
        request_metrics(app).share_between(workers)
        prepare_to_fork(app)
        children = Children(tasks, settings.shutdown_seconds)
        say(f"Listening on {host}:{listeners[0].getsockname()[1]}, for {settings.base_url}/")
        children.run_until_signal()
    children.stop()


@click.command()
@config_option
def worker() -> None:
    """Run the scheduled jobs, without the web server."""
    app, settings = _start()
    with running_schedule(app):
        say("Running the schedule. Ctrl-C stops it.")
        wait_for_signal()
        start_shutdown_timer(settings.shutdown_seconds)


def _run_pages(app: Flask, listeners: list[socket.socket], index: int) -> None:
    for other in listeners[:index] + listeners[index + 1 :]:
        other.close()
    limit_connections(app, max(_CONNECTIONS_OF_WORKERS // len(listeners), _FEWEST_CONNECTIONS))
    request_metrics(app).count_as(index)
    serve_pages(app, listeners[index])


def _run_jobs(app: Flask, listeners: list[socket.socket]) -> None:
    for listener in listeners:
        listener.close()
    with running_schedule(app):
        wait_for_signal()


def _start() -> tuple[Flask, AppSettings]:
    prepare_to_run()
    with application() as app:
        require_current_schema()
        require_same_scheme()
        stop_on_signal()
        return app, current_settings(AppSettings)
