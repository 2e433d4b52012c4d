"""Refuses an oversized request before anything parses it. `docs/limits.md` has every limit."""

from collections.abc import Callable
from typing import Any
from wsgiref.types import WSGIEnvironment

from flask import Flask, abort, current_app, request
from sqlalchemy.exc import SQLAlchemyError
from werkzeug.datastructures import ImmutableMultiDict
from werkzeug.routing import IntegerConverter, Map

from triage.core.web.access import View, ask_to_sign_in, is_for_api, is_let_in
from triage.core.web.security import MAX_REQUEST_BYTES
from triage.lib.text import MAX_ID

LIMIT_KEY = "triage.body_limit"

# A form is read even so, in memory, to give back what was typed after a sign-in had ended.
# Werkzeug would write a larger file to disk.
_REFUSED_FORM_LIMITS = {
    "application/x-www-form-urlencoded": MAX_REQUEST_BYTES,
    "multipart/form-data": 500_000,
}

MAX_ADDRESS_BYTES = 16_000
MAX_HEADER_BYTES = 64_000
# The largest real form is an iteration's plan, with a field for each seat.
MAX_FORM_FIELDS = 20_000
MAX_MULTIPART_FIELDS = 100
ROOM_FOR_THE_FORM = 10_000


def body_limit(limit: Callable[[], int]) -> Callable[[View], View]:
    """Give a view another limit than `MAX_REQUEST_BYTES`, for those whom it lets in."""

    def mark(view: View) -> View:
        vars(view)["body_limit"] = limit
        return view

    return mark


def body_limit_for(app: Flask, environ: WSGIEnvironment) -> int:
    """The most bytes that this request may send. It reads the database, and not the body."""
    root, path = app.config["APPLICATION_ROOT"].rstrip("/"), environ["PATH_INFO"]
    if not path.startswith(f"{root}/"):
        return 0
    with app.request_context(environ | {"SCRIPT_NAME": root, "PATH_INFO": path[len(root) :]}):
        try:
            return _limit()
        except SQLAlchemyError:  # The application will say so, and give back a form's text.
            return MAX_REQUEST_BYTES


def enforce_body_limit() -> None:
    """Call it before anything reads the body."""
    # The server's limit stands even if ours would now differ: it may have left the body out.
    limit = request.environ.get(LIMIT_KEY)
    if limit is None and not (request.content_length or "Transfer-Encoding" in request.headers):
        return
    request.max_content_length = limit = _limit() if limit is None else limit
    is_over = limit == 0 or (request.content_length or 0) > limit
    if is_over and (limit == 0 or not _is_for_a_view()):
        # The answer is about the address or the sender, so an error page must find no form.
        request.form = ImmutableMultiDict()
        if not is_let_in():
            ask_to_sign_in()


def _limit() -> int:
    if _is_for_a_view():
        view = current_app.view_functions[request.endpoint or ""]
        own_limit: Callable[[], int] | None = getattr(view, "body_limit", None)
        return own_limit() if own_limit else MAX_REQUEST_BYTES
    return 0 if is_for_api(request) else _REFUSED_FORM_LIMITS.get(request.mimetype, 0)


def _is_for_a_view() -> bool:
    return request.endpoint is not None and is_let_in()


class _IdConverter(IntegerConverter):
    """A larger number names nothing, and the database would refuse to look for it."""

    regex = r"\d{1,10}"

    def __init__(self, url_map: Map, **options: Any) -> None:
        options.setdefault("max", MAX_ID)
        super().__init__(url_map, **options)


def init_request_limits(app: Flask) -> None:
    """Call it before the forgery check is set up, which parses the form, and before any route."""
    app.url_map.converters["int"] = _IdConverter
    app.config["MAX_FORM_PARTS"] = MAX_MULTIPART_FIELDS
    app.before_request(_check_head)
    app.before_request(enforce_body_limit)
    app.before_request(_check_form)


def describe_size_limit() -> str:
    """Werkzeug does not say which of its limits a body broke."""
    size = f"{round((request.max_content_length or 0) / 10**6, 1):g} MB"
    parts = f" or {MAX_MULTIPART_FIELDS} parts" if request.mimetype.startswith("multipart") else ""
    return f"The request is over the limit of {size}{parts}."


def _check_head() -> None:
    if len(request.path) + len(request.query_string) > MAX_ADDRESS_BYTES:
        abort(414, f"An address may have {MAX_ADDRESS_BYTES:,} bytes.")
    if sum(len(name) + len(value) for name, value in request.headers) > MAX_HEADER_BYTES:
        abort(431, f"The headers may have {MAX_HEADER_BYTES:,} bytes. Clear this site's cookies.")


def _check_form() -> None:
    # Parsed, a field takes some hundred times the two bytes that it can be sent in.
    # The API parses no form, although curl calls every body one.
    is_form = request.mimetype == "application/x-www-form-urlencoded" and not is_for_api(request)
    is_read = request.max_content_length and request.endpoint
    if is_form and is_read and request.get_data().count(b"&") >= MAX_FORM_FIELDS:
        abort(413, f"A form may have {MAX_FORM_FIELDS:,} fields.")
