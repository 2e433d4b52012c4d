"""The functions that append to the log. Each raises `ValueError` for an invalid argument."""

import inspect
import json
import os
from collections.abc import Callable
from functools import wraps
from pathlib import Path
from typing import Any, Literal, SupportsFloat, TypeVar, cast

from triage.record._lines import LOG_VARIABLE, validate_line
from triage.record._log import monotonic_ns

F = TypeVar("F", bound=Callable[..., Any])


def event(name: str, value: float | str | None = None) -> None:
    """Record that something happened now."""
    _write(event=name, monotonic_ns=monotonic_ns(), value=value)


def span(name: str) -> "_Span":
    """Time a `with` block or each call of a function, even if it raises.

    The spans of one name add up to a result.
    """
    validate_line({"span": name, "monotonic_ns": 0, "duration_ns": 0})
    return _Span(name)


class _Span:
    """A timer. contextlib's decorator would time only the creation of a coroutine or generator."""

    def __init__(self, name: str) -> None:
        self._name = name
        self._starts: list[int] = []

    def __enter__(self) -> None:
        self._starts.append(monotonic_ns())

    def __exit__(self, *_error: object) -> None:
        start = self._starts.pop()
        _write(span=self._name, monotonic_ns=start, duration_ns=monotonic_ns() - start)

    def __call__(self, function: F) -> F:
        if inspect.isgeneratorfunction(function) or inspect.isasyncgenfunction(function):
            raise ValueError(
                f"the span {self._name!r} cannot time a generator; put a with block in or around it"
            )

        def timed(*args: object, **kwargs: object) -> object:
            with _Span(self._name):
                return function(*args, **kwargs)

        async def awaited(*args: object, **kwargs: object) -> object:
            with _Span(self._name):
                return await function(*args, **kwargs)

        chosen: Callable[..., object] = awaited if inspect.iscoroutinefunction(function) else timed
        return cast(F, wraps(function)(chosen))


def statistic(name: str, value: float, *, unit: str = "") -> None:
    """Record a level as it is now, such as the size of a cache."""
    _write(statistic=name, monotonic_ns=monotonic_ns(), value=value, unit=unit or None)


def result(
    name: str, value: float, *, unit: str = "", better: Literal["lower", "higher"] | None = None
) -> None:
    """Give this iteration's value of a metric that needs no replay."""
    _write(result=name, value=value, unit=unit or None, better=better)


def label(name: str, value: str) -> None:
    """Label every result, as with `label("kind", "stress")`."""
    _write(label=name, value=value)


def step(name: str, self_seconds: float, *, calls: int | None = None) -> None:
    """Add to a row of the program's own profile, such as a pass of a compiler."""
    _write(step=name, self_seconds=self_seconds, calls=calls)


def profile(name: str, path: str | os.PathLike[str]) -> None:
    """Attach a file that `triage profile` reads. It must still be there when the script ends."""
    _write(profile=name, path=str(Path(path).absolute()))


def _write(**given: object) -> None:
    fields = {key: _to_builtin(value) for key, value in given.items() if value is not None}
    validate_line(fields)
    if path := os.environ.get(LOG_VARIABLE):
        # One appending write and no state, so threads, forks and other programs can share the file.
        descriptor = os.open(path, os.O_WRONLY | os.O_APPEND | os.O_CREAT, 0o666)
        try:
            line = f"{json.dumps(fields)}\n".encode()
            if os.write(descriptor, line) < len(line):
                raise OSError(f"There is no room for the log, {path}.")
        finally:
            os.close(descriptor)


def _to_builtin(value: object) -> object:
    """Convert the numbers of NumPy, `decimal` and the like to `float`."""
    if isinstance(value, str | int | float) or not isinstance(value, SupportsFloat):
        return value
    return float(value)
