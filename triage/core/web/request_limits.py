"""Refuses an oversized request before anything parses it. `docs/limits.md` has every limit."""

from typing import Any

from flask import Flask, abort, request
from werkzeug.routing import IntegerConverter, Map

from triage.core.web.access import is_for_api
from triage.core.web.body_limits import enforce_body_limit
from triage.lib.text import MAX_ID

MAX_ADDRESS_BYTES = 16_000
MAX_HEADER_BYTES = 64_000
# The largest real form is an iteration's plan, with a field for each seat.
MAX_FORM_FIELDS = 20_000
MAX_MULTIPART_FIELDS = 100
ROOM_FOR_THE_FORM = 10_000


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
