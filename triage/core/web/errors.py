"""The application's error handlers, which respond with an error page or, for the API, JSON."""

import logging

from flask import Blueprint, current_app, flash, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue
from flask_wtf.csrf import CSRFError
from werkzeug import Response
from werkzeug.exceptions import (
    HTTPException,
    InternalServerError,
    RequestEntityTooLarge,
    ServiceUnavailable,
)

from triage.core.api.errors import problem_for
from triage.core.db import db, describe_database_error, is_outage
from triage.core.db.revisions import SchemaChangedError
from triage.core.web.access import SignInNeeded, is_for_api
from triage.core.web.form_errors import show_input_error
from triage.core.web.request_limits import describe_size_limit
from triage.core.web.submissions.keys import posted_key, requested_url, signed_in_id
from triage.core.web.submissions.repeats import replay_if_repeated
from triage.core.web.submissions.unsent import keep_posted_form
from triage.lib.errors import BusyError, InputError

log = logging.getLogger(__name__)
blueprint = Blueprint("errors", __name__)
blueprint.app_errorhandler(InputError)(show_input_error)

_LONG_TEXTS = ("next_steps", "explanation", "question", "reason", "note")
_TITLES = {
    403: "Not for your role",
    410: "This link no longer works",
    413: "Too much text",
    414: "The URL is too long",
}
_ADVICE = {
    404: "There is nothing at this URL.",
    405: "This URL only accepts a submitted form. Go back and use the button there.",
}


def resume_form() -> Response | None:
    """Redirect to the form's page, via sign-in if needed. Return None for an unknown form."""
    if (key := posted_key()) is None:
        return None
    if answer := replay_if_repeated():
        return answer
    is_kept, member_id = keep_posted_form(key), signed_in_id()
    if key.member_id and member_id is None:
        if request.endpoint == "sign_in.sign_out":
            return redirect(url_for("sign_in.form"))
        advice = "Sign in, and what you typed is back." if is_kept else "Sign in and try again."
        flash(f"You were signed out, so nothing was saved. {advice}", "error")
        return redirect(url_for("sign_in.form", next=None if key.page == "/" else key.page))
    if key.member_id not in (None, member_id):
        flash("That page was opened by someone else, so nothing was saved.", "error")
        return redirect(url_for("bugs.home"))
    if not is_kept:
        flash("That form had expired, so nothing was saved. Try again.", "error")
    return redirect(request.script_root + key.page)


def page_of_form() -> Response | None:
    """Redirect to the nearest page above a URL that accepts only POST.

    A preview or an invalid form leaves such a URL in the address bar.
    """
    routes, path = current_app.url_map.bind(""), request.path
    while path := path.rpartition("/")[0]:
        try:
            endpoint, arguments = routes.match(path, "GET")
        except HTTPException:
            continue
        return redirect(url_for(endpoint, **arguments))
    return None


@blueprint.app_errorhandler(SignInNeeded)
def signed_out(_error: SignInNeeded) -> ResponseReturnValue:
    wanted = requested_url() if request.method == "GET" else "/"
    return resume_form() or redirect(
        url_for("sign_in.form", next=wanted if wanted != "/" else None)
    )


@blueprint.app_errorhandler(CSRFError)
def expired_form(_error: CSRFError) -> ResponseReturnValue:
    # A request without any token did not come from one of our forms.
    if request.form.get("csrf_token") and (answer := resume_form()):
        return answer
    advice = "Nothing was saved. Reload the page, sign in if it asks, and send the form again."
    return render_template(
        "error.html", title="This form has expired", advice=advice, typed=_typed()
    ), 400


@blueprint.app_errorhandler(HTTPException)
def http_error(error: HTTPException) -> ResponseReturnValue:
    if error.description == RequestEntityTooLarge.description:
        advice_for_people = "" if is_for_api(request) else " Go back and shorten the text."
        error.description = describe_size_limit() + advice_for_people
    if is_for_api(request):
        return problem_for(error)
    if error.code == 405 and request.method == "GET" and (page := page_of_form()):
        return page
    status = error.code or 500
    is_stock_text = error.description == type(error).description
    advice = _ADVICE.get(status) if is_stock_text else None
    title = _TITLES.get(status, error.name.capitalize())
    # Such as Allow and Retry-After.
    return *_page(title, advice or error.description or "", status), error.get_headers()


@blueprint.app_errorhandler(SchemaChangedError)
def upgrade_in_progress(error: SchemaChangedError) -> ResponseReturnValue:
    log.error("%s", error)
    advice = "Perf Triage is being upgraded, and nothing was saved. Send it again in a minute."
    return http_error(ServiceUnavailable(advice))


@blueprint.app_errorhandler(BusyError)
def too_busy(error: BusyError) -> ResponseReturnValue:
    return http_error(ServiceUnavailable(str(error), retry_after=error.retry_seconds))


@blueprint.app_errorhandler(Exception)
def unexpected_error(error: Exception) -> ResponseReturnValue:
    if is_outage(error):
        return _without_database(describe_database_error(error))
    # Flask would log the path, which may hold a sign-in token.
    log.error("Unexpected error in %s %s", request.method, request.url_rule, exc_info=error)
    db.session.rollback()
    if is_for_api(request):
        return problem_for(InternalServerError("The service's log has the details."))
    return _page("Something went wrong", "The service's log has the details.", 500)


def _without_database(cause: str) -> ResponseReturnValue:
    log.error("%s", cause)  # Not for the page, as it may name the database's host.
    db.session.remove()
    advice = "The database is full or unreachable, so this may not be saved. Try again later."
    if is_for_api(request):
        return problem_for(ServiceUnavailable(advice))
    # `render_template` would ask the database who is signed in.
    template = current_app.jinja_env.get_template("error.html")
    return template.render(title="Out of service", advice=advice, typed=_typed()), 503


def _typed() -> str:
    return "\n\n".join(filter(None, map(request.form.get, _LONG_TEXTS)))


def _page(title: str, advice: str, status: int) -> tuple[str, int]:
    # Show the form's text if, say, its bug is gone or the member has lost their role.
    typed = _typed() if status in (403, 404, 409, 500, 503) else ""
    return render_template("error.html", title=title, advice=advice, typed=typed), status
