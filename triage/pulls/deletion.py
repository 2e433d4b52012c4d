"""Erases old pull requests, and closes those that were deleted on the forge."""

from datetime import datetime, timedelta

import sqlalchemy as sa

from triage.benchmarks.settings import ReportsSettings
from triage.core import clock
from triage.core.db import db, transaction
from triage.core.settings import current_settings
from triage.pulls import runs
from triage.pulls.bot import writes
from triage.pulls.models import PullRequest
from triage.pulls.queries import find_pull
from triage.trackers.forges.interface import Forge, NotFoundError, PullState


def retention_cutoff() -> datetime:
    return clock.now() - timedelta(days=current_settings(ReportsSettings).keep_days)


def erase_old_pulls() -> None:
    """Erase those that have been closed for longer than `reports.keep_days`."""
    is_old = PullRequest.state.in_([PullState.MERGED, PullState.CLOSED]) & (
        PullRequest.updated_at < retention_cutoff()
    )
    if db.session.scalar(sa.select(PullRequest.id).where(is_old).limit(1)):
        with transaction():
            db.session.execute(sa.delete(PullRequest).where(is_old))


def is_deleted(forge: Forge, repository: str, number: int) -> bool:
    """Return whether it was deleted. Raise if the whole repository is missing: it may return."""
    try:
        forge.pull(repository, number)
    except NotFoundError:
        forge.default_branch(repository)
        return True
    return False


def close_deleted(repository: str, number: int) -> None:
    with transaction():
        if pull := find_pull(repository, number):
            if pull.state is PullState.OPEN:
                pull.state = PullState.CLOSED
            if run := pull.running:
                runs.fail(run, "The forge no longer has this pull request.")
            writes.publish(pull)
