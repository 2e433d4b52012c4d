"""What all commands share: a group that loads them lazily, options, and signal handling."""

import gc
import signal
import sys
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from pkgutil import resolve_name
from typing import Any, TypeVar

import click

from triage.lib.decoding import validate_encoding
from triage.lib.errors import InputError, WorkError
from triage.lib.text import printable

F = TypeVar("F", bound=Callable[..., Any])

# Keys of click's context: the function that builds the application, and `--config`.
APP_FACTORY, _CONFIG = "triage.app_factory", "triage.config"

Decorator = Callable[[Callable[..., Any]], Callable[..., Any]]
# For each command: its function as `module:name`, and the first sentence of its docstring.
LazyCommands = Mapping[str, tuple[str, str]]


def import_object(name: str) -> Any:
    """Import `module:name` without collecting garbage, which takes a third of a large import."""
    if name.partition(":")[0] in sys.modules:
        return resolve_name(name)
    gc.disable()
    try:
        return resolve_name(name)
    finally:
        gc.freeze()  # Modules stay for good, so later collections can skip them too.
        gc.enable()


class CommandGroup(click.Group):
    """A click group that loads commands lazily, and turns errors into a message and exit status."""

    def __init__(self, *args: Any, lazy: LazyCommands | None = None, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.lazy = lazy or {}
        # Placeholders are enough for the help, and to suggest a name for a misspelt one.
        for name, (_, summary) in self.lazy.items():
            self.add_command(click.Command(name, help=summary))

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(self.commands)

    def resolve_command(
        self, ctx: click.Context, args: list[str]
    ) -> tuple[str | None, click.Command | None, list[str]]:
        name, command, rest = super().resolve_command(ctx, args)
        if name is not None and name in self.lazy:
            command = import_object(self.lazy[name][0])
        return name, command, rest

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except (click.exceptions.NoArgsIsHelpError, click.exceptions.Exit):
            raise
        except click.UsageError as error:
            message, status = error.format_message(), 2
        except InputError as error:
            message, status = str(error), 2
        except WorkError as error:
            message, status = str(error), 1
        except Exception as error:  # noqa: BLE001
            message, status = self.describe_error(error), 1
        click.echo(printable(message), err=True)
        raise click.exceptions.Exit(status)

    def describe_error(self, error: Exception) -> str:
        """Return a message for an expected error, and re-raise any other."""
        raise error


def config_option(command: F) -> F:
    """Add `--config`, which may come before or after the command's name."""

    def remember(context: click.Context, _option: click.Parameter, path: Path | None) -> None:
        if path:
            context.meta[_CONFIG] = path

    return click.option(
        "--config",
        type=click.Path(dir_okay=False, path_type=Path),
        expose_value=False,
        callback=remember,
        help="The settings file. By default $TRIAGE_CONFIG, or ./config.toml.",
    )(command)


def named_config() -> Path | None:
    return click.get_current_context().meta.get(_CONFIG)


def _encoding(_context: click.Context, _option: click.Parameter, name: str | None) -> str | None:
    try:
        return validate_encoding(name) if name else None
    except InputError as error:
        raise click.BadParameter(str(error)) from None


encoding_option = click.option(
    "--encoding",
    metavar="NAME",
    callback=_encoding,
    help="The encoding of a non-Unicode file, such as windows-1251. By default it is guessed.",
)
json_option = click.option("--json", "as_json", is_flag=True, help="Print only JSON.")
acting_option = click.option(
    "--as", "email", required=True, metavar="EMAIL", help="The member who does this."
)


@contextmanager
def interrupt_on_signals() -> Iterator[None]:
    """Turn fatal signals into `KeyboardInterrupt`, so that child processes can be stopped too."""

    def interrupt(_number: int, _frame: object) -> None:
        raise KeyboardInterrupt

    numbers = [n for n in signal.Signals if n.name in ("SIGTERM", "SIGHUP", "SIGQUIT")]
    # A signal that is ignored, as under nohup, stays ignored.
    fatal = [number for number in numbers if signal.getsignal(number) == signal.SIG_DFL]
    for number in fatal:
        signal.signal(number, interrupt)
    try:
        yield
    finally:
        for number in fatal:
            signal.signal(number, signal.SIG_DFL)


def combine_options(*options: Decorator) -> Decorator:
    def decorate(command: Callable[..., Any]) -> Callable[..., Any]:
        for option in reversed(options):
            command = option(command)
        return command

    return decorate
