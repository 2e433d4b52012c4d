"""REST routes to look up users, and to find the owner of an API key."""

import re

from flask import Blueprint

from triage.sandbox.bugzilla.errors import BugzillaError, Code, missing_value
from triage.sandbox.bugzilla.model import ANONYMOUS, NEEDINFO, User
from triage.sandbox.bugzilla.rest.call import RestCall, no_such_route, rest_method
from triage.sandbox.bugzilla.serializers import person
from triage.sandbox.bugzilla.values import Json, as_bool, as_number, as_text, one_or_many

blueprint = Blueprint("users", __name__, url_prefix="/rest")

_SHORTEST_MATCH = 3


@blueprint.get("/valid_login")
@rest_method
def valid_login(call: RestCall) -> Json | bool:
    if "login" not in call.params:
        raise missing_value("login")
    is_own = call.user is not ANONYMOUS and call.user.login == as_text(call.params["login"])
    return is_own if call.store.mozilla else {"result": is_own}


@blueprint.get("/whoami")
@rest_method
def whoami(call: RestCall) -> Json:
    if not call.store.mozilla:
        raise no_such_route()
    call.require_login()
    shape = person(call.store, call.user.login)
    del shape["email"]
    return call.selection.apply(shape | {"mfa_status": False, "groups": list(call.user.groups)})


@blueprint.get("/user")
@blueprint.get("/user/<name>")
@rest_method
def users(call: RestCall, name: str | None = None) -> Json:
    wanted = {key: one_or_many(call.params.get(key)) for key in ("names", "ids", "match")}
    if name is not None:
        wanted["names" if as_number(name) is None else "ids"].append(name)
    if not any(wanted.values()):
        raise missing_value("ids, names or match")
    if call.user is ANONYMOUS and (wanted["ids"] or wanted["match"]):
        message = "Logged-out users can only look up users by name."
        raise BugzillaError(Code.ANONYMOUS_LOOKUP, message)
    found, faults = _by_name(call, wanted["names"])
    ids = set(map(as_number, wanted["ids"]))
    if ids or wanted["match"]:
        found += [
            user
            for user in call.store.users.values()
            if user.id in ids or _matches(call, user, wanted["match"])
        ]
    shapes = [call.selection.apply(_shape(call, user)) for user in dict.fromkeys(found)]
    return {"users": shapes, "faults": faults} if call.store.mozilla else {"users": shapes}


def _by_name(call: RestCall, names: list[str]) -> tuple[list[User], list[Json]]:
    found, faults = [], []
    for name in names:
        try:
            found.append(call.store.user(name))
        except BugzillaError as error:
            if not (call.store.mozilla and as_bool(call.params.get("permissive"))):
                raise
            faults.append({"name": name, "error": True, "message": error.message})
    return found, faults


def _matches(call: RestCall, user: User, patterns: list[str]) -> bool:
    if user.disabled and not as_bool(call.params.get("include_disabled")):
        return False
    return any(
        _name_matches(text, name) for text in patterns for name in (user.login, user.real_name)
    )


def _name_matches(text: str, name: str) -> bool:
    if "*" in text:
        pattern = ".*".join(map(re.escape, text.split("*")))
        return re.fullmatch(pattern, name, re.IGNORECASE) is not None
    return len(text) >= _SHORTEST_MATCH and text.lower() in name.lower()


def _shape(call: RestCall, user: User) -> Json:
    shape = person(call.store, user.login)
    if call.user is ANONYMOUS:
        del shape["email"]
    else:
        shown = user.groups if user == call.user or call.user.is_in("admin") else ()
        shape["can_login"] = not user.disabled
        shape["groups"] = [{"name": group, "description": group} for group in shown]
    if user == call.user:
        shape |= {"saved_searches": [], "saved_reports": []}
    if call.store.mozilla and call.selection.wants("requests"):
        pending = sum(
            flag.name == NEEDINFO and flag.requestee == user.login
            for bug in call.store.bugs.values()
            for flag in bug.flags
        )
        shape["requests"] = {NEEDINFO: {"blocked": user.blocks_needinfo, "pending": pending}}
    return shape
