"""Shared code for REST routes: parameters, authentication, locking and error responses."""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime
from functools import wraps

from flask import Response, jsonify, request
from pydantic_core import from_json

from triage.sandbox.bugzilla.errors import BugzillaError, Code
from triage.sandbox.bugzilla.model import ANONYMOUS, User
from triage.sandbox.bugzilla.ratelimit import ANONYMOUS_READS_A_MINUTE, WRONG_KEYS_A_MINUTE
from triage.sandbox.bugzilla.serializers import FieldSelection, Serializer
from triage.sandbox.bugzilla.site import current_site
from triage.sandbox.bugzilla.store import Store
from triage.sandbox.bugzilla.values import Json, as_object, as_text, as_time, is_email
from triage.sandbox.bugzilla.writes.edit import BugTransaction

KEY_PREFIX = "sandbox-"
_DOCUMENTATION = "https://bugzilla.readthedocs.org/en/5.0/api/"


@dataclass(frozen=True)
class RestCall:
    store: Store
    user: User
    params: Json
    now: datetime

    @property
    def selection(self) -> FieldSelection:
        return FieldSelection.of(self.params)

    def shapes(self) -> Serializer:
        since = self.params.get("new_since")
        return Serializer(self.store, self.user, self.selection, as_time(since) if since else None)

    def require_login(self) -> None:
        if self.user is ANONYMOUS:
            message = "You must log in before using this part of Bugzilla."
            raise BugzillaError(Code.LOGIN_REQUIRED, message)

    def begin_edit(self) -> BugTransaction:
        self.require_login()
        return BugTransaction(self.store, self.user, self.now)

    def count_anonymous_read(self, rule: str) -> None:
        if self.store.mozilla and self.user is ANONYMOUS:
            current_site().rate_limiter.count(rule, ANONYMOUS_READS_A_MINUTE, self.now)


def rest_method(
    method: Callable[..., Json | list[str] | bool | tuple[Json, int]],
) -> Callable[..., Response]:
    """Make a view of a function that takes a `RestCall` and then the parts of the path."""

    @wraps(method)
    def view(**path_parts: object) -> Response:
        site, params = current_site(), _read_params()
        with site.locked() as store:
            now = site.now()
            result = method(
                RestCall(store, _sign_in(store, params, now), params, now), **path_parts
            )
        body, status = result if isinstance(result, tuple) else (result, 200)
        response = jsonify(body)
        response.status_code = status
        if request.method == "GET":
            response.add_etag()
            response.make_conditional(request)
        return response

    return view


def error_reply(error: BugzillaError) -> tuple[Response, int]:
    body = jsonify(error=True, code=error.code, message=error.message, documentation=_DOCUMENTATION)
    return body, error.status


def no_such_route() -> BugzillaError:
    route = f"{request.method} {request.path.removeprefix('/rest')}"
    return BugzillaError(Code.NO_SUCH_ROUTE, f"A REST API resource was not found for '{route}'.")


def _read_params() -> Json:
    query = {name: many if len(many) > 1 else many[0] for name, many in request.args.lists()}
    if request.method == "GET" or not request.get_data():
        return query
    try:
        body = from_json(request.get_data(), allow_inf_nan=False)
    except ValueError as error:
        raise BugzillaError(Code.OTHER, f"The body is not valid JSON: {error}.") from None
    return {**as_object(body), **query}


def _sign_in(store: Store, params: Json, now: datetime) -> User:
    keys = [params.pop("Bugzilla_api_key", None), params.pop("api_key", None)]
    if store.mozilla:
        keys.append(request.headers.get("X-Bugzilla-API-Key"))
    if store.red_hat:
        if any(keys):
            raise BugzillaError(Code.OTHER, "Send the API key in the Authorization header.")
        keys = [request.authorization and request.authorization.token]
    key = as_text(next(filter(None, keys), None))
    if not key:
        return ANONYMOUS
    login = key.removeprefix(KEY_PREFIX)
    if login == key or not is_email(login):
        if store.mozilla:
            current_site().rate_limiter.count("wrong key", WRONG_KEYS_A_MINUTE, now)
        raise BugzillaError(Code.WRONG_KEY, "The API key you specified is invalid.")
    user = store.ensure_user(login)
    if user.disabled:
        raise BugzillaError(Code.ACCOUNT_DISABLED, f"The account {user.login} is disabled.")
    return user
