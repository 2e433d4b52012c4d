"""Optimistic locking: stops a form from overwriting changes made after it was opened."""

import json
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, Self

from flask import request
from flask_wtf import FlaskForm
from wtforms import Field, HiddenField, SelectChoice

from triage.core.db import transaction
from triage.core.db.transactions import require_version, version_of
from triage.lib.errors import StaleError
from triage.lib.text import shorten

_CHANGES_NAMED = 10


class EditForm(FlaskForm):
    """A form that starts from stored values. Its `version` field has a hash of each."""

    version = HiddenField()

    def __init__(self, **options: Any) -> None:
        super().__init__(**options)
        if options.get("formdata", request.method == "POST") in (None, False):
            self.version.data = json.dumps(self._digests())

    @contextmanager
    def editing(self, stored: Callable[[], Self]) -> Iterator[None]:
        """Open the transaction that saves it. `stored` returns a form with the current values."""
        with transaction():
            self.refuse_if_stale(stored())
            yield

    def refuse_if_stale(self, stored: Self) -> None:
        """Raise `StaleError` if the stored values changed. Call it in the transaction that saves.

        The form then has the newer values, except in the fields that the user changed, and can
        be submitted again.
        """
        if not self.version.data:
            return
        shown, typed, now = self._shown(), self._digests(), stored._digests()
        changed = [name for name in now if now[name] not in (shown.get(name), typed.get(name))]
        if not changed:
            return
        newer = {field.name: field for field in stored}
        for field in self:
            if field.name in changed and shown.get(field.name) in (None, typed[field.name]):
                field.data, field.raw_data = newer[field.name].data, None
        self.version.data = stored.version.data
        news = [_describe(newer[name]) for name in changed[:_CHANGES_NAMED]]
        if more := changed[_CHANGES_NAMED:]:
            news.append(f"{len(more):,} more changed")
        raise StaleError(
            f"Nothing was saved, because this changed after you opened it: {'; '.join(news)}. "
            "The form now has the newer values, and yours where you typed. Check it and save again."
        )

    def _shown(self) -> dict[str, str]:
        try:
            return dict(json.loads(self.version.data or ""))
        except (ValueError, TypeError, RecursionError):
            return {}

    def _digests(self) -> dict[str, str]:
        shown = (field for field in self if not isinstance(field, HiddenField))
        return {field.name: version_of(_values(field)) for field in shown}


@contextmanager
def transaction_if_unchanged(what: str, shown: Callable[[], object]) -> Iterator[None]:
    """Open a transaction, unless `shown()` differs from the template's `version(...)` value."""
    with transaction():
        require_version(request.form.get("version"), version_of(shown()), what)
        yield


def _values(field: Field) -> list[str]:
    """Normalize the data, so that a stored value equals what a browser submits for it."""
    data = field.data if isinstance(field.data, list | tuple) else [field.data]
    return sorted(str(each).replace("\r\n", "\n") for each in data if each not in (None, ""))


def _describe(field: Field) -> str:
    if isinstance(field.data, bool):
        return f"“{field.label.text}” is now {'on' if field.data else 'off'}"
    choices = getattr(field, "choices", None) or ()
    labels = {each.value: str(each.label) for each in choices if isinstance(each, SelectChoice)}
    text = ", ".join(labels.get(each, each) for each in _values(field)).replace("\n", ", ")
    return f"{field.label.text} is now {f'“{shorten(text, 200)}”' if text else 'empty'}"
