"""The measured syncs. Each runs in a fresh process, as a command would."""

import re
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from multiprocessing import get_context
from pathlib import Path

import sqlalchemy as sa

from tests.support.database import rows_written
from triage.app import build_app
from triage.cases.enums import State
from triage.cases.queries import state_counts
from triage.cases.sync.service import SyncReport, sync_if_due, sync_now
from triage.core.db import db
from triage.core.db.base import app_context
from triage.lib.errors import WorkError
from triage.settings import load_settings


@dataclass(frozen=True)
class Run:
    seconds: float
    cpu_seconds: float
    peak_megabytes: float
    longest_transaction: float
    open_cases: int
    # In any table but the one that says when the last sync was.
    rows_written: int


def in_new_process(work: Callable[[], SyncReport | None], config: Path) -> Run:
    with ProcessPoolExecutor(1, get_context("spawn")) as process:
        return process.submit(_measure, work, config).result()


def first_sync() -> SyncReport | None:
    """Pull and assign as the scheduler does. Another job delivers the queued writes."""
    return sync_if_due()


def whole_sync() -> SyncReport:
    """Sync as `triage sync` does, with the catalog, the logins and any pending write."""
    return sync_now()


def _measure(work: Callable[[], SyncReport | None], config: Path) -> Run:
    with app_context(build_app(load_settings(config))), rows_written() as written:
        transactions = _time_transactions()
        began, cpu_began = time.perf_counter(), time.process_time()
        report = work()
        seconds, cpu_seconds = time.perf_counter() - began, time.process_time() - cpu_began
        if report is None or report.error or report.warnings:
            raise WorkError(f"The sync failed: {report and (report.error or report.warnings)}")
        counts = state_counts()
    return Run(
        seconds,
        cpu_seconds,
        peak_megabytes=_peak_megabytes(),
        longest_transaction=max(transactions),
        open_cases=counts.total() - counts[State.CLOSED],
        rows_written=written.total() - written["sync_status"],
    )


def _peak_megabytes() -> float:
    """Read it from /proc, since `getrusage` reports the parent's size if that is larger."""
    (kibibytes,) = re.findall(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())
    return int(kibibytes) * 1024 / 1e6


def _time_transactions() -> list[float]:
    durations: list[float] = []

    @sa.event.listens_for(db.engine, "begin")
    def begin(connection: sa.Connection) -> None:
        connection.info["began"] = time.perf_counter()

    @sa.event.listens_for(db.engine, "commit")
    def commit(connection: sa.Connection) -> None:
        durations.append(time.perf_counter() - connection.info["began"])

    return durations
