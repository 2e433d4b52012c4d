"""Handles a form that was submitted signed out or expired, and a GET of a form's POST URL."""

from flask import current_app, flash, redirect, request, url_for
from werkzeug import Response
from werkzeug.exceptions import HTTPException

from triage.core.web.submissions.keys import posted_key, signed_in_id
from triage.core.web.submissions.repeats import replay_if_repeated
from triage.core.web.submissions.unsent import keep_posted_form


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
