"""What needs an admin, and what to do about it: one list for the status and the digest."""

from collections.abc import Iterator
from datetime import timedelta

import sqlalchemy as sa
from pydantic import BaseModel, Field

from triage import clock
from triage.cases import filings, writes
from triage.config import current_settings
from triage.db import db
from triage.db.write_probe import write_problem
from triage.operations.heartbeat import JobStatus, Worker
from triage.operations.job_titles import title_of_job
from triage.operations.messages import CHANNEL_WORDS, is_refused
from triage.outbox.models import Message, MessageState
from triage.outbox.pause import is_paused
from triage.pulls import hold as forge
from triage.pulls.models import DueReading, WatchedRepository
from triage.sync.models import SkippedBug, sync_status
from triage.text import counted
from triage.tracker.hold import current_hold

# One failure is most often gone by the next try, which comes within half a minute.
_FAILURES_OF_A_PROBLEM = 2
_LONG_WAIT = timedelta(hours=1)
_RUN_CHECK = "Run `triage check`, which names the fix."


class Problem(BaseModel):
    text: str = Field(description="What is wrong.")
    cause: str = Field("", description="The last error, if there is one.")
    advice: str = Field(description="What to do.")
    page: str = Field("/status", description="Where to do it, under `app.base_url`.")

    def __str__(self) -> str:
        return " ".join(filter(None, (self.text, self.cause, self.advice)))


def problems_of_processes() -> Iterator[Problem]:
    """Those that keep the schedule from sending a digest at all."""
    if cause := write_problem():
        yield Problem(
            text=f"The database cannot be written: {cause}.",
            advice="Nothing is saved until you free space on its disk, or make it writable again.",
        )
    if not any(worker.is_alive for worker in db.session.scalars(sa.select(Worker))):
        yield Problem(
            text="No process runs the schedule.", advice="Start `triage serve` or `triage worker`."
        )


def problems_of_work() -> list[Problem]:
    forge_problems = list(_of_the_forge())
    return [
        *_of_bugzilla(),
        *forge_problems,
        *_of_jobs(is_forge_reported=bool(forge_problems)),
        *_of_stuck_messages(),
        *_of_pending_messages(),
    ]


def _of_bugzilla() -> Iterator[Problem]:
    sync = sync_status()
    if hold := current_hold():
        yield Problem(text="Bugzilla refuses our requests.", cause=hold.reason, advice=hold.advice)
    elif sync.error:
        yield Problem(
            text="The sync with Bugzilla is failing.",
            cause=sync.error,
            advice="It is tried again by itself. If Bugzilla is up, run `triage check`.",
        )
    elif sync.is_stale:
        yield Problem(
            text=f"Bugzilla has not been read {'lately' if sync.succeeded_at else 'yet'}.",
            advice="`triage sync` reads it now.",
        )
    if count := db.session.scalar(sa.select(sa.func.count(SkippedBug.bug_id))):
        yield Problem(
            text=f"{counted(count, 'bug')} could not be taken in.",
            advice="The status lists each with its reason. Put that right; every sync tries again.",
        )


def _of_the_forge() -> Iterator[Problem]:
    if not (keys := [each.key for each in current_settings().forge.repositories]):
        return
    if hold := forge.current_hold():
        yield Problem(text="The forge refuses our requests.", cause=hold.reason, advice=_RUN_CHECK)
        return
    failing = sa.select(WatchedRepository).where(
        WatchedRepository.key.in_(keys), WatchedRepository.error != ""
    )
    for repository in db.session.scalars(failing.order_by(WatchedRepository.key)):
        text = f"The pull requests of {repository.key} cannot be listed."
        yield Problem(text=text, cause=repository.error, advice=_RUN_CHECK)
    unread = sa.select(sa.func.count(), sa.func.min(DueReading.problem)).where(
        DueReading.failures >= _FAILURES_OF_A_PROBLEM
    )
    count, cause = db.session.execute(unread).one()
    if count:
        text = f"{counted(count, 'pull request')} cannot be read."
        yield Problem(text=text, cause=cause, advice=_RUN_CHECK)


def _of_jobs(*, is_forge_reported: bool) -> Iterator[Problem]:
    sync = sync_status()
    failed = sa.select(JobStatus).where(JobStatus.error != "").order_by(JobStatus.job)
    for job in db.session.scalars(failed).all():
        # `triage sync` may have succeeded since the schedule's last run.
        is_overtaken = sync.succeeded_at is not None and sync.succeeded_at > job.ran_at
        if job.job == "sync" and (sync.error or is_overtaken):
            continue
        if job.job == "pulls" and is_forge_reported:
            continue
        yield Problem(
            text=f"{title_of_job(job.job)} failed.",
            cause=job.error,
            advice="It is tried again by itself. If this stays, run `triage check`.",
        )
    busy = sa.select(Worker).where(Worker.busy_since < clock.now() - _LONG_WAIT)
    for worker in db.session.scalars(busy).all():
        if worker.is_alive and worker.busy_with:
            yield Problem(
                text=f"{title_of_job(worker.busy_with)} has been running for over an hour.",
                advice=f"Unless it has that much to do, restart the process {worker.name}.",
            )


def _of_stuck_messages() -> Iterator[Problem]:
    """Those that go nowhere until an admin acts."""
    may_write = current_settings().bugzilla.may_write
    for channel, count, _, _ in _by_channel(Message.state == MessageState.HELD):
        yield Problem(
            text=f"{_amount(channel, count)} {'is' if count == 1 else 'are'} held for an admin.",
            advice="Send or discard each on the Writes page."
            if may_write
            else "Set bugzilla.write = true and send each on the Writes page, or discard it there.",
            page="/writes",
        )
    for channel, count, _, cause in _by_channel(is_refused()):
        yield Problem(
            text=f"{_amount(channel, count)} {'was' if count == 1 else 'were'} refused.",
            cause=_quotable(channel, cause),
            advice="Put the cause right, then send each again on the Writes page, or discard it.",
            page="/writes",
        )


def _of_pending_messages() -> Iterator[Problem]:
    is_pending, failing = Message.state == MessageState.PENDING, set()
    for channel, count, attempts, cause in _by_channel(is_pending & (Message.reason != "")):
        if attempts >= _FAILURES_OF_A_PROBLEM:
            failing.add(channel)
            yield Problem(
                text=f"{_amount(channel, count)} could not be sent after {attempts:,} tries.",
                cause=_quotable(channel, cause),
                advice="It is tried again by itself. If the server is up, run `triage check`.",
            )
    if is_paused():
        return
    is_late = is_pending & (Message.created_at < clock.now() - _LONG_WAIT)
    for channel, count, _, _ in _by_channel(is_late):
        if channel not in failing:
            verb = "has" if count == 1 else "have"
            yield Problem(
                text=f"{_amount(channel, count)} {verb} waited for over an hour.",
                advice="Check that the schedule runs, that writes are on, and that nothing held "
                "or refused is ahead on the Writes page.",
                page="/writes",
            )


def _by_channel(condition: sa.ColumnElement[bool]) -> list[tuple[str, int, int, str]]:
    """Of the messages that meet it: how many, how often they were tried, and one's reason."""
    figures = (sa.func.count(), sa.func.sum(Message.attempts), sa.func.max(Message.reason))
    query = sa.select(Message.channel, *figures).where(
        Message.channel.in_(CHANNEL_WORDS), condition
    )
    return list(db.session.execute(query.group_by(Message.channel).order_by(Message.channel)))


def _amount(channel: str, count: int) -> str:
    return counted(count, *CHANNEL_WORDS[channel][1:])


def _quotable(channel: str, reason: str) -> str:
    """Bugzilla's answer may quote a bug that is restricted by now; the Writes page knows which."""
    if channel in (writes.CHANNEL, filings.CHANNEL) or not reason:
        return ""
    return reason if reason.endswith(".") else f"{reason}."
