"""Who may send how large a body, decided from a request's address and headers alone.

A server that stores a body before it calls the application asks `body_limit_for` first. If the
body is over that limit, it calls the application without the body, but with its `CONTENT_LENGTH`
and with the limit under `LIMIT_KEY`. The application then words the refusal.
"""

from collections.abc import Callable
from wsgiref.types import WSGIEnvironment

from flask import Flask, current_app, request
from sqlalchemy.exc import SQLAlchemyError
from werkzeug.datastructures import ImmutableMultiDict

from triage.core.web.access import View, ask_to_sign_in, is_for_api, is_let_in
from triage.core.web.security import MAX_REQUEST_BYTES

LIMIT_KEY = "triage.body_limit"

# A form is read even so, in memory, to give back what was typed after a sign-in had ended.
# Werkzeug would write a larger file to disk.
_REFUSED_FORM_LIMITS = {
    "application/x-www-form-urlencoded": MAX_REQUEST_BYTES,
    "multipart/form-data": 500_000,
}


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
