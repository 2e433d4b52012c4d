"""Detects a profile's format and reads it. A reader is a module with `recognises` and `read`."""

import importlib
import os
import pkgutil
import re
import struct
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from dataclasses import replace
from functools import cache
from typing import IO, Protocol, TypeVar, runtime_checkable

import msgspec

from triage.lib.errors import InputError
from triage.lib.text import shorten
from triage.toolkit.profiles.errors import UnknownFormatError
from triage.toolkit.profiles.model import Recording
from triage.toolkit.profiles.parsing.source import ProfileSource
from triage.toolkit.profiles.parsing.unpacking import Unpacker
from triage.toolkit.profiles.parsing.validation import (
    describe_non_profile,
    is_other_json,
    validate_threads,
)

T = TypeVar("T")

_BROKEN_CHARACTER = re.compile(r"utf-8|surrogate|escape", re.IGNORECASE)
# What a reader raises when a file does not have the structure that it expects.
_WRONG_SHAPE = (ValueError, TypeError, LookupError, AttributeError, ArithmeticError, struct.error)


@runtime_checkable
class ProfileReader(Protocol):
    def recognises(self, source: ProfileSource) -> bool:
        """Return whether the file is in this format. No two readers may accept the same file."""

    def read(self, source: ProfileSource) -> Recording: ...


@cache
def readers() -> list[ProfileReader]:
    names = sorted(module.name for module in pkgutil.iter_modules(__path__))
    modules = [importlib.import_module(f"{__name__}.{name}") for name in names]
    modules.sort(key=lambda module: not getattr(module, "IS_ASKED_FIRST", False))
    return [module for module in modules if isinstance(module, ProfileReader)]


def read_recording(
    file: IO[bytes], use: Callable[[Recording], T], encoding: str | None = None, event: str = ""
) -> T:
    """Parse the file and return `use(recording)`. Raise `InputError` if the file is invalid.

    Threads are parsed lazily, as `use` iterates. `event` selects one of several measured events.
    """
    problems: list[InputError] = []
    with closing(Unpacker(os.fstat(file.fileno()).st_size).contents(file)) as contents:
        for content in contents:
            if isinstance(content, InputError):
                problems.append(content)
                continue
            source = ProfileSource(content.data)
            try:
                # Profiling tools write JSON in UTF-8, so its encoding is not guessed.
                if not content.is_converted and (
                    source.is_plain_text or (source.is_json and encoding)
                ):
                    source = source.decoded(encoding)
                source.event = event
                return _use(source, content.chosen, use)
            except InputError as error:
                kind = UnknownFormatError if is_other_json(source) else type(error)
                problems.append(kind(str(error)))  # The traceback would keep the file in memory.
    if damaged := [error for error in problems if not isinstance(error, UnknownFormatError)]:
        raise damaged[0]
    if len(problems) > 1:
        raise UnknownFormatError("No file in the zip archive is a profile in a known format.")
    raise problems[0]


def _use(source: ProfileSource, chosen: str, use: Callable[[Recording], T]) -> T:
    with _translate_parse_errors():
        try:
            return use(_read(source, chosen))
        except (UnicodeDecodeError, msgspec.DecodeError) as error:
            if not _BROKEN_CHARACTER.search(str(error)):
                raise
        return use(_read(source.mended(), chosen))


def _read(source: ProfileSource, chosen: str) -> Recording:
    if description := describe_non_profile(source):
        raise UnknownFormatError(description)
    reader = next((reader for reader in readers() if reader.recognises(source)), None)
    if reader is None:
        raise UnknownFormatError("The file is not a profile in a known format.")
    recording = reader.read(source)
    if source.event and not recording.event:
        raise InputError("The profile names no events to choose from.")
    note = f"The zip archive holds several files; this is its largest profile, {shorten(chosen)}."
    notes = [*recording.notes, note] if chosen else recording.notes
    return replace(
        recording, threads=validate_threads(recording.threads), notes=[*source.notes, *notes]
    )


@contextmanager
def _translate_parse_errors() -> Iterator[None]:
    try:
        yield
    except RecursionError as error:
        raise InputError("The file is nested too deeply to be read.") from error
    except msgspec.ValidationError as error:
        problem = "The profile is damaged: a value is missing or of a wrong kind."
        raise InputError(problem) from error
    except msgspec.DecodeError as error:
        how = "cut short" if "truncated" in str(error) else "damaged: it is not valid JSON"
        raise InputError(f"The file is {how}.") from error
    except _WRONG_SHAPE as error:
        raise InputError("The profile is damaged: its parts do not fit together.") from error
