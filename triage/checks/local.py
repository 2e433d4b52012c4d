"""Checks the secret key and the database."""

from sqlalchemy.exc import DBAPIError

from triage.checks.finding import Finding, Level
from triage.config import current_settings
from triage.config.app import EXAMPLE_SECRET_KEY
from triage.db import db, describe_database_error
from triage.db.schema import require_current_schema
from triage.db.write_probe import write_problem
from triage.errors import InputError

_SAFE_KEY_LENGTH = 24


def check_secret_key() -> Finding:
    key = current_settings().app.secret_key.get_secret_value()
    fix = f"Set app.secret_key to at least {_SAFE_KEY_LENGTH} random characters."
    if key == EXAMPLE_SECRET_KEY:
        return Finding("Settings", Level.FAILED, "The secret key is the example's.", fix)
    if len(key) < _SAFE_KEY_LENGTH:
        return Finding("Settings", Level.WARNING, "The secret key is short enough to guess.", fix)
    return Finding("Settings", Level.OK, "All are valid.")


def check_database() -> Finding:
    try:
        require_current_schema()
    except InputError as error:
        return Finding("Database", Level.FAILED, str(error))
    except DBAPIError as error:
        fix = "Correct app.database_url, or give this user the right to write there."
        return Finding("Database", Level.FAILED, describe_database_error(error), fix)
    if cause := write_problem():
        fix = "Free space on its disk, or give this user the right to write there."
        return Finding("Database", Level.FAILED, f"It cannot be written: {cause}.", fix)
    return Finding("Database", Level.OK, f"It is up to date ({db.engine.dialect.name}).")
