"""Stores the OIDC `state` of each sign-in in its own signed cookie.

In the single session cookie, tabs that sign in at the same time would overwrite each other.
"""

import hashlib
from typing import Any

from authlib.integrations.flask_client import FlaskIntegration
from flask import Response, after_this_request, current_app, request
from itsdangerous import BadData, URLSafeTimedSerializer

START_PATH = "/sign-in/oidc"

_PREFIX = "triage_oidc_"
_LIFETIME_SECONDS = 3600
# Proxies reject headers over 8 kB, so the cookies of abandoned sign-ins must not pile up.
_MAX_EARLIER_BYTES = 3500


class StateCookies(FlaskIntegration):
    def get_state_data(self, session: Any, state: Any) -> Any:
        return read_state(state)

    def set_state_data(self, session: Any, state: Any, data: Any) -> None:
        earlier = {name: text for name, text in request.cookies.items() if name.startswith(_PREFIX)}
        if sum(len(name + text) for name, text in earlier.items()) > _MAX_EARLIER_BYTES:
            for name in earlier:
                _set_cookie(name, "", seconds=0)
        _set_cookie(_cookie_name(state), _serializer(state).dumps(data), seconds=_LIFETIME_SECONDS)

    def clear_state_data(self, session: Any, state: Any) -> None:
        _set_cookie(_cookie_name(state), "", seconds=0)


def read_state(state: str | None) -> dict[str, Any] | None:
    """Return the sign-in's data, or None unless this browser started it in the last hour."""
    try:
        signed = request.cookies.get(_cookie_name(state), "")
        return dict(_serializer(state).loads(signed, max_age=_LIFETIME_SECONDS))
    except BadData:
        return None


def _cookie_name(state: str | None) -> str:
    return _PREFIX + hashlib.sha256(str(state).encode()).hexdigest()[:16]


def _serializer(state: str | None) -> URLSafeTimedSerializer:
    return URLSafeTimedSerializer(current_app.config["SECRET_KEY"], salt=f"oidc {state}")


def _set_cookie(name: str, value: str, *, seconds: int) -> None:
    @after_this_request
    def add_to(response: Response) -> Response:
        response.set_cookie(
            name,
            value,
            max_age=seconds,
            path=request.script_root + START_PATH,
            secure=request.is_secure,
            httponly=True,
            samesite="Lax",
        )
        return response
