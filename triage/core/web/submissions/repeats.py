"""Idempotent requests: one that is sent twice acts once, and both get the first response.

The first stores a receipt before its view runs. A repeat finds that, and waits for the response. A
request that was refused leaves no receipt, so it can be retried.
"""

import hashlib
import json
import time
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Any

import msgspec
import sqlalchemy as sa
from flask import Response, abort, flash, make_response, redirect, request, session
from flask.sessions import session_json_serializer
from sqlalchemy.orm import Session

from triage.core import clock
from triage.core.db import db, transaction
from triage.core.db.engines import WRITE_LOCK_TIMEOUT_SECONDS
from triage.core.db.queries import execute_bulk, upsert_into
from triage.core.db.transactions import version_of
from triage.core.web.access import View, current_view, is_for_api
from triage.core.web.submissions.keys import (
    cipher,
    current_page,
    derive_key,
    posted_key,
    signed_in_id,
)
from triage.core.web.submissions.models import Receipt
from triage.core.web.submissions.unsent import OTHER_FORMS, is_about_hidden_bug

RECEIPT_LIFETIME = timedelta(days=1)
# Short, because the page that a form returns may show a token.
PAGE_LIFETIME = timedelta(minutes=10)
# How long a second click on a sign-in form gets the session that the first one started.
SESSION_HANDOVER = timedelta(minutes=1)
# A request that has not finished by then is assumed to have crashed.
ABANDONED_AFTER = timedelta(seconds=WRITE_LOCK_TIMEOUT_SECONDS + 10)

_POLL_SECONDS = 0.05
_CLAIM = "triage.claim"
_NOT_CONTENT = ("csrf_token", OTHER_FORMS)
_ALREADY_DONE = "That was done already, and was not done again."


class _Answer(msgspec.Struct):
    status: int
    location: str | None
    content_type: str | None
    body: bytes
    messages: list[tuple[str, str]]
    member_id: int | None
    session_before: str
    # Only if the request replaced the session, as signing in does.
    session_after: str | None


@dataclass
class _Claim:
    fingerprint: str
    started_at: datetime
    session: str
    earlier_messages: int
    has_acted: bool = False

    @property
    def is_ours(self) -> sa.ColumnElement[bool]:
        return (Receipt.key == _key(self.fingerprint)) & (Receipt.started_at == self.started_at)

    def mark_acted(self, writer: Session) -> None:
        """Runs just before each commit of the view."""
        update = sa.update(Receipt).where(self.is_ours).values(has_acted=True)
        if not writer.connection().execute(update).rowcount:
            abort(409, "This took so long that it was sent again, and that one counts.")
        self.has_acted = True


def repeatable(view: View) -> View:
    """Mark a view that is safe to run twice, and should give a new response each time."""
    vars(view)["is_repeatable"] = True
    return view


def claim_or_replay() -> Response | None:
    if (fingerprint := _fingerprint()) is None:
        return None
    while not _claim(fingerprint):
        if receipt := _wait_for(fingerprint):
            return _replay(receipt, fingerprint) or _already_done()
    return None


def replay_if_repeated() -> Response | None:
    """Replay a form that seems expired because its first click has replaced the session."""
    fingerprint = _fingerprint()
    receipt = _wait_for(fingerprint) if fingerprint else None
    return _replay(receipt, fingerprint) if receipt and fingerprint else None


def store_answer(response: Response) -> Response:
    if (claim := request.environ.pop(_CLAIM, None)) is None:
        return response
    if sa.event.contains(db.session(), "before_commit", claim.mark_acted):
        sa.event.remove(db.session(), "before_commit", claim.mark_acted)
    messages = session.get("_flashes", [])[claim.earlier_messages :]
    is_refused = 400 <= response.status_code < 500 or any(kind == "error" for kind, _ in messages)
    is_redirect = response.location is not None
    # The action stands, even if its receipt cannot be saved.
    with suppress(sa.exc.DBAPIError), transaction(_lock(claim.fingerprint)):
        if is_refused or not (claim.has_acted or is_redirect):
            db.session.execute(sa.delete(Receipt).where(claim.is_ours))
        else:
            answer = _encrypted_answer(claim, response, messages)
            db.session.execute(sa.update(Receipt).where(claim.is_ours).values(answer=answer))
    return response


def _fingerprint() -> str | None:
    """Return a hash that a request shares with its repeats, or None if repeats are allowed."""
    view = current_view()
    if request.method != "POST" or view is None or getattr(view, "is_repeatable", False):
        return None
    content: list[Any]
    if is_for_api(request):
        given = request.headers.get("Idempotency-Key")
        # An upload has a limit of its own, and may be too large to hold in memory.
        if not (given and signed_in_id()) or hasattr(view, "body_limit"):
            return None
        content = [signed_in_id(), given, hashlib.sha256(request.get_data()).hexdigest()]
    elif posted_key():
        content = [pair for pair in request.form.lists() if pair[0] not in _NOT_CONTENT]
        content += _file_digests()
    else:
        return None
    return hashlib.sha256(json.dumps([request.full_path, content]).encode()).hexdigest()


def _file_digests() -> list[tuple[str | None, str]]:
    digests = []
    for _, file in request.files.items(multi=True):
        stream: Any = file.stream
        digests.append((file.filename, hashlib.file_digest(stream, "sha256").hexdigest()))
        stream.seek(0)
    return digests


def _key(fingerprint: str) -> str:
    return derive_key(f"receipt {fingerprint}").hex()


def _lock(fingerprint: str) -> str:
    return f"receipt {fingerprint}"


def _claim(fingerprint: str) -> bool:
    with transaction(_lock(fingerprint)):
        now = clock.now()
        fresh = {"started_at": now, "has_acted": False, "answer": None}
        is_expired = Receipt.started_at < now - RECEIPT_LIFETIME
        is_abandoned = Receipt.answer.is_(None) & (Receipt.started_at < now - ABANDONED_AFTER)
        # One statement, because `mark_acted` runs under the action's locks and not under ours.
        insert = upsert_into(Receipt).values(key=_key(fingerprint), **fresh)
        upsert = insert.on_conflict_do_update(
            index_elements=["key"],
            set_=fresh,
            where=is_expired | (is_abandoned & ~Receipt.has_acted),
        )
        if db.session.scalar(upsert.returning(Receipt.key)) is None:
            return False
        # Last, and without waiting for a row, so that two requests cannot deadlock.
        expired = sa.select(Receipt.key).where(is_expired).with_for_update(skip_locked=True)
        execute_bulk(sa.delete(Receipt).where(Receipt.key.in_(expired)))
    claim = _Claim(fingerprint, now, _session_digest(), len(session.get("_flashes", [])))
    request.environ[_CLAIM] = claim
    sa.event.listen(db.session(), "before_commit", claim.mark_acted)
    return True


def _session_digest() -> str:
    return version_of({name: value for name, value in session.items() if name != "_flashes"})


def _is_abandoned(receipt: Receipt) -> bool:
    return receipt.answer is None and clock.now() - receipt.started_at > ABANDONED_AFTER


def _wait_for(fingerprint: str) -> Receipt | None:
    """Wait for the first request to end. Return its receipt, or None if it did nothing."""
    while True:
        db.session.rollback()
        receipt = db.session.get(Receipt, _key(fingerprint))
        if receipt is None or receipt.answer is not None:
            return receipt
        if _is_abandoned(receipt):
            return receipt if receipt.has_acted else None
        db.session.rollback()
        time.sleep(_POLL_SECONDS)


def _encrypted_answer(claim: _Claim, response: Response, messages: list[tuple[str, str]]) -> str:
    """Return the response to store, or "" if the view failed after it had acted."""
    if response.status_code >= 500:
        return ""
    is_new_session = _session_digest() != claim.session
    answer = _Answer(
        response.status_code,
        response.location,
        response.content_type,
        b"" if response.location else response.get_data(),
        messages,
        signed_in_id(),
        claim.session,
        session_json_serializer.dumps(dict(session)) if is_new_session else None,
    )
    return cipher(f"answer {claim.fingerprint}").encrypt(msgspec.json.encode(answer)).decode()


def _replay(receipt: Receipt, fingerprint: str) -> Response | None:
    """Return the stored response, or None if there is none that this caller may see."""
    if not receipt.answer:
        return None
    plain = cipher(f"answer {fingerprint}").decrypt(receipt.answer)
    answer, age = msgspec.json.decode(plain, type=_Answer), clock.now() - receipt.started_at
    is_same_session = _session_digest() == answer.session_before
    if answer.session_after and is_same_session and age <= SESSION_HANDOVER:
        session.clear()
        session.update(session_json_serializer.loads(answer.session_after))
    elif answer.member_id != signed_in_id() or is_about_hidden_bug(request.view_args):
        return None
    is_page = answer.location is None and not is_for_api(request)
    if is_page and (age > PAGE_LIFETIME or not is_same_session):
        return None
    for kind, message in answer.messages:
        if (kind, message) not in session.get("_flashes", []):
            flash(message, kind)
    headers = {"Location": answer.location} if answer.location else {}
    return Response(answer.body, answer.status, headers, content_type=answer.content_type)


def _already_done() -> Response:
    if is_for_api(request):
        abort(409, _ALREADY_DONE)
    flash(_ALREADY_DONE)
    return make_response(redirect(request.script_root + current_page()))
