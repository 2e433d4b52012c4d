"""Records the scheduled times for which a job has run, so that each runs only once."""

from datetime import datetime, timedelta

import sqlalchemy as sa
from sqlalchemy.orm import Mapped, mapped_column

from triage.core import clock
from triage.core.db import Base, db

_KEPT_FOR = timedelta(days=90)


class JobRun(Base):
    """One run of a job for one scheduled time, whichever process ran it."""

    __tablename__ = "job_run"

    job: Mapped[str] = mapped_column(primary_key=True)
    due_at: Mapped[datetime] = mapped_column(primary_key=True)
    ran_at: Mapped[datetime]


def has_run(job: str, due_at: datetime) -> bool:
    return db.session.get(JobRun, (job, due_at)) is not None


def claim(job: str, due_at: datetime) -> bool:
    """Claim a run. Call it in the job's own transaction, so that a crash releases the claim."""
    if has_run(job, due_at):
        return False
    db.session.execute(sa.delete(JobRun).where(JobRun.due_at < due_at - _KEPT_FOR))
    db.session.add(JobRun(job=job, due_at=due_at, ran_at=clock.now()))
    return True
