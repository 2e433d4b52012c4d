"""Fetches everything needed to update one pull request from the forge. It writes nothing."""

import logging
from dataclasses import dataclass
from datetime import datetime, timedelta
from functools import cache

from triage.core.settings import current_settings
from triage.lib.path_filters import includes_any_path
from triage.pulls.bot.channel import MAIN_COMMENT_KEY, is_marked
from triage.pulls.bot.parsing import BotCommand, Verb, parse_commands
from triage.pulls.bot.writes import hash_texts
from triage.pulls.models import PullRequest
from triage.trackers.forges.client import Forge
from triage.trackers.forges.interface import ForgeComment, ForgePull, ForgeRejectedError, PullState
from triage.trackers.forges.settings import ForgeSettings, RepositorySettings

log = logging.getLogger(__name__)

# Each author costs a request. Further commands wait for the next read.
MAX_COMMAND_COMMENTS = 20

_CLOCK_SKEW = timedelta(minutes=5)


@dataclass(frozen=True)
class CommandComment:
    comment: ForgeComment
    commands: list[BotCommand]
    may_write: bool


@dataclass(frozen=True)
class PullSnapshot:
    pull: ForgePull
    touches_paths: bool
    touches_codediff_paths: bool
    paths_basis: str
    command_comments: list[CommandComment]
    last_comment: ForgeComment | None
    has_more: bool
    main_comment_id: int | None
    # Whether it has changed since we began to watch its repository.
    is_active: bool
    auto_starts: bool
    # Empty unless a run may be about to start.
    lineage: list[str]


def read_pull(
    forge: Forge,
    settings: RepositorySettings,
    number: int,
    known: PullRequest | None,
    watched_since: datetime,
) -> PullSnapshot:
    repository, since = settings.name, watched_since - _CLOCK_SKEW
    may_write = cache(lambda login: forge.may_write(repository, login))
    # Fetch comments first, so that no command runs on a commit older than the comment.
    comments = _new_comments(forge, repository, number, known, since)
    pull = forge.pull(repository, number)
    touches_paths, touches_codediff_paths, basis = _match_paths(forge, settings, pull, known)

    parsed = [(each, found) for each in comments if (found := _commands(forge, each))]
    has_more, parsed = len(parsed) > MAX_COMMAND_COMMENTS, parsed[:MAX_COMMAND_COMMENTS]
    requests = [CommandComment(each, found, may_write(each.author)) for each, found in parsed]
    is_active = pull.updated_at >= since
    starts = is_active and touches_paths and _is_due_a_run(pull, settings, known)
    starts = starts and may_write(pull.author)
    is_asked = any(each.may_write and BotCommand(Verb.RUN) in each.commands for each in requests)
    needs_lineage = starts or (is_asked and pull.state is PullState.OPEN)
    return PullSnapshot(
        pull,
        touches_paths,
        touches_codediff_paths,
        basis,
        requests,
        last_comment=requests[-1].comment if has_more else next(reversed(comments), None),
        has_more=has_more,
        main_comment_id=next((c.id for c in comments if _is_main(forge, c)), None),
        is_active=is_active,
        auto_starts=starts,
        lineage=_lineage(forge, repository, pull) if needs_lineage else [],
    )


def _match_paths(
    forge: Forge, settings: RepositorySettings, pull: ForgePull, known: PullRequest | None
) -> tuple[bool, bool, str]:
    """Return whether it touches `paths` and `codediff_paths`, and a hash of the inputs."""
    basis = hash_texts(pull.head, pull.base_branch, *settings.paths, "", *settings.codediff_paths)
    if known and (known.paths_basis == basis or pull.state is not PullState.OPEN):
        return known.touches_paths, known.touches_codediff_paths, known.paths_basis
    if (paths := forge.changed_paths(settings.name, pull.number)) is None:
        return bool(settings.paths), bool(settings.codediff_paths), basis
    return (
        includes_any_path(paths, settings.paths),
        includes_any_path(paths, settings.codediff_paths),
        basis,
    )


def _new_comments(
    forge: Forge, repository: str, number: int, known: PullRequest | None, since: datetime
) -> list[ForgeComment]:
    """Return unseen comments. Edits are ignored, so a command added by one never runs."""
    last_id, last_at = (known.last_comment_id, known.last_comment_at) if known else (0, None)
    found = forge.comments(repository, number, last_at - _CLOCK_SKEW if last_at else since)
    return [each for each in found if each.id > last_id and each.created_at >= since]


def _lineage(forge: Forge, repository: str, pull: ForgePull) -> list[str]:
    """Return an empty list if the forge refuses, since retrying would block later commands."""
    try:
        return forge.lineage(repository, pull)
    except ForgeRejectedError as error:
        log.warning("%s#%s has no merge base. %s", repository, pull.number, error)
        return []


def _commands(forge: Forge, comment: ForgeComment) -> list[BotCommand]:
    found = parse_commands(comment.body, current_settings(ForgeSettings).bot)
    # The token may be that of a person, who also gives commands.
    has_marker = bool(found) and "<!-- perf-triage " in comment.body
    return [] if has_marker and comment.author.lower() == forge.own_login().lower() else found


def _is_main(forge: Forge, comment: ForgeComment) -> bool:
    may_be_main = MAIN_COMMENT_KEY in comment.body[-40:]  # Looking up our login is a request.
    return may_be_main and is_marked(comment, MAIN_COMMENT_KEY, forge.own_login())


def _is_due_a_run(pull: ForgePull, settings: RepositorySettings, known: PullRequest | None) -> bool:
    is_ready = settings.start_runs and pull.state is PullState.OPEN and not pull.is_draft
    runs = known.runs if known else []
    return is_ready and not any(run.is_for_commit(pull.head, pull.base_branch) for run in runs)
