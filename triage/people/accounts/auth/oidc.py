"""Single sign-on through an OpenID Connect provider, which only verifies a member's email.

Authlib makes the state, the nonce and the PKCE verifier, and checks the ID token's signature,
issuer, audience, time and nonce.
"""

import hashlib
import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

import requests
from authlib.common.errors import AuthlibBaseError
from authlib.integrations.base_client.errors import (
    MismatchingIssuerError,
    MismatchingStateError,
    OAuthError,
)
from authlib.integrations.flask_client import FlaskIntegration, FlaskOAuth2App
from authlib.integrations.requests_client import OAuth2Session
from authlib.oidc.discovery import get_well_known_url
from flask import after_this_request, current_app, redirect, request
from itsdangerous import BadData, URLSafeTimedSerializer
from joserfc.errors import JoseError
from joserfc.jwk import KeySet
from werkzeug import Response

from triage.core.checks import CheckLevel, CheckResult
from triage.core.settings import AppSettings, current_settings
from triage.lib import http
from triage.lib.errors import InputError, WorkError
from triage.lib.text import shorten
from triage.people.accounts.members import member_by_email
from triage.people.accounts.models import Member
from triage.people.accounts.settings import OidcSettings

START_PATH = "/sign-in/oidc"
CALLBACK_PATH = f"{START_PATH}/callback"
MAX_REPLY_BYTES = 1_000_000
TIMEOUT_SECONDS = 10

_PREFIX = "triage_oidc_"
_LIFETIME_SECONDS = 3600
# Proxies reject headers over 8 kB, so the cookies of abandoned sign-ins must not pile up.
_MAX_EARLIER_BYTES = 3500

_ANY_TENANT = re.compile(r"/(common|organizations|consumers)/v2\.0/?$")
_ENDPOINTS = ("authorization_endpoint", "token_endpoint", "jwks_uri")
_CLIENT_REFUSALS = ("invalid_client", "unauthorized_client")
# Entra ID never sends `email_verified`. Its `xms_edov` says that the email's domain is verified;
# without that, `email` is whatever someone typed into their directory.
_VERIFYING_CLAIMS = ("email_verified", "xms_edov")


class StateCookies(FlaskIntegration):
    """Stores each pending sign-in in its own signed cookie instead of the session."""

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


class ProviderError(WorkError):
    """The provider is down, or does not match the `[oidc]` settings."""


class _Session(OAuth2Session):
    def __init__(self, *arguments: Any, **options: Any) -> None:
        super().__init__(*arguments, **options)
        http.limit_responses(self, TIMEOUT_SECONDS, MAX_REPLY_BYTES)


def callback_url() -> str:
    return current_settings(AppSettings).link(CALLBACK_PATH)


def redirect_to_provider(wanted: str) -> Response:
    with _provider() as provider:
        sign_in = provider.create_authorization_url(callback_url())
        provider.save_authorize_data(redirect_uri=callback_url(), wanted=wanted, **sign_in)
    return redirect(sign_in["url"])


def page_after_sign_in() -> str:
    """In the callback request, return the page that was passed to `redirect_to_provider`."""
    return str((read_state(request.args.get("state")) or {}).get("wanted", ""))


def authenticate_callback() -> Member:
    """In the callback request, return the active member whom the provider authenticated."""
    with _provider() as provider:
        token = provider.authorize_access_token()
        if "id_token" not in token:
            raise ProviderError("The provider sent no ID token.")
        claims = token["userinfo"]
        if "email" not in claims or claims.keys().isdisjoint(_VERIFYING_CLAIMS):
            # The standard lets a provider leave these claims out of the ID token.
            has_more = "userinfo_endpoint" in provider.server_metadata
            claims = provider.userinfo(token=token) if has_more else claims
    return _member_for(claims)


def probe_provider() -> None:
    """Test the provider's keys and our client credentials, or raise `ProviderError`."""
    with _provider() as provider:
        KeySet.import_key_set(provider.fetch_jwk_set())
        try:
            # A provider checks the client before the code, so its error shows which is wrong.
            provider.fetch_access_token(callback_url(), code="check", code_verifier="0" * 43)
        except OAuthError as error:
            if error.error in _CLIENT_REFUSALS:
                raise


def _member_for(claims: Mapping[str, Any]) -> Member:
    email = claims.get("email")
    verified = next((claims[name] for name in _VERIFYING_CLAIMS if name in claims), None)
    if verified is None:
        raise InputError(
            "The provider has no verified email for you: it sent no email_verified. Tell "
            "whoever runs Perf Triage. Entra ID must be set to send the claims email and xms_edov."
        )
    # Some providers send the boolean as a string.
    if not isinstance(email, str) or verified not in (True, "true", "1"):
        raise InputError("The provider has no verified email for you. Verify yours there.")
    # Lowercasing turns some non-ASCII letters into ASCII, which could match another's email.
    member = member_by_email(email) if email.isascii() else None
    if member is None or not member.active:
        raise InputError(
            f"No member has the email {shorten(email)}. Ask your coordinator to add it."
        )
    return member


@contextmanager
def _provider() -> Iterator[FlaskOAuth2App]:
    """Run discovery each time: sign-ins are rare, and an outage then shows on our own page."""
    try:
        yield _discover()
    except MismatchingStateError:
        raise InputError("This sign-in has expired, or began in another browser.") from None
    except AuthlibBaseError as error:
        if error.error == "access_denied":
            raise InputError("The sign-in was cancelled, or the provider refused it.") from None
        raise ProviderError(_describe(error)) from None
    except requests.RequestException as error:
        raise ProviderError(_describe(error)) from None
    except (JoseError, ValueError, LookupError, TypeError, AttributeError):
        # Authlib does not validate the structure of the provider's JSON.
        raise ProviderError("The provider's answer is not OpenID Connect.") from None


def _discover() -> FlaskOAuth2App:
    settings = current_settings(OidcSettings)
    provider = FlaskOAuth2App(
        StateCookies("oidc"),
        "oidc",
        client_id=settings.client_id,
        client_secret=settings.client_secret.get_secret_value() or None,
        server_metadata_url=get_well_known_url(settings.issuer, external=True),
        client_kwargs={"scope": "openid email", "code_challenge_method": "S256"},
        user_agent=current_settings(AppSettings).user_agent,
    )
    provider.client_cls = _Session
    if _ANY_TENANT.search(settings.issuer):
        raise ProviderError(
            "oidc.issuer must name your own Entra ID tenant, as in "
            "https://login.microsoftonline.com/TENANT-ID/v2.0."
        )
    metadata = provider.load_server_metadata()
    if missing := [name for name in _ENDPOINTS if not metadata.get(name)]:
        raise ProviderError(f"The provider names no {missing[0]}.")
    # Authlib sends the secret as Basic whatever the provider offers.
    methods = metadata.get("token_endpoint_auth_methods_supported") or ["client_secret_basic"]
    if provider.client_secret and "client_secret_basic" not in methods:
        provider.client_kwargs["token_endpoint_auth_method"] = "client_secret_post"  # noqa: S105
    return provider


def _describe(error: Exception) -> str:
    """Describe an error without the provider's text, which may quote a secret or be forged."""
    match error:
        case MismatchingIssuerError():
            return "The provider identifies itself by another URL than oidc.issuer."
        case AuthlibBaseError() if error.error in _CLIENT_REFUSALS:
            return "The provider does not accept oidc.client_id and oidc.client_secret."
        case AuthlibBaseError():
            code = str(error.error)
            is_code = code.isidentifier() and len(code) <= 40
            return f"The provider's answer cannot be used{f' ({code})' if is_code else ''}."
        case requests.HTTPError() if error.response is not None:
            return f"The provider answered with the status {error.response.status_code}."
        case requests.JSONDecodeError():
            return "The provider's answer is not OpenID Connect."
        case _:
            return f"The provider {http.describe_failure(error)}."


def check_oidc() -> Iterator[CheckResult]:
    issuer = current_settings(OidcSettings).issuer
    if not issuer:
        return
    try:
        probe_provider()
    except ProviderError as error:
        fix = "Correct oidc.issuer, client_id or client_secret."
        yield CheckResult("Single sign-on", CheckLevel.FAILED, str(error), fix)
    else:
        text = f"{issuer} answers. It must allow the redirect URL {callback_url()}"
        if "login.microsoftonline." in issuer:
            text += ", and send the optional ID token claims email and xms_edov."
        yield CheckResult("Single sign-on", CheckLevel.OK, text)
