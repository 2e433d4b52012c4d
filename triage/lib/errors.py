"""Exceptions for invalid input and for failed work. Their messages are shown to the user."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager


class InputError(Exception):
    """The request was invalid and nothing changed. `field` names the invalid input, if any."""

    def __init__(self, message: str, *, field: str | None = None) -> None:
        super().__init__(message)
        self.field = field
        # Errors in other fields, so that a form can show them all at once.
        self.others: list[InputError] = []


class StaleError(InputError):
    """The data that the request would overwrite has changed since the sender read it."""


class TooManyAttemptsError(InputError):
    """The request was over a rate limit."""


class WorkError(Exception):
    """The request was fine, but the work could not be done."""


class BusyError(WorkError):
    """Too much heavy work is waiting. Nothing changed, and the request may be sent again."""

    retry_seconds = 30

    def __str__(self) -> str:
        return "The service is busy with other large requests. Try again in half a minute."


@contextmanager
def collect_errors() -> Iterator[Callable[[], AbstractContextManager[None]]]:
    """Collect errors from several `with` blocks, then raise the first with the rest attached."""
    errors: list[InputError] = []

    @contextmanager
    def checking() -> Iterator[None]:
        try:
            yield
        except InputError as error:
            errors.append(error)

    yield checking
    if errors:
        errors[0].others = errors[1:]
        raise errors[0]
