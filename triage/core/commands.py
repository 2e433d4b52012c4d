"""Running a command inside the application."""

from collections.abc import Callable
from contextlib import AbstractContextManager
from functools import wraps
from pathlib import Path
from typing import ParamSpec

import click
from flask import Flask

from triage.app import build_app, entered
from triage.cases.schemes.scheme_guard import require_same_scheme
from triage.core.db.schema import require_current_schema
from triage.core.logs import start_logging
from triage.lib.commands import config_option, named_config
from triage.lib.settings_file import config_path
from triage.settings import load_settings

P = ParamSpec("P")


def given_config() -> Path:
    return config_path(named_config())


def application() -> AbstractContextManager[Flask]:
    """Whatever state the database is in. Tests pass a clock as click's `obj`."""
    settings = load_settings(given_config())
    start_logging(settings)
    return entered(build_app(settings, click.get_current_context().obj))


def installed(command: Callable[P, None]) -> Callable[P, None]:
    """Run the command inside the application, on a database that is up to date."""

    @config_option
    @wraps(command)
    def run(*args: P.args, **kwargs: P.kwargs) -> None:
        with application():
            require_current_schema()
            require_same_scheme()
            command(*args, **kwargs)

    return run
