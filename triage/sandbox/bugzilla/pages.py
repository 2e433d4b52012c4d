"""HTML pages on which a person can list, view and edit the fake Bugzilla's bugs."""

import math
from base64 import b64decode
from operator import attrgetter

from flask import Blueprint, Response, abort, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue
from werkzeug.exceptions import HTTPException

from triage.sandbox.bugzilla.errors import BugzillaError, Code
from triage.sandbox.bugzilla.model import ANONYMOUS, FakeBug, User
from triage.sandbox.bugzilla.serializers import Serializer
from triage.sandbox.bugzilla.site import current_site
from triage.sandbox.bugzilla.store import Store
from triage.sandbox.bugzilla.values import Json, is_email
from triage.sandbox.bugzilla.writes.edit import BugTransaction
from triage.sandbox.bugzilla.writes.update import update_bugs
from triage.sandbox.fake_server import forbid_scripts

PAGE_SIZE = 50

blueprint = Blueprint("pages", __name__)
blueprint.after_request(forbid_scripts)


@blueprint.get("/")
def bug_list() -> str:
    with current_site().locked() as store:
        bugs = list(filter(ANONYMOUS.can_see, store.bugs.values()))
    bugs.sort(key=attrgetter("last_change_time", "id"), reverse=True)
    pages = max(1, math.ceil(len(bugs) / PAGE_SIZE))
    page = min(max(request.args.get("page", 1, type=int), 1), pages)
    shown = bugs[(page - 1) * PAGE_SIZE : page * PAGE_SIZE]
    return render_template("sandbox/list.html", bugs=shown, total=len(bugs), page=page, pages=pages)


@blueprint.get("/show_bug.cgi")
def show_bug() -> str:
    with current_site().locked() as store:
        return _render(store, _requested_bug(store))


@blueprint.post("/show_bug.cgi")
def change_bug() -> ResponseReturnValue:
    _refuse_other_origins()
    site = current_site()
    with site.locked() as store:
        bug = _requested_bug(store)
        try:
            edit = BugTransaction(store, _sign_in(store), site.now())
            update_bugs(edit, [bug.id], _submitted_changes(store))
        except BugzillaError as error:
            return _render(store, bug, error.message), 400
    return redirect(url_for(".show_bug", id=bug.id), 303)


@blueprint.get("/attachment.cgi")
def download_attachment() -> Response:
    wanted = request.args.get("id", type=int)
    with current_site().locked() as store:
        bugs = filter(ANONYMOUS.can_see, store.bugs.values())
        found = [a for bug in bugs for a in bug.attachments if a.id == wanted and not a.is_private]
    if not found:
        abort(404, "There is no such public attachment.")
    response = Response(b64decode(found[0].data), mimetype="application/octet-stream")
    response.headers.set("Content-Disposition", "attachment", filename=f"attachment-{wanted}")
    return response


@blueprint.errorhandler(HTTPException)
def error_page(error: HTTPException) -> tuple[str, int]:
    return render_template("sandbox/error.html", error=error), error.code or 500


def _requested_bug(store: Store) -> FakeBug:
    try:
        return store.bug(request.args.get("id", ""), ANONYMOUS)
    except BugzillaError as error:
        abort(403 if error.code is Code.BUG_RESTRICTED else 404, error.message)


def _render(store: Store, bug: FakeBug, error: str | None = None) -> str:
    serializer = Serializer(store, ANONYMOUS)
    return render_template(
        "sandbox/bug.html",
        bug=bug,
        comments=serializer.comments(bug),
        history=serializer.history(bug),
        drop_downs=_drop_downs(store),
        error=error,
    )


def _refuse_other_origins() -> None:
    # The form has no session to forge, but any web page could otherwise post to a local port.
    origin = request.headers.get("Origin")
    is_foreign = origin is not None and origin != request.host_url.removesuffix("/")
    if is_foreign or request.headers.get("Sec-Fetch-Site") in ("cross-site", "same-site"):
        abort(403, "This form can only be sent from the fake server's own pages.")


def _sign_in(store: Store) -> User:
    login = request.form.get("login", "").strip()
    if not is_email(login):
        raise BugzillaError(Code.LOGIN_REQUIRED, "Enter the email address to act as.")
    user = store.ensure_user(login)
    if user.disabled:
        raise BugzillaError(Code.ACCOUNT_DISABLED, f"The account {login} is disabled.")
    return user


def _drop_downs(store: Store) -> dict[str, list[str]]:
    choices = store.vocabulary.choices
    return {name: choices[name] for name in store.vocabulary.custom_fields if name in choices}


def _submitted_changes(store: Store) -> Json:
    changes: Json = {"comment": {"body": request.form.get("comment", "")}}
    # Only a whiteboard that was edited is sent, or a stale page would undo a newer value.
    # Browsers drop line breaks from a text field, which is no edit.
    shown = request.form.get("shown_whiteboard", "").replace("\r", "").replace("\n", "")
    if request.form.get("whiteboard", shown) != shown:
        changes["whiteboard"] = request.form["whiteboard"]
    for name in _drop_downs(store):
        if name in request.form and request.form[name] != request.form.get(f"shown_{name}"):
            changes[name] = request.form[name]
    return changes
