"""Fetches and reads the profiles that are pending, those that a profiler is waiting for first.

Then it reads those again whose summary an earlier version made.
"""

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass
from datetime import timedelta
from typing import IO

import sqlalchemy as sa

from triage import clock
from triage.cases.kinds import IN_PROGRESS, WITH_PROFILER
from triage.cases.models import Case
from triage.config import current_settings
from triage.db import db, process_lock, transaction
from triage.errors import InputError, WorkError
from triage.outbox.backoff import back_off
from triage.profiles import pieces, store
from triage.profiles.downloading import download
from triage.profiles.errors import UnknownFormatError
from triage.profiles.finding import search_some_bugs
from triage.profiles.hints.models import outdate_hints
from triage.profiles.links import viewer_address
from triage.profiles.models import Origin, Profile, ProfileState
from triage.profiles.reading import summarise_in_child
from triage.profiles.summary import SUMMARY_VERSION, Summary
from triage.stopping import is_stopping
from triage.tracker.attachments import attachment_content
from triage.tracker.errors import KeyRejectedError, ThrottledError
from triage.tracker.hold import current_hold
from triage.tracker.mirror import MirroredBug

MAX_ATTEMPTS = 8
_ERASED_AT_ONCE = 10


@dataclass(frozen=True)
class _Task:
    """What is needed of a profile while no transaction is open."""

    id: int
    link: str
    attachment_id: int | None
    size: int | None
    is_claimed: bool


def collect(*, wait: bool = False) -> Iterator[int]:
    """Yield the number of each profile that was tried, until none is due."""
    with process_lock("profiles", wait=wait) as is_ours:
        while is_ours and not is_stopping():
            has_searched = search_some_bugs()
            if task := _take_next():
                _work_on(task)
                yield task.id
            elif not has_searched:
                return


def erase_old_files() -> None:
    """Of cases that left the pool long ago. Their summaries stay."""
    cutoff = clock.now() - timedelta(days=current_settings().profiles.keep_days)
    query = (
        sa.select(Profile)
        .join(Case, Case.bug_id == Profile.bug_id)
        .where(Profile.size.is_not(None), Profile.state != ProfileState.PENDING)
        .where(Case.state.not_in(IN_PROGRESS), Case.state_since <= cutoff)
        .limit(_ERASED_AT_ONCE)
    )
    while db.session.scalar(query) and not is_stopping():
        with transaction():
            for profile in db.session.scalars(query).all():
                pieces.erase(profile)


def _take_next() -> _Task | None:
    """The attempt is counted first, so that a file which brings us down is given up in the end."""
    is_upload, is_pending = Profile.origin == Origin.UPLOAD, Profile.state == ProfileState.PENDING
    is_outdated = sa.and_(
        Profile.state == ProfileState.READ,
        Profile.summary_version < SUMMARY_VERSION,
        Profile.size.is_not(None),
    )
    query = (
        sa.select(Profile)
        .join(Case, Case.bug_id == Profile.bug_id)
        .where(is_pending | is_outdated)
        .where(Profile.next_try_at.is_(None) | (Profile.next_try_at <= clock.now()))
        .where(sa.exists().where(MirroredBug.id == Profile.bug_id))
        .order_by(
            ~is_pending, ~is_upload, ~Case.state.in_(WITH_PROFILER), ~Profile.is_claimed, Profile.id
        )
        .limit(1)
    )
    if current_hold():
        query = query.where(Profile.origin != Origin.ATTACHMENT)
    if db.session.scalar(query) is None:
        return None
    with transaction():
        while (profile := db.session.scalar(query)) and profile.attempts >= MAX_ATTEMPTS:
            _give_up(profile, profile.problem or "The service stopped each time that it read it.")
        if profile is None:
            return None
        profile.attempts += 1
        profile.next_try_at = clock.now() + back_off(profile.attempts)
        return _Task(
            profile.id, profile.link, profile.attachment_id, profile.size, profile.is_claimed
        )


def _work_on(task: _Task) -> None:
    settings = current_settings().profiles
    try:
        with tempfile.TemporaryFile() as file:
            viewer_url = _fetch(task, file)
            db.session.rollback()  # No read stays open while we wait.
            try:
                summary = summarise_in_child(
                    file, seconds=settings.read_seconds, megabytes=settings.read_megabytes
                )
                if not task.is_claimed and _is_only_a_table(summary):
                    raise UnknownFormatError("The file is a list of numbers, not a profile.")
            except InputError as error:
                _note_refusal(task, error)
            else:
                _keep(task, summary, file, viewer_url)
    except (InputError, WorkError) as error:
        _note_fault(task, error)


def _fetch(task: _Task, file: IO[bytes]) -> str:
    """Return its address in the Firefox Profiler, if it has one."""
    if task.size is not None:
        file.writelines(pieces.read(task.id, task.size))
    elif task.attachment_id is not None:
        file.write(attachment_content(task.attachment_id, current_settings().profiles.max_bytes))
    else:
        return viewer_address(download(task.link, file))
    return ""


def _is_only_a_table(summary: Summary) -> bool:
    """Any names with a number beside each would pass for folded stacks."""
    return summary.format == "folded" and all(call.caller < 0 for call in summary.detail.calls)


def _keep(task: _Task, summary: Summary, file: IO[bytes], viewer_url: str) -> None:
    file.seek(0)
    packing = pieces.packing(file) if task.size is None else nullcontext()
    with packing as packed, _if_still_there(task) as profile:
        if profile:
            store.keep_summary(profile, summary)
            profile.viewer_url = viewer_url or profile.viewer_url
            if packed and not profile.has_file and pieces.has_room(packed.size):
                pieces.write(profile, packed)
            outdate_hints(profile.bug_id)


def _note_refusal(task: _Task, error: InputError) -> None:
    with _if_still_there(task) as profile:
        if profile:
            # A damaged profile is worth a sentence, whatever it was called.
            profile.is_claimed |= not isinstance(error, UnknownFormatError)
            _give_up(profile, str(error))


def _note_fault(task: _Task, error: InputError | WorkError) -> None:
    with _if_still_there(task) as profile:
        if profile is None:
            return
        profile.problem = str(error)
        if is_stopping() or isinstance(error, ThrottledError | KeyRejectedError):
            profile.attempts -= 1
        elif isinstance(error, InputError) or profile.attempts >= MAX_ATTEMPTS:
            _give_up(profile, str(error))


def _give_up(profile: Profile, problem: str) -> None:
    if profile.state is ProfileState.READ:
        # Its old summary stays, but no draft or hint may rest on what we now refuse.
        outdate_hints(profile.bug_id)
    profile.state = ProfileState.FAILED if profile.is_claimed else ProfileState.IGNORED
    profile.problem, profile.next_try_at = problem, None


@contextmanager
def _if_still_there(task: _Task) -> Iterator[Profile | None]:
    """Its bug may have been restricted, or its comment made private, while we worked."""
    with transaction():
        yield db.session.get(Profile, task.id)
