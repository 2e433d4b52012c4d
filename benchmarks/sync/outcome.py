"""Measures a sync and a bare download for one size of tracker."""

import json
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from random import Random
from tempfile import TemporaryDirectory

import sqlalchemy as sa

from benchmarks.sync.baselines import bare_download, read_bug_by_bug
from benchmarks.sync.bugs import ROSTER
from benchmarks.sync.service import Run, first_sync, in_new_process, whole_sync
from benchmarks.sync.tracker import remote_tracker
from tests.support.schemes import SchemeValues
from tests.support.team import KEY
from triage.app import build_app
from triage.cases.schemes.current_scheme import current_scheme
from triage.cases.sync.service import sync_now
from triage.core.db import db
from triage.core.db.base import app_context
from triage.core.db.schema import upgrade_schema
from triage.lib.errors import InputError
from triage.people.pool.roster.actions import import_roster
from triage.settings import load_settings

SAMPLE = 20


@dataclass(frozen=True)
class Outcome:
    bugs: int
    bare_seconds: float
    bare_requests: int
    bug_by_bug_requests: int
    first: Run
    first_requests: int
    # Of the sync that delivers the first one's assignments, which is otherwise a quiet one.
    writes: int
    writing_requests: int
    quiet: Run
    quiet_requests: int


def measure(bugs: int, words: SchemeValues, database_url: str, latency: float) -> Outcome:
    with TemporaryDirectory() as folder, remote_tracker(bugs, words, latency) as tracker:
        config = _configure(Path(folder), tracker.url, words, database_url)
        with installed(config):
            bare_seconds, ids = bare_download(tracker.url, current_scheme())
            bare_requests = tracker.take_count()
            sample = Random(1).sample(ids, min(SAMPLE, len(ids)))
            read_bug_by_bug(tracker.url, current_scheme(), sample)
            bug_by_bug = (tracker.take_count() - 1) * len(ids) // len(sample)

            first, first_requests = in_new_process(first_sync, config), tracker.take_count()
            writes, writing_requests = sync_now().delivery.sent, tracker.take_count()
            time.sleep(1)  # Bugzilla's times are whole seconds.
            sync_now()  # Our own comments are news once.
            tracker.take_count()
            quiet, quiet_requests = in_new_process(whole_sync, config), tracker.take_count()
    return Outcome(
        bugs,
        bare_seconds,
        bare_requests,
        bug_by_bug,
        first,
        first_requests,
        writes,
        writing_requests,
        quiet,
        quiet_requests,
    )


@contextmanager
def installed(config: Path) -> Iterator[None]:
    """Yield an installation with a roster, in a database that is empty before and after."""
    with app_context(build_app(load_settings(config))):
        if sa.inspect(db.engine).get_table_names():
            raise InputError("The benchmark needs an empty database.")
        try:
            upgrade_schema()
            import_roster(ROSTER, replace=False)
            db.session.remove()
            yield
        finally:
            db.session.remove()
            tables = sa.MetaData()
            tables.reflect(db.engine)
            tables.drop_all(db.engine)


def _configure(folder: Path, url: str, words: SchemeValues, database_url: str) -> Path:
    sections = {
        "app": {"database_url": database_url, "secret_key": "long enough not to be guessed at"},
        "bugzilla": {"url": url, "api_key": KEY, "write": True},
        "scheme": words.settings,
    }
    lines = (
        f"{section}.{name} = {json.dumps(value)}\n"
        for section, values in sections.items()
        for name, value in values.items()
    )
    (config := folder / "config.toml").write_text("".join(lines))
    return config
