"""Access checks. Unless a view is marked `public`, a page needs a sign-in and the API a token."""

from collections.abc import Callable
from typing import Any, NoReturn, Protocol, TypeVar

from flask import Blueprint, Request, abort, current_app, request
from flask_login import current_user
from werkzeug.datastructures import WWWAuthenticate
from werkzeug.exceptions import Unauthorized

API_PREFIX = "/api/v1"
_OWNER_KEY = "triage.token_owner"

View = TypeVar("View", bound=Callable[..., Any])


class TokenOwner(Protocol):
    @property
    def id(self) -> int: ...


class SignInNeeded(Unauthorized):
    """`errors.py` handles this by redirecting to the sign-in page, which then redirects back."""


def is_for_api(request: Request) -> bool:
    return f"{request.path}/".startswith(f"{API_PREFIX}/")


def public(view: View) -> View:
    vars(view)["is_public"] = True
    return view


def accepts_token(view: View, find_owner: Callable[[str], TokenOwner | None]) -> View:
    """Open the view to a second kind of bearer token, besides a member's."""
    vars(view)["find_owner"] = find_owner
    return view


def token_owner() -> TokenOwner | None:
    """Return whoever sent a token that the view accepts through `accepts_token`."""
    if not (find_owner := getattr(current_view(), "find_owner", None)):
        return None
    if _OWNER_KEY not in request.environ:
        request.environ[_OWNER_KEY] = find_owner(bearer_token(request))
    owner: TokenOwner | None = request.environ[_OWNER_KEY]
    return owner


def is_authorized() -> bool:
    """Return whether the request has valid credentials, or its view needs none."""
    view = current_view()
    is_open = view is None or request.endpoint == "static" or getattr(view, "is_public", False)
    return bool(is_open or current_user.is_authenticated or token_owner())


def abort_unless_role(role: str) -> None:
    if not current_user.has_role(role):
        abort(403, f"This is for members with the role {role}.")


def restrict_to_role(blueprint: Blueprint, role: str) -> None:
    blueprint.before_request(lambda: abort_unless_role(role))


def ask_to_sign_in() -> NoReturn:
    if is_for_api(request):
        advice = "Send a valid token, as `Authorization: Bearer TOKEN`."
        raise Unauthorized(advice, www_authenticate=WWWAuthenticate("bearer"))
    raise SignInNeeded


def bearer_token(request: Request) -> str:
    given = request.authorization
    if is_for_api(request) and given is not None and given.type == "bearer":
        return given.token or ""
    return ""


def current_view() -> Callable[..., Any] | None:
    return current_app.view_functions.get(request.endpoint or "")


def require_sign_in() -> None:
    if not is_authorized():
        ask_to_sign_in()
