"""Extension points, through which a feature calls one in a higher layer without importing it."""

from dataclasses import dataclass
from functools import cache
from pkgutil import resolve_name
from typing import Generic, TypeVar

from flask import current_app

T = TypeVar("T")

_import_once = cache(resolve_name)


@dataclass(frozen=True)
class Slot(Generic[T]):
    """The feature that needs a value declares the slot, and `triage/base_app.py` fills it."""

    name: str

    def get(self) -> T:
        value: T = _import_once(current_app.extensions["triage.slots"][self.name])
        return value
