"""Shows a commit's code diffs on the pull requests whose head is that commit."""

import sqlalchemy as sa

from triage.benchmarks.codediffs.models import StoredCodeDiff
from triage.benchmarks.codediffs.store import code_diffs_of
from triage.core.db import db, transaction
from triage.core.settings import current_settings
from triage.pulls.bot import writes
from triage.pulls.models import CodeOutcome, PullRequest
from triage.trackers.forges.interface import PullState
from triage.trackers.forges.settings import ForgeSettings


def publish_code_diff(stored: StoredCodeDiff) -> None:
    """Update the open pull requests at that commit. Others find the diff when next read."""
    repositories = [each.key for each in current_settings(ForgeSettings).repositories]
    query = sa.select(PullRequest).where(PullRequest.repository.in_(repositories))
    with transaction():
        at_commit = query.filter_by(head=stored.commit, state=PullState.OPEN)
        for pull in db.session.scalars(at_commit).all():
            record_code_diffs(pull)
            writes.publish(pull)


def record_code_diffs(pull: PullRequest) -> None:
    """Record whether the head commit's generated code differs. Call it in a transaction."""
    if pull.settings and (found := code_diffs_of(pull.settings.project, pull.head)):
        is_clean = all(each.is_clean for each in found)
        pull.diffed_commit = pull.head
        pull.code_outcome = CodeOutcome.SAME if is_clean else CodeOutcome.DIFFERS
