"""Refuses an oversized request before anything parses it. `docs/limits.md` has every limit."""

from collections.abc import Callable
from typing import Any
from wsgiref.types import WSGIEnvironment

from flask import Flask, abort, request
from sqlalchemy.exc import SQLAlchemyError
from werkzeug.datastructures import ImmutableMultiDict
from werkzeug.routing import IntegerConverter, Map

from triage.core.web.access import View, ask_to_sign_in, current_view, is_authorized, is_for_api
from triage.core.web.security import MAX_REQUEST_BYTES
from triage.lib.ids import MAX_ID

LIMIT_KEY = "triage.body_limit"

# A signed-out user's form is still read, in memory, so that its text can be restored.
# Werkzeug would write a larger file to disk.
_REFUSED_FORM_LIMITS = {
    "application/x-www-form-urlencoded": MAX_REQUEST_BYTES,
    "multipart/form-data": 500_000,
}

MAX_URL_BYTES = 16_000
MAX_HEADER_BYTES = 64_000
# The largest real form is an iteration's plan, with a field for each seat.
MAX_FORM_FIELDS = 20_000
MAX_MULTIPART_FIELDS = 100
FORM_OVERHEAD_BYTES = 10_000


def body_limit(limit: Callable[[], int]) -> Callable[[View], View]:
    """Replace `MAX_REQUEST_BYTES` for a view. It applies only to authenticated callers."""

    def mark(view: View) -> View:
        vars(view)["body_limit"] = limit
        return view

    return mark


def body_limit_for(app: Flask, environ: WSGIEnvironment) -> int:
    """Return the request's body limit, for the server. This reads the database but not the body."""
    root, path = app.config["APPLICATION_ROOT"].rstrip("/"), environ["PATH_INFO"]
    if not path.startswith(f"{root}/"):
        return 0
    with app.request_context(environ | {"SCRIPT_NAME": root, "PATH_INFO": path[len(root) :]}):
        try:
            return _limit()
        except SQLAlchemyError:  # The application will report it, and show the form's text.
            return MAX_REQUEST_BYTES


def _check_body() -> None:
    # Keep the limit that the server applied, even if it is out of date: it may have cut the body.
    limit = request.environ.get(LIMIT_KEY)
    if limit is None and not (request.content_length or "Transfer-Encoding" in request.headers):
        return
    request.max_content_length = limit = _limit() if limit is None else limit
    is_over = limit == 0 or (request.content_length or 0) > limit
    if is_over and (limit == 0 or not _is_for_a_view()):
        # The error is about the URL or the caller, so its page must not try to read the form.
        request.form = ImmutableMultiDict()
        if not is_authorized():
            ask_to_sign_in()


def _limit() -> int:
    if _is_for_a_view():
        own_limit: Callable[[], int] | None = getattr(current_view(), "body_limit", None)
        return own_limit() if own_limit else MAX_REQUEST_BYTES
    return 0 if is_for_api(request) else _REFUSED_FORM_LIMITS.get(request.mimetype, 0)


def _is_for_a_view() -> bool:
    return request.endpoint is not None and is_authorized()


class _IdConverter(IntegerConverter):
    """Limits the ids in URLs, since the database raises an error for a larger number."""

    regex = r"\d{1,10}"

    def __init__(self, url_map: Map, **options: Any) -> None:
        options.setdefault("max", MAX_ID)
        super().__init__(url_map, **options)


def init_request_limits(app: Flask) -> None:
    """Call this before adding routes, and before the CSRF check, which parses the form."""
    app.url_map.converters["int"] = _IdConverter
    app.config["MAX_FORM_PARTS"] = MAX_MULTIPART_FIELDS
    app.before_request(_check_head)
    app.before_request(_check_body)
    app.before_request(_check_form)


def describe_size_limit() -> str:
    """Name all limits that apply, since Werkzeug does not say which one a body exceeded."""
    size = f"{round((request.max_content_length or 0) / 10**6, 1):g} MB"
    parts = f" or {MAX_MULTIPART_FIELDS} parts" if request.mimetype.startswith("multipart") else ""
    return f"The request is over the limit of {size}{parts}."


def _check_head() -> None:
    if len(request.path) + len(request.query_string) > MAX_URL_BYTES:
        abort(414, f"A URL may have {MAX_URL_BYTES:,} bytes.")
    if sum(len(name) + len(value) for name, value in request.headers) > MAX_HEADER_BYTES:
        abort(431, f"The headers may have {MAX_HEADER_BYTES:,} bytes. Clear this site's cookies.")


def _check_form() -> None:
    # A field can be sent in two bytes, and takes some hundred times that once parsed.
    # The API parses no forms, although curl labels every body as one.
    is_form = request.mimetype == "application/x-www-form-urlencoded" and not is_for_api(request)
    is_read = request.max_content_length and request.endpoint
    if is_form and is_read and request.get_data().count(b"&") >= MAX_FORM_FIELDS:
        abort(413, f"A form may have {MAX_FORM_FIELDS:,} fields.")
