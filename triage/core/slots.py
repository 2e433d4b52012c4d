"""Extension points, through which a feature calls one in a higher layer without importing it."""

from typing import Generic, TypeVar

from flask import Flask, current_app

T = TypeVar("T")


class Slot(Generic[T]):
    """The feature that needs a value declares the slot, and `triage/app.py` fills it."""

    def fill(self, app: Flask, value: T) -> None:
        app.extensions.setdefault("triage.slots", {})[self] = value

    def get(self) -> T:
        value: T = current_app.extensions["triage.slots"][self]
        return value
