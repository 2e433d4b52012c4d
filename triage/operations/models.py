"""The tables of job results and live workers."""

from datetime import datetime, timedelta

from sqlalchemy.orm import Mapped, mapped_column

from triage.core import clock
from triage.core.db import Base
from triage.operations.job_titles import job_title

HEARTBEAT_INTERVAL = timedelta(seconds=15)
# Long enough for a beat that has to wait behind another writer.
WORKER_TIMEOUT = 4 * HEARTBEAT_INTERVAL


class JobStatus(Base):
    """A job's latest run in any process."""

    __tablename__ = "job_status"

    job: Mapped[str] = mapped_column(primary_key=True)
    ran_at: Mapped[datetime]
    seconds: Mapped[float]
    error: Mapped[str]
    succeeded_at: Mapped[datetime | None]

    @property
    def title(self) -> str:
        return job_title(self.job)


class Worker(Base):
    """A process that runs the schedule. It deletes its row when it stops cleanly."""

    __tablename__ = "worker"

    # Random, since containers share host names and process ids.
    id: Mapped[str] = mapped_column(primary_key=True)
    name: Mapped[str]
    started_at: Mapped[datetime]
    seen_at: Mapped[datetime]
    # Its longest-running job, which reveals a job that hangs.
    busy_with: Mapped[str | None]
    busy_since: Mapped[datetime | None]

    @property
    def busy_title(self) -> str | None:
        return self.busy_with and job_title(self.busy_with)

    @property
    def is_alive(self) -> bool:
        return clock.now() - self.seen_at <= WORKER_TIMEOUT
