"""The folder in which an installation's processes on this machine share locks and results."""

import hmac
import os
import tempfile
from pathlib import Path

from triage.core.db import db
from triage.core.db.engines import sqlite_file
from triage.core.settings import AppSettings, current_settings
from triage.lib.errors import WorkError


def work_folder() -> Path:
    """Return its path. It may not exist, and may be deleted while the service is stopped."""
    if file := sqlite_file(db.engine):
        return Path(f"{file}.work")
    settings = current_settings(AppSettings)
    secret, url = settings.secret_key.get_secret_value(), settings.database_url.get_secret_value()
    name = hmac.digest(secret.encode(), f"work folder {url}".encode(), "sha256").hex()[:16]
    return Path(tempfile.gettempdir(), f"perf-triage-{os.getuid()}-{name}")


def private_work_folder() -> Path:
    """Create the folder, and make sure that no other user can read or plant results in it."""
    folder = work_folder()
    folder.mkdir(mode=0o700, exist_ok=True)
    found = folder.lstat()
    if found.st_uid != os.getuid() or found.st_mode & 0o077:
        raise WorkError(f"Other users have access to {folder}. Delete it.")
    return folder
