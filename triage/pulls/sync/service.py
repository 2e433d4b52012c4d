"""The entry point for jobs and commands: poll the forge, read pull requests, send writes."""

import logging
from dataclasses import dataclass, field

from triage.core import clock
from triage.core.db import db, is_outage, process_lock
from triage.core.outbox.loop import deliver
from triage.core.outbox.order import has_due_message
from triage.core.settings import current_settings
from triage.lib.stopping import is_stopping
from triage.pulls import verdicts
from triage.pulls.bot.channel import ForgeChannel
from triage.pulls.bot.writes import CHANNEL
from triage.pulls.bug_filing import announce_filed_bugs
from triage.pulls.housekeeping import close_if_deleted
from triage.pulls.models import QueuedRead
from triage.pulls.runs import select_running
from triage.pulls.sync import polling, read_queue
from triage.pulls.sync.hold import configured_forge, current_hold, start_hold
from triage.pulls.sync.merge_queue import publish_queue_statuses
from triage.pulls.sync.updating import update_pull
from triage.trackers.forges.client import Forge
from triage.trackers.forges.interface import (
    CredentialsError,
    ForgeError,
    ForgeThrottledError,
    NotFoundError,
)
from triage.trackers.forges.settings import ForgeSettings, RepositorySettings

log = logging.getLogger(__name__)

# Limited, so that a flood of reads does not delay the statuses.
_READS_PER_TICK = 20


@dataclass
class PullsReport:
    read: int = 0
    written: int = 0
    problems: list[str] = field(default_factory=list)


def sync_pulls(*, force: bool = False) -> PullsReport | None:
    """Do the due work, or return None. `force` ignores schedule and back-off, but not a hold."""
    if not current_settings(ForgeSettings).repositories:
        return None
    if hold := current_hold():
        return PullsReport(problems=[hold.reason])
    _queue_runs_that_can_end()
    announce_filed_bugs()
    is_due = db.session.scalar(read_queue.select_due(clock.now()).limit(1))
    if not (force or is_due or has_due_message(CHANNEL) or polling.repositories_to_poll()):
        return None
    with process_lock(CHANNEL, wait=force) as acquired:
        if not acquired:
            return None
        with configured_forge() as forge:
            return _sync(forge, force=force)


def _sync(forge: Forge, *, force: bool) -> PullsReport:
    report = PullsReport()
    try:
        polls = [polling.poll(forge, each) for each in polling.repositories_to_poll(force=force)]
        report.problems += filter(None, polls)
        waiting = read_queue.select_due(None if force else clock.now())
        for each in db.session.scalars(waiting.limit(None if force else _READS_PER_TICK)).all():
            if not is_stopping():
                _read(forge, each, report)
    except (CredentialsError, ForgeThrottledError) as error:
        report.problems.append(start_hold(error).reason)
        return report
    publish_queue_statuses()
    delivery = deliver(ForgeChannel(forge), force=force)
    report.written = delivery.sent
    report.problems += [f"{key}: {problem}" for key, problem in delivery.problems.items()]
    return report


def _read(forge: Forge, queued: QueuedRead, report: PullsReport) -> None:
    repository, number, revision = queued.repository, queued.number, queued.revision
    settings = current_settings(ForgeSettings).repository(repository)
    try:
        if settings:
            _update_unless_deleted(forge, settings, number)
    except (CredentialsError, ForgeThrottledError):
        raise
    except Exception as error:
        if is_outage(error):
            raise
        if not isinstance(error, ForgeError):
            log.exception("Pull request %s of %s raised an unexpected error", number, repository)
        cause = str(error) if isinstance(error, ForgeError) else "The log has the details."
        report.problems.append(f"{repository}#{number} could not be read. {cause}")
        read_queue.record_read_failure(queued, cause)
        return
    report.read += 1
    read_queue.record_read(queued, revision)


def _update_unless_deleted(forge: Forge, settings: RepositorySettings, number: int) -> None:
    try:
        if update_pull(forge, settings, number):
            read_queue.queue_read(settings.key, number)
    except NotFoundError:
        if not close_if_deleted(forge, settings.name, number):
            raise


def _queue_runs_that_can_end() -> None:
    for run in db.session.scalars(select_running()).all():
        pull, settings = run.pull, run.pull.settings
        is_waiting = not read_queue.is_read_queued(pull.repository, pull.number)
        if settings and is_waiting and verdicts.can_end(run, settings):
            read_queue.queue_read(pull.repository, pull.number)
