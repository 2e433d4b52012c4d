"""Adds an attachment: `POST /rest/bug/N/attachment`."""

import binascii
from base64 import b64decode, b64encode

from triage.sandbox.bugzilla.errors import BugzillaError, Code, missing_value
from triage.sandbox.bugzilla.model import FakeAttachment
from triage.sandbox.bugzilla.values import Params, as_bool, as_text
from triage.sandbox.bugzilla.writes.edit import BugTransaction

_REQUIRED = {
    "file_name": Code.FILE_NAME_REQUIRED,
    "summary": Code.DESCRIPTION_REQUIRED,
    "content_type": Code.CONTENT_TYPE_REQUIRED,
}


def attach(edit: BugTransaction, bug_id: int, params: Params) -> int:
    is_patch = as_bool(params.get("is_patch"))
    if is_patch:
        params = {**params, "content_type": "text/plain"}
    content = _content(params)
    for name, code in _REQUIRED.items():
        if not as_text(params.get(name)).strip():
            raise BugzillaError(code, f"An attachment needs a {name}.")
    attachment = FakeAttachment(
        id=edit.store.next_id("attachment"),
        creator=edit.user.login,
        creation_time=edit.now,
        file_name=as_text(params["file_name"]),
        summary=as_text(params["summary"]),
        content_type=as_text(params["content_type"]),
        data=b64encode(content).decode(),
        size=len(content),
        is_patch=is_patch,
        is_private=as_bool(params.get("is_private")),
    )
    bug = edit.draft(bug_id)
    bug.attachments += (attachment,)
    heading = f"Created attachment {attachment.id}\n{attachment.summary}"
    text = f"{heading}\n\n{as_text(params.get('comment'))}"
    edit.comment(bug, text, is_private=attachment.is_private, attachment_id=attachment.id)
    return attachment.id


def _content(params: Params) -> bytes:
    if params.get("data") is None:
        raise missing_value("data")
    try:
        content = b64decode(as_text(params["data"]).encode())
    except binascii.Error:
        raise BugzillaError(Code.OTHER, "The attachment's data is not base64.") from None
    if not content:
        raise BugzillaError(Code.EMPTY_FILE, "The file you are trying to attach is empty.")
    return content
