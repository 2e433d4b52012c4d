"""REST routes for bugs and their comments, history and attachments."""

from dataclasses import replace
from http import HTTPStatus

from flask import Blueprint, request

from triage.sandbox.bugzilla.errors import BugzillaError, Code, missing_value
from triage.sandbox.bugzilla.model import ANONYMOUS, FakeBug, FakeComment
from triage.sandbox.bugzilla.rest.call import RestCall, rest_method
from triage.sandbox.bugzilla.search.results import search
from triage.sandbox.bugzilla.site import OVERLAP_KEY
from triage.sandbox.bugzilla.values import Json, as_bool, as_list, as_number, as_text, one_or_many
from triage.sandbox.bugzilla.writes.attach import attach
from triage.sandbox.bugzilla.writes.create import create_bug
from triage.sandbox.bugzilla.writes.update import update_bugs

blueprint = Blueprint("bugs", __name__, url_prefix="/rest/bug")

_RED_HAT_PAGE, _RED_HAT_LARGEST_PAGE = 20, 1000


@blueprint.get("")
@rest_method
def search_bugs(call: RestCall) -> Json:
    if call.store.red_hat:
        return _red_hat_page(call)
    bugs = search(call.store, call.user, call.params, call.now)
    if call.store.mozilla and as_bool(call.params.get("count_only")):
        return {"bug_count": len(bugs)}
    return {"bugs": list(map(call.shapes().bug, bugs))}


def _red_hat_page(call: RestCall) -> Json:
    """Return 20 bugs, or up to 1,000 if a signed-in user asks, with the total count."""
    asked = as_number(call.params.get("limit", _RED_HAT_PAGE))
    max_limit = _RED_HAT_PAGE if call.user is ANONYMOUS else _RED_HAT_LARGEST_PAGE
    limit, offset = min(asked or max_limit, max_limit), as_number(call.params.get("offset")) or 0
    bugs = search(call.store, call.user, call.params | {"limit": 0}, call.now)
    page = list(map(call.shapes().bug, bugs[offset : offset + limit]))
    return {"bugs": page, "limit": str(limit), "offset": offset, "total_matches": len(bugs)}


@blueprint.post("")
@rest_method
def create(call: RestCall) -> Json:
    return {"id": create_bug(call.begin_edit(), call.params)}


@blueprint.get("/<bug_id>")
@rest_method
def get(call: RestCall, bug_id: str) -> Json:
    call.count_anonymous_read("bugs")
    return {"bugs": list(map(call.shapes().bug, _batch(call, bug_id))), "faults": []}


@blueprint.put("/<bug_id>")
@rest_method
def update(call: RestCall, bug_id: str) -> Json:
    ids, overlap = _write_targets(call, bug_id), request.environ.get(OVERLAP_KEY)
    return {"bugs": update_bugs(call.begin_edit(), ids, call.params, overlap)}


@blueprint.get("/<bug_id>/history")
@rest_method
def history(call: RestCall, bug_id: str) -> Json:
    shapes = call.shapes()
    return {
        "bugs": [
            {"id": bug.id, "alias": shapes.alias(bug), "history": shapes.history(bug)}
            for bug in _batch(call, bug_id, skip_bad=_skips_private(call))
        ]
    }


@blueprint.get("/<bug_id>/comment")
@rest_method
def comments(call: RestCall, bug_id: str) -> Json:
    call.count_anonymous_read("comments")
    shapes = call.shapes()
    by_bug = {
        str(bug.id): {"comments": list(map(shapes.selection.apply, shapes.comments(bug)))}
        for bug in _batch(call, bug_id, skip_bad=_skips_private(call))
    }
    return {"bugs": by_bug, "comments": {}}


@blueprint.post("/<bug_id>/comment")
@rest_method
def add_comment(call: RestCall, bug_id: str) -> tuple[Json, int]:
    edit = call.begin_edit()
    text = as_text(call.params.get("comment"))
    if not text.strip():
        raise missing_value("comment")
    bug = edit.draft(call.store.bug(bug_id, call.user).id)
    edit.comment(bug, text, is_private=as_bool(call.params.get("is_private")))
    edit.commit()
    return {"id": bug.comments[-1].id}, HTTPStatus.CREATED


@blueprint.get("/comment/<int:comment_id>")
@rest_method
def comment(call: RestCall, comment_id: int) -> Json:
    call.count_anonymous_read("comments")
    bug, _ = _find_comment(call, comment_id)
    shapes = [shape for shape in call.shapes().comments(bug) if shape["id"] == comment_id]
    return {"bugs": {}, "comments": {str(comment_id): call.selection.apply(it) for it in shapes}}


@blueprint.put("/comment/<int:comment_id>/tags")
@rest_method
def tag_comment(call: RestCall, comment_id: int) -> list[str]:
    call.require_login()
    bug, old = _find_comment(call, comment_id)
    added, removed = (set(map(as_text, as_list(call.params.get(it)))) for it in ("add", "remove"))
    new = replace(old, tags=tuple(sorted((set(old.tags) | added) - removed)))
    # Not through an edit, since tags move neither the history nor `last_change_time`.
    tagged = tuple(new if other is old else other for other in bug.comments)
    call.store.save(replace(bug, comments=tagged), call.now)
    return list(new.tags)


@blueprint.get("/<bug_id>/attachment")
@rest_method
def attachments(call: RestCall, bug_id: str) -> Json:
    call.count_anonymous_read("attachments")
    shapes = call.shapes()
    by_bug = {
        str(bug.id): list(map(shapes.selection.apply, shapes.attachments(bug)))
        for bug in _batch(call, bug_id)
    }
    return {"bugs": by_bug, "attachments": {}}


@blueprint.get("/attachment/<int:attachment_id>")
@rest_method
def attachment(call: RestCall, attachment_id: int) -> Json:
    call.count_anonymous_read("attachments")
    owners = [
        call.store.bug(bug.id, call.user)
        for bug in call.store.bugs.values()
        if any(item.id == attachment_id for item in bug.attachments)
    ]
    return {"bugs": {}, "attachments": _attachments_by_id(call, owners, [attachment_id])}


@blueprint.post("/<bug_id>/attachment")
@rest_method
def add_attachment(call: RestCall, bug_id: str) -> tuple[Json, int]:
    edit = call.begin_edit()
    bugs = [call.store.bug(target, call.user) for target in _write_targets(call, bug_id)]
    ids = [attach(edit, bug.id, call.params) for bug in bugs]
    edit.commit()
    if call.store.mozilla:
        saved = [call.store.bugs[bug.id] for bug in bugs]
        return {"attachments": _attachments_by_id(call, saved, ids)}, HTTPStatus.CREATED
    return {"ids": ids}, HTTPStatus.CREATED


def _batch(call: RestCall, first: str, *, skip_bad: bool = False) -> list[FakeBug]:
    """Return the bugs in the path and `ids`. One bad id fails all, even with `permissive`."""
    bugs = {}
    for bug_id in (first, *one_or_many(call.params.get("ids"))):
        try:
            bug = call.store.bug(bug_id, call.user)
        except BugzillaError:
            if not skip_bad:
                raise
        else:
            bugs[bug.id] = bug
    return list(bugs.values())


def _skips_private(call: RestCall) -> bool:
    return call.store.mozilla and as_bool(call.params.get("skip_private"))


def _write_targets(call: RestCall, bug_id: str) -> list[str]:
    """In a write, `ids` replaces the id in the path instead of adding to it."""
    return one_or_many(call.params.get("ids", bug_id))


def _find_comment(call: RestCall, comment_id: int) -> tuple[FakeBug, FakeComment]:
    for bug in call.store.bugs.values():
        for found in bug.comments:
            if found.id != comment_id:
                continue
            if found.is_private and not call.user.is_insider:
                raise BugzillaError(Code.COMMENT_IS_PRIVATE, f"Comment {comment_id} is private.")
            return call.store.bug(bug.id, call.user), found
    raise BugzillaError(Code.NO_SUCH_COMMENT, f"{comment_id} is not a valid comment id.")


def _attachments_by_id(call: RestCall, bugs: list[FakeBug], ids: list[int]) -> Json:
    return {
        str(shape["id"]): call.selection.apply(shape)
        for bug in bugs
        for shape in call.shapes().attachments(bug)
        if shape["id"] in ids
    }
