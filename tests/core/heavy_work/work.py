"""What the tests' child processes do. It is apart, so that they need not import the tests."""

import logging
import os
from pathlib import Path

import sqlalchemy as sa

from tests.support.waiting import eventually
from triage import create_app
from triage.core import clock
from triage.core.db import db
from triage.core.heavy_work import at_low_priority, run_in_child
from triage.core.settings import current_settings
from triage.lib.errors import InputError
from triage.trackers.bugzilla.settings import BugzillaSettings


def count_members():
    return db.session.scalar(sa.text("SELECT count(*) FROM member"))


def describe():
    members, computing = at_low_priority(lambda: (count_members(), os.nice(0)))
    return os.getpid(), clock.now(), members, computing, os.nice(0)


def refuse():
    raise InputError("No.", field="file")


def count_others_once_told(folder):
    (own := folder / str(os.getpid())).touch()
    count = len(list(folder.iterdir()))
    eventually(folder.with_suffix(".go").exists)
    own.unlink()
    return count


def wait_in_child(config, folder):
    with create_app(config).app_context():
        run_in_child(count_others_once_told, Path(folder))


def format_api_key():
    """Return the key, and what the log makes of it."""
    key = current_settings(BugzillaSettings).api_key.get_secret_value()
    line = logging.getLogger().handlers[0].format(logging.makeLogRecord({"name": "", "msg": key}))
    return key, line.split()[-1]
