"""Erases old pull requests, and closes those that were deleted on the forge."""

from contextlib import suppress

import sqlalchemy as sa

from triage.benchmarks.deletion import retention_cutoff
from triage.core.db import db, transaction
from triage.pulls import runs
from triage.pulls.bot import writes
from triage.pulls.models import PullRequest
from triage.pulls.queries import find_pull
from triage.trackers.forges.interface import Forge, NotFoundError, PullState


def erase_old_pulls() -> None:
    """Erase pull requests that have been closed for longer than `reports.keep_days`."""
    is_closed = PullRequest.state.in_([PullState.MERGED, PullState.CLOSED])
    is_old = is_closed & (PullRequest.updated_at < retention_cutoff())
    if db.session.scalar(sa.select(PullRequest.id).where(is_old).limit(1)):
        with transaction():
            db.session.execute(sa.delete(PullRequest).where(is_old))


def close_if_deleted(forge: Forge, repository: str, number: int) -> bool:
    """Return whether it was deleted. Raise if the whole repository is missing: it may return."""
    with suppress(NotFoundError):
        forge.pull(repository, number)
        return False
    forge.default_branch(repository)
    with transaction():
        if pull := find_pull(repository, number):
            if pull.state is PullState.OPEN:
                pull.state = PullState.CLOSED
            if run := pull.running:
                runs.fail(run, "The forge no longer has this pull request.")
            writes.publish(pull)
    return True
