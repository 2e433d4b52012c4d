"""The shared forge client, and the pause on all requests after a rate limit or a bad token."""

from collections.abc import Iterator
from contextlib import closing, contextmanager
from datetime import timedelta

from flask import current_app

from triage.core import clock
from triage.core.db import db, transaction
from triage.core.settings import AppSettings, current_settings
from triage.pulls.models import ForgeHold
from triage.trackers.forges.client import Forge
from triage.trackers.forges.factory import connect
from triage.trackers.forges.interface import CredentialsError, ForgeThrottledError
from triage.trackers.forges.settings import ForgeSettings

_CLIENT = "triage.forge"
_BAD_TOKEN_PAUSE = timedelta(minutes=5)


@contextmanager
def configured_forge() -> Iterator[Forge]:
    """Yield the process's one client, which caches tokens. Close its sockets afterwards."""
    cache = current_app.extensions
    if _CLIENT not in cache:
        settings, app = current_settings(ForgeSettings), current_settings(AppSettings)
        cache[_CLIENT] = connect(settings, user_agent=app.user_agent, now=clock.now)
    with closing(cache[_CLIENT]) as forge:
        yield forge


def current_hold() -> ForgeHold | None:
    hold = db.session.get(ForgeHold, 1)
    return hold if hold and clock.now() < hold.until else None


def start_hold(error: CredentialsError | ForgeThrottledError) -> ForgeHold:
    pause_end = clock.now() + _BAD_TOKEN_PAUSE
    until = error.until if isinstance(error, ForgeThrottledError) else pause_end
    with transaction():
        return db.session.merge(ForgeHold(id=1, until=until, reason=str(error)))
