"""Options that commands share. Like `group`, this loads nothing of the application."""

from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

import click

from triage.decoding import checked_encoding
from triage.errors import InputError

F = TypeVar("F", bound=Callable[..., Any])

_CONFIG = "triage.config"


def config_option(command: F) -> F:
    """`--config`, before or after the command's name."""

    def remember(context: click.Context, _option: click.Parameter, path: Path | None) -> None:
        if path:
            context.meta[_CONFIG] = path

    return click.option(
        "--config",
        type=click.Path(dir_okay=False, path_type=Path),
        expose_value=False,
        callback=remember,
        help="The settings. By default $TRIAGE_CONFIG, or ./config.toml.",
    )(command)


def named_config() -> Path | None:
    return click.get_current_context().meta.get(_CONFIG)


def _encoding(_context: click.Context, _option: click.Parameter, name: str | None) -> str | None:
    try:
        return checked_encoding(name) if name else None
    except InputError as error:
        raise click.BadParameter(str(error)) from None


encoding_option = click.option(
    "--encoding",
    metavar="NAME",
    callback=_encoding,
    help="Of a file that is not Unicode, such as windows-1251. By default it is guessed.",
)
json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON alone.")
acting_option = click.option(
    "--as", "email", required=True, metavar="EMAIL", help="The member who does this."
)
