"""Sets our status on the commits in GitHub's merge queue, which requires it on each of them.

Nothing is measured again. A commit passes if every pull request that it would merge passes.
"""

from collections.abc import Iterator, Mapping
from dataclasses import asdict

import sqlalchemy as sa

from triage.core.db import db, transaction
from triage.core.settings import current_settings
from triage.lib.text import shorten
from triage.pulls.bot import writes
from triage.pulls.gate import MergeGate
from triage.pulls.links import shared_link
from triage.pulls.models import MergeGroup, PullRequest
from triage.pulls.queries import find_pull, gate_of
from triage.pulls.sync import read_queue
from triage.trackers.forges.client import Forge
from triage.trackers.forges.interface import (
    MAX_DESCRIPTION_LENGTH,
    CommitStatus,
    PullState,
    StatusState,
)
from triage.trackers.forges.settings import ForgeSettings, RepositorySettings

_WORST_FIRST = (StatusState.FAILURE, StatusState.ERROR, StatusState.PENDING, StatusState.SUCCESS)


def read_merge_queue(forge: Forge, settings: RepositorySettings) -> None:
    entries = {each.commit: each for each in forge.merge_queue(settings.name)}
    with transaction():
        known = _groups_of(settings.key)
        for commit in known.keys() - entries.keys():
            writes.drop_queue_status(known[commit])
            db.session.delete(known[commit])
        for commit in entries.keys() - known.keys():
            db.session.add(MergeGroup(repository=settings.key, **asdict(entries[commit])))
            # A command or a push may have come without a webhook.
            read_queue.queue_read(settings.key, entries[commit].number)


def publish_queue_statuses() -> None:
    """Queue the statuses that changed, as when a waiting pull request becomes blocked."""
    for repository in db.session.scalars(sa.select(MergeGroup.repository).distinct()).all():
        if current_settings(ForgeSettings).repository(repository):
            with transaction():
                _publish(repository)


def _groups_of(repository: str) -> dict[str, MergeGroup]:
    groups = db.session.scalars(sa.select(MergeGroup).filter_by(repository=repository))
    return {each.commit: each for each in groups}


def _publish(repository: str) -> None:
    groups, context = _groups_of(repository), current_settings(ForgeSettings).status_context
    pulls = {each.number: find_pull(repository, each.number) for each in groups.values()}
    # A status belongs to a commit, so this one must not overrule that of a pull request's head.
    at_same_commit = sa.select(PullRequest).filter_by(repository=repository, state=PullState.OPEN)
    twins = {
        each.head: each
        for each in db.session.scalars(at_same_commit.where(PullRequest.head.in_(groups)))
    }
    pulls |= {each.number: each for each in twins.values()}
    gates = {number: _gate_in_queue(pull) for number, pull in pulls.items()}
    for group in groups.values():
        if (pull := pulls[group.number]) is None:
            continue  # Without a status, the queue waits until we have read it.
        numbers = list(_merged_by(group, groups))
        numbers += [twins[group.commit].number] if group.commit in twins else []
        worst = min(numbers, key=lambda number: _WORST_FIRST.index(gates[number].state))
        text = shorten(f"#{worst}: {gates[worst].description}", MAX_DESCRIPTION_LENGTH)
        status = CommitStatus(context, gates[worst].state, text, shared_link(pulls[worst] or pull))
        if asdict(status) != group.status:
            group.status = asdict(status)
            writes.queue_status(pull, group)


def _merged_by(group: MergeGroup, groups: Mapping[str, MergeGroup]) -> Iterator[int]:
    """Yield its pull request and those ahead: GitHub may merge all once the last one passes."""
    ahead = dict(groups)
    entry = ahead.pop(group.commit, None)
    while entry:
        yield entry.number
        entry = ahead.pop(entry.parent, None)


def _gate_in_queue(pull: PullRequest | None) -> MergeGate:
    if pull and pull.state is PullState.MERGED:
        return MergeGate(StatusState.SUCCESS, "It is merged already.")
    if pull is None or read_queue.is_read_queued(pull.repository, pull.number):
        return MergeGate(StatusState.PENDING, "Its latest changes and comments are yet to be read.")
    if pull.state is PullState.CLOSED:
        return MergeGate(StatusState.FAILURE, "It is closed.")
    return gate_of(pull)
