"""Tracks a process's job runs in memory, and stores them with each heartbeat."""

import os
import secrets
import socket
import threading
from dataclasses import dataclass
from datetime import datetime, timedelta

import sqlalchemy as sa

from triage.core import clock
from triage.core.db import db, transaction
from triage.operations.models import JobStatus, Worker

_FORGOTTEN_AFTER = timedelta(days=1)


@dataclass(frozen=True)
class JobResult:
    ended_at: datetime
    seconds: float
    error: str = ""


class Heartbeat:
    """One process's heartbeat and job results. Jobs report to it from their own threads."""

    def __init__(self) -> None:
        self._id, self._started_at = secrets.token_hex(8), clock.now()
        self._lock = threading.Lock()
        self._busy: dict[str, datetime] = {}
        self._runs: dict[str, JobResult] = {}
        self._successes: dict[str, datetime] = {}

    def begin(self, job: str) -> None:
        with self._lock:
            self._busy[job] = clock.now()

    def end(self, job: str, run: JobResult | None) -> None:
        """Record the end of a job. `run` is None if nothing was due."""
        with self._lock:
            del self._busy[job]
            if run:
                self._runs[job] = run
            if run and not run.error:
                self._successes[job] = run.ended_at

    def beat(self) -> None:
        with self._lock:
            busy = min(self._busy.items(), key=lambda item: item[1], default=(None, None))
        with transaction("heartbeats"):
            self._store_runs()
            now = clock.now()
            name = f"{socket.gethostname()}:{os.getpid()}"
            worker = Worker(id=self._id, name=name, started_at=self._started_at, seen_at=now)
            worker.busy_with, worker.busy_since = busy
            db.session.merge(worker)
            db.session.execute(sa.delete(Worker).where(Worker.seen_at < now - _FORGOTTEN_AFTER))

    def record_exit(self) -> None:
        with transaction("heartbeats"):
            self._store_runs()
            db.session.execute(sa.delete(Worker).where(Worker.id == self._id))

    def _store_runs(self) -> None:
        with self._lock:
            runs, successes = dict(self._runs), dict(self._successes)
        stored = {row.job: row for row in db.session.scalars(sa.select(JobStatus))}
        for job, run in runs.items():
            row = stored.get(job) or JobStatus(job=job, ran_at=run.ended_at)
            if run.ended_at >= row.ran_at:  # Otherwise another process has run it since.
                row.ran_at, row.seconds, row.error = run.ended_at, run.seconds, run.error
            known = filter(None, (row.succeeded_at, successes.get(job)))
            row.succeeded_at = max(known, default=None)
            db.session.add(row)
