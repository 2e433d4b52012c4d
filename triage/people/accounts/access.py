"""Signs members in with Flask-Login: by a session cookie for pages, by a token for the API."""

from flask import Flask, Request, request, session
from flask.sessions import SecureCookieSession, SecureCookieSessionInterface, SessionMixin
from flask_login import LoginManager, current_user, login_user, logout_user
from werkzeug import Response

from triage.core.web.access import bearer_token, is_for_api, require_sign_in
from triage.people.accounts import sessions
from triage.people.accounts.models import BrowserSession, Member
from triage.people.accounts.tokens import member_for_token

# In the cookie: Flask-Login's name for `Member.session_key`, and ours for the session's own key.
_MEMBER_KEY, _SESSION_KEY = "_user_id", "session"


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
    app.config["PERMANENT_SESSION_LIFETIME"] = sessions.IDLE_LIFETIME
    manager = LoginManager(app)
    # Flask-Login would sign in by a remember-me cookie too. No cookie can have this name.
    app.config["REMEMBER_COOKIE_NAME"] = ";"
    manager.user_loader(_member_for_cookie)
    manager.request_loader(_member_for_bearer)
    app.before_request(require_sign_in)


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


def _member_for_bearer(request: Request) -> Member | None:
    return member_for_token(token) if (token := bearer_token(request)) else None
