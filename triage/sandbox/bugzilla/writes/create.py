"""Creates a bug: `POST /rest/bug`. Unlike an update, it rejects unknown fields."""

from triage.sandbox.bugzilla.errors import BugzillaError, Code, missing_value
from triage.sandbox.bugzilla.model import OPPOSITE_LINK, FakeBug
from triage.sandbox.bugzilla.values import Params, as_bool, as_text, one_or_many, words
from triage.sandbox.bugzilla.writes import lists
from triage.sandbox.bugzilla.writes.edit import BugTransaction
from triage.sandbox.bugzilla.writes.flags import set_flags
from triage.sandbox.bugzilla.writes.update import (
    clear_missing_fields,
    set_location,
    set_plain_fields,
    with_rest_names,
)

_FIELDS = {
    *("product", "component", "version", "target_milestone", "summary", "whiteboard", "url"),
    *("description", "comment", "comment_is_private", "status", "resolution", "assigned_to"),
    *("priority", "severity", "op_sys", "platform", "alias", "keywords", "groups", "cc"),
    *("blocks", "depends_on", "flags"),
}
_MOZILLA_FIELDS = {"type", "see_also", "is_markdown"}


def create_bug(edit: BugTransaction, params: Params) -> int:
    params = with_rest_names(params)
    bug = _blank_bug(edit)
    edit.adopt(bug)
    if not params.get("product"):
        raise missing_value("product")
    set_location(edit, bug, params)
    set_plain_fields(edit, bug, {"summary": "", **params})
    clear_missing_fields(edit, bug)
    _check_names(edit, params)
    description = as_text(params.get("description", params.get("comment")))
    edit.comment(bug, description, is_private=as_bool(params.get("comment_is_private")))
    bug.assigned_to = edit.store.default_assignee(bug)
    if edit.user.is_in("editbugs"):
        _set_privileged_fields(edit, bug, params)
    bug.alias = tuple(words(params.get("alias")))
    lists.set_keywords(edit, bug, {"add": params.get("keywords")})
    lists.set_groups(edit, bug, {"add": one_or_many(params.get("groups"))})
    lists.set_cc(edit, bug, {"add": words(params.get("cc"))})
    lists.set_see_also(bug, {"add": one_or_many(params.get("see_also"))})
    set_flags(edit, bug, params.get("flags"))
    edit.commit()
    return bug.id


def _blank_bug(edit: BugTransaction) -> FakeBug:
    store = edit.store
    is_confirmed = edit.user.can_confirm
    return FakeBug(
        id=store.last_ids.get("bug", 0) + 1,
        product="",
        component="",
        version="",
        summary="",
        status=store.vocabulary.confirmed_status if is_confirmed else "UNCONFIRMED",
        is_confirmed=is_confirmed,
        creator=edit.user.login,
        assigned_to="",
        creation_time=edit.now,
        last_change_time=edit.now,
        priority=store.vocabulary.default_priority,
        severity=store.vocabulary.default_severity,
        op_sys="Unspecified",
        platform="Unspecified",
    )


def _check_names(edit: BugTransaction, params: Params) -> None:
    store = edit.store
    known = {*_FIELDS, *store.vocabulary.custom_fields, *(_MOZILLA_FIELDS if store.mozilla else ())}
    known |= {"sub_components"} if store.red_hat else set()
    if unknown := sorted(params.keys() - known):
        message = f"{unknown[0]} is not a valid parameter for creating a bug."
        raise BugzillaError(Code.UNKNOWN_FIELD, message)
    if store.mozilla and "type" not in params:
        raise BugzillaError(Code.TYPE_REQUIRED, "You must choose a type for this bug.")
    # Mozilla's products have defaults for these, and a stock site has none.
    for name in () if store.mozilla else ("op_sys", "platform"):
        if name not in params:
            raise missing_value(name)


def _set_privileged_fields(edit: BugTransaction, bug: FakeBug, params: Params) -> None:
    """Set the fields that are silently dropped for a user without editbugs."""
    if params.get("assigned_to"):
        bug.assigned_to = edit.store.user(params["assigned_to"]).login
    if params.get("status"):
        bug.status = edit.store.vocabulary.check("status", as_text(params["status"]))
        bug.is_confirmed = bug.status != "UNCONFIRMED"
        if bug.status in edit.store.vocabulary.closed_statuses:
            raise BugzillaError(Code.TRANSITION_REFUSED, f"A new bug cannot be {bug.status}.")
    links = {side: {"set": words(params[side])} for side in OPPOSITE_LINK if side in params}
    lists.set_dependencies(edit, bug, links)
