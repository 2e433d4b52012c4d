"""Helpers for commands that need the application and its database."""

from collections.abc import Callable
from contextlib import AbstractContextManager
from functools import wraps
from pathlib import Path
from typing import ParamSpec

import click
from flask import Flask

from triage.core.db.base import app_context
from triage.core.db.schema import require_current_schema
from triage.core.slots import Slot
from triage.lib.commands import APP_FACTORY, config_option, import_object, named_config
from triage.lib.settings_file import config_path

P = ParamSpec("P")

# Raises if the database does not fit the settings.
STARTUP_CHECK: Slot[Callable[[], None]] = Slot("startup_check")


def given_config() -> Path:
    return config_path(named_config())


def application() -> AbstractContextManager[Flask]:
    """Enter the application, which has no pages, without checking its database.

    Tests pass a clock as click's `obj`.
    """
    context = click.get_current_context()
    return app_context(import_object(context.meta[APP_FACTORY])(given_config(), context.obj))


def with_database(command: Callable[P, None]) -> Callable[P, None]:
    """Run the command inside the application, on a database that is up to date."""

    @config_option
    @wraps(command)
    def run(*args: P.args, **kwargs: P.kwargs) -> None:
        with application():
            require_current_schema()
            STARTUP_CHECK.get()()
            command(*args, **kwargs)

    return run
