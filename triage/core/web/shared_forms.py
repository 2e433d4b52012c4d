"""Shares the forms that nobody has posted between requests, as WTForms is slow to build them."""

from collections.abc import Hashable
from functools import lru_cache
from typing import Any, TypeVar, cast

from flask import Flask, current_app, g, request, session
from flask_wtf import FlaskForm
from flask_wtf.csrf import generate_csrf
from jinja2.runtime import Macro
from markupsafe import Markup, escape
from wtforms import Field

from triage.core.web.submissions.keys import form_key

F = TypeVar("F", bound=FlaskForm)

_MAX_FORMS, _MAX_SESSIONS = 512, 4096
_FORM_TYPES = (FlaskForm, Field)
# Nobody's text can contain this, because text is escaped.
_TOKENS = Markup("<!-- tokens -->")
_HIDDEN_FIELDS = (
    '<input type="hidden" name="csrf_token" value="{}">\n'
    '<input type="hidden" name="form_key" value="{}">'
)
_CACHED = "triage.form_tokens"


def shared_form(kind: type[F], /, **values: Hashable) -> F:
    """Return a form that shows these values. Never change or validate it: other requests use it.

    It has no CSRF token of its own. The macro `hidden` adds the visitor's.
    """
    return cast(F, _build(cast(Hashable, kind), **values))


def init_shared_forms(app: Flask) -> None:
    shared: dict[str, Any] = app.jinja_env.globals
    cached = shared["cached"]

    def cached_if_shared(macro: Macro, *arguments: object) -> object:
        """Call a macro by `cached`, unless a form or field among its arguments was posted."""
        for each in arguments:
            if isinstance(each, _FORM_TYPES) and not getattr(each.meta, "is_shared", False):
                return macro(*arguments)
        return cached(macro, *arguments)

    shared.update(cached_if_shared=cached_if_shared, TOKENS=_TOKENS)
    app.jinja_env.filters.update(with_tokens=_with_tokens, pairs=lambda d: tuple(d.items()))


def _with_tokens(html: Markup) -> Markup:
    """Put the request's CSRF token and form key where a cached macro has left `TOKENS`."""
    environ = request.environ
    if _CACHED not in environ:
        environ[_CACHED] = _HIDDEN_FIELDS.format(escape(_csrf_token()), escape(form_key()))
    return html.replace(_TOKENS, Markup(environ[_CACHED]))  # noqa: S704


def _csrf_token() -> str:
    secret = session.get("csrf_token")
    return _signed_csrf_token(secret, current_app.secret_key) if secret else generate_csrf()


@lru_cache(_MAX_SESSIONS)
def _signed_csrf_token(_secret: str, _key: str) -> str:
    """Sign it once for a session, since it does not expire before that."""
    g.pop("csrf_token", None)  # Flask-WTF's copy may be that of a session which was just replaced.
    return generate_csrf()


@lru_cache(_MAX_FORMS, typed=True)
def _build(kind: Any, /, **values: Hashable) -> object:
    return kind(formdata=None, meta={"csrf": False, "is_shared": True}, **values)
