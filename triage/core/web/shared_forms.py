"""Shares the forms that nobody has posted between requests, as WTForms is slow to build them."""

from collections.abc import Hashable
from functools import lru_cache
from typing import Any, TypeVar, cast

from flask import Flask
from flask_wtf import FlaskForm
from jinja2.runtime import Macro
from wtforms import Field

F = TypeVar("F", bound=FlaskForm)

_MAX_FORMS = 512


def shared_form(kind: type[F], /, **values: Hashable) -> F:
    """Return a form that shows these values. Never change or validate it: other requests use it.

    It has no CSRF token of its own. The macro `hidden` adds the visitor's.
    """
    return cast(F, _build(cast(Hashable, kind), **values))


def init_shared_forms(app: Flask) -> None:
    shared: dict[str, Any] = app.jinja_env.globals
    cached = shared["cached"]

    def cached_if_shared(macro: Macro, subject: FlaskForm | Field, *arguments: object) -> object:
        """Call a macro on a form or a field: by `cached`, unless the form is a request's own."""
        if getattr(subject.meta, "is_shared", False):
            return cached(macro, subject, *arguments)
        return macro(subject, *arguments)

    shared.update(cached_if_shared=cached_if_shared, pairs_of=lambda given: tuple(given.items()))


@lru_cache(_MAX_FORMS, typed=True)
def _build(kind: Any, /, **values: Hashable) -> object:
    return kind(formdata=None, meta={"csrf": False, "is_shared": True}, **values)
