"""Runs the jobs with APScheduler. Each asks the database what is due, so many workers can run."""

import logging
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta

from apscheduler.executors.pool import ThreadPoolExecutor
from apscheduler.schedulers.background import BackgroundScheduler
from flask import Flask
from sqlalchemy.exc import SQLAlchemyError

from jobs import (
    announcements,
    chasing,
    delivery,
    digest,
    hints,
    insights,
    lingering,
    notices,
    profiles,
    pulls,
    reports,
    sync,
)
from jobs.outcome import Idle, JobFailure, JobOutcome
from triage.core import clock
from triage.core.logs import add_log_fields, describe_exception
from triage.lib.stopping import is_stopping
from triage.operations.heartbeat import Heartbeat, JobResult
from triage.operations.models import HEARTBEAT_INTERVAL

log = logging.getLogger(__name__)

Job = Callable[[], JobOutcome]

SECONDS_BETWEEN_TICKS: dict[Job, int] = {
    sync.run: 5,
    announcements.run: 2,
    delivery.run_writes: 1,
    delivery.run_filings: 3,
    delivery.run_mail: 2,
    delivery.run_chat: 2,
    notices.run: 3,
    chasing.run: 300,
    digest.run: 30,
    lingering.run: 5,
    profiles.run: 2,
    profiles.run_retention: 3600,
    hints.run: 3,
    reports.run: 5,
    reports.run_retention: 3600,
    pulls.run: 2,
    pulls.run_deltas: 3,
    pulls.run_upkeep: 60,
    insights.run: 3,
    insights.run_sweep: 300,
}
# Soon, so that the status shows the first runs.
_FIRST_BEAT = timedelta(seconds=2)


@contextmanager
def running_schedule(app: Flask) -> Iterator[None]:
    """Run the jobs in the background. On exit, wait for the running ones to finish."""
    # Do not log a warning for each tick that is skipped because the last is still running.
    logging.getLogger("apscheduler").setLevel(logging.ERROR)
    with app.app_context():
        heartbeat = Heartbeat()
    _store_heartbeat(app, heartbeat.beat)
    scheduler = BackgroundScheduler(
        timezone=UTC,
        job_defaults={"misfire_grace_time": None},
        # One thread per job, so that slow jobs never block the heartbeat.
        executors={"default": ThreadPoolExecutor(len(SECONDS_BETWEEN_TICKS) + 1)},
    )
    now = datetime.now(UTC)
    for job, seconds in SECONDS_BETWEEN_TICKS.items():
        scheduler.add_job(
            tick, "interval", (app, job, heartbeat), seconds=seconds, next_run_time=now
        )
    scheduler.add_job(
        _store_heartbeat,
        "interval",
        (app, heartbeat.beat),
        seconds=HEARTBEAT_INTERVAL.total_seconds(),
        next_run_time=now + _FIRST_BEAT,
    )
    scheduler.start()
    try:
        yield
    finally:
        scheduler.shutdown()
        _store_heartbeat(app, heartbeat.sign_off)


def tick(app: Flask, job: Job, heartbeat: Heartbeat) -> None:
    if is_stopping():
        return
    name, began = _name_of(job), time.monotonic()
    with app.app_context():
        add_log_fields(job=name)
        heartbeat.begin(name)
        try:
            outcome = job()
        except Exception as error:
            log.exception("The job failed.")
            outcome = JobFailure(
                f"{describe_exception(error).rstrip('.')}. The log has the details."
            )
        reason = outcome.reason if isinstance(outcome, JobFailure) else ""
        run = JobResult(clock.now(), time.monotonic() - began, reason)
        heartbeat.end(name, None if isinstance(outcome, Idle) else run)


def _name_of(job: Job) -> str:
    """Return the job's name: `sync` for `sync.run`, `delivery.mail` for `delivery.run_mail`."""
    module = job.__module__.rpartition(".")[2]
    return module + job.__name__.removeprefix("run").replace("_", ".", 1)


def _store_heartbeat(app: Flask, report: Callable[[], None]) -> None:
    with app.app_context():
        try:
            report()
        except SQLAlchemyError as error:
            log.warning("The heartbeat could not be stored. %s", describe_exception(error))
