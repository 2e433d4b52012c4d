"""The two ways in which an action ends badly. Their text is written for the user."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager


class InputError(Exception):
    """The request was wrong and nothing changed. `field` names the input at fault, if one is."""

    def __init__(self, message: str, *, field: str | None = None) -> None:
        super().__init__(message)
        self.field = field
        # What is wrong with the other fields, so that a form can show it all at once.
        self.others: list[InputError] = []


class StaleError(InputError):
    """What the request would overwrite has changed since its sender saw it."""


class WorkError(Exception):
    """The request was fine, but the work could not be done."""


@contextmanager
def all_errors() -> Iterator[Callable[[], AbstractContextManager[None]]]:
    """Run several checks, each in a block of its own; then raise the first error, with the rest."""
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
