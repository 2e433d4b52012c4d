"""Who may see what. Unless it is marked `public`, a page needs a sign-in and the API a token."""

from collections.abc import Callable
from typing import Any, NoReturn, TypeVar

from flask import Flask, Request, abort, current_app, request, session
from flask.sessions import SecureCookieSession, SecureCookieSessionInterface, SessionMixin
from flask_login import LoginManager, current_user, login_user, logout_user
from werkzeug import Response
from werkzeug.datastructures import WWWAuthenticate
from werkzeug.exceptions import Unauthorized

from triage.benchmarks.models import System
from triage.benchmarks.projects.systems import system_for_token
from triage.people.accounts import sessions
from triage.people.accounts.models import BrowserSession, Member, Role
from triage.people.accounts.tokens import member_for_token

API_PREFIX = "/api/v1"

# In the cookie: Flask-Login's name for `Member.session_key`, and ours for the session's own key.
_MEMBER_KEY, _SESSION_KEY = "_user_id", "session"

View = TypeVar("View", bound=Callable[..., Any])


class SignInNeeded(Unauthorized):
    """`errors.py` leads to the sign-in page, and from there back."""


class _SessionsForPages(SecureCookieSessionInterface):
    """The API neither reads nor sets the cookie, and so needs no guard against forged forms."""

    def open_session(self, app: Flask, request: Request) -> SecureCookieSession | None:
        return None if is_for_api(request) else super().open_session(app, request)

    def save_session(self, app: Flask, session: SessionMixin, response: Response) -> None:
        # Caches share a static file, so it must neither carry a cookie nor vary with one.
        if request.endpoint != "static":
            super().save_session(app, session, response)  # type: ignore[arg-type]


def init_access(app: Flask) -> None:
    app.session_interface = _SessionsForPages()
    manager = LoginManager(app)
    # Flask-Login would sign in by a remember-me cookie too. No cookie can have this name.
    app.config["REMEMBER_COOKIE_NAME"] = ";"
    manager.user_loader(_member_for_cookie)
    manager.request_loader(_member_for_bearer)
    app.before_request(_require_sign_in)


def is_for_api(request: Request) -> bool:
    return f"{request.path}/".startswith(f"{API_PREFIX}/")


def public(view: View) -> View:
    vars(view)["is_public"] = True
    return view


def for_systems(view: View) -> View:
    """A system's token opens this view, and no other."""
    vars(view)["is_for_systems"] = True
    return view


def is_let_in() -> bool:
    """Whether the request has valid credentials, or its address needs none."""
    view = _view()
    is_open = view is None or request.endpoint == "static" or getattr(view, "is_public", False)
    return bool(is_open or current_user.is_authenticated or current_system())


def current_system() -> System | None:
    is_for_systems = getattr(_view(), "is_for_systems", False)
    return system_for_token(_bearer_token(request)) if is_for_systems else None


def current_member() -> Member:
    member: Member = current_user._get_current_object()
    return member


def start_session(member: Member, *, keep_forms: bool = False) -> None:
    """With `keep_forms`, those in the browser's other tabs stay valid, if they are the member's."""
    key = sessions.create_session(member, replacing=session.get(_SESSION_KEY, ""))
    if not (keep_forms and session.get(_MEMBER_KEY) == member.session_key):
        session.clear()
    session.permanent = True
    session[_SESSION_KEY] = key
    login_user(member)


def end_session() -> None:
    if key := session.get(_SESSION_KEY):
        sessions.end_session(key)
    logout_user()
    session.clear()


def is_due_for_provider_check() -> bool:
    """Whether this browser would be signed in, had the provider vouched for it lately."""
    found = _stored_session()
    return found is not None and sessions.needs_provider_check(found)


def forbid_unless(role: Role) -> None:
    if not current_member().has_role(role):
        abort(403, f"This is for members with the role {role}.")


def ask_to_sign_in() -> NoReturn:
    if is_for_api(request):
        advice = "Send a valid token, as `Authorization: Bearer TOKEN`."
        raise Unauthorized(advice, www_authenticate=WWWAuthenticate("bearer"))
    raise SignInNeeded


def _stored_session() -> BrowserSession | None:
    key = session.get(_SESSION_KEY)
    return sessions.find_session(key, session.get(_MEMBER_KEY, "")) if key else None


def _member_for_cookie(_member_key: str) -> Member | None:
    found = _stored_session()
    if found is None or sessions.needs_provider_check(found):
        return None
    member = found.member
    if sessions.record_use(found):
        session.modified = True  # The cookie's lifetime is extended with it.
    return member


def _bearer_token(request: Request) -> str:
    given = request.authorization
    if is_for_api(request) and given is not None and given.type == "bearer":
        return given.token or ""
    return ""


def _member_for_bearer(request: Request) -> Member | None:
    return member_for_token(token) if (token := _bearer_token(request)) else None


def _view() -> Callable[..., Any] | None:
    return current_app.view_functions.get(request.endpoint or "")


def _require_sign_in() -> None:
    if not is_let_in():
        ask_to_sign_in()
