"""Posts a site's changes like Mozilla's webhooks: in order, retrying each until accepted."""

from collections import deque
from collections.abc import Iterator, Mapping

import requests

from triage.sandbox.bugzilla.model import OBSERVER, FakeAttachment, FakeBug, FakeComment
from triage.sandbox.bugzilla.serializers import Serializer
from triage.sandbox.bugzilla.site import BugzillaSite
from triage.sandbox.bugzilla.values import Json, format_time

_TIMEOUT_SECONDS = 10
_MAX_SECRET_LENGTH = 64  # The form for a new webhook cuts what is pasted into it.


class Webhook:
    """A webhook that posts the site's changes each time `deliver` is called.

    It covers every product. All changes to a bug between two polls make one event, plus one
    for each new comment and attachment.
    """

    def __init__(self, site: BugzillaSite, url: str, headers: Mapping[str, str]) -> None:
        self._site, self._url = site, url
        self._headers = {name: value[:_MAX_SECRET_LENGTH] for name, value in headers.items()}
        #: The payloads that have not been accepted yet.
        self.queue: deque[Json] = deque()
        with site.locked() as store:
            self._seen = dict(store.bugs)

    def deliver(self) -> int:
        """Return how many events were accepted."""
        with self._site.locked() as store:
            for bug in store.bugs.values():
                if bug is not (before := self._seen.get(bug.id)):
                    self.queue += _events(bug, before, Serializer(store, OBSERVER).bug(bug))
                    self._seen[bug.id] = bug
        accepted = 0
        while self.queue and self._post(self.queue[0]):
            self.queue.popleft()
            accepted += 1
        return accepted

    def _post(self, payload: Json) -> bool:
        try:
            reply = requests.post(
                self._url,
                json=payload,
                headers=self._headers,
                timeout=_TIMEOUT_SECONDS,
                allow_redirects=False,
            )
        except requests.RequestException:
            return False
        return 200 <= reply.status_code < 300


def _events(bug: FakeBug, before: FakeBug | None, fields: Json) -> Iterator[Json]:
    bare = {"id": bug.id, "is_private": bool(bug.groups)}
    shown = bare if bug.groups else fields | bare
    if before is None:
        yield _payload("bug", "create", bug.creator, bug, shown)
        return
    if edits := bug.history[len(before.history) :]:
        payload = _payload("bug", "modify", edits[-1].who, bug, shown)
        payload["event"]["routing_key"] += ":" + ",".join(edit.field_name for edit in edits)
        if not bug.groups:
            payload["event"]["changes"] = [
                {"field": edit.field_name, "removed": edit.removed, "added": edit.added}
                for edit in edits
            ]
        yield payload
    additions: list[tuple[str, FakeComment | FakeAttachment, Json]] = [
        *(("comment", c, {"body": c.text}) for c in bug.comments[len(before.comments) :]),
        *(
            ("attachment", a, {"file_name": a.file_name, "description": a.summary})
            for a in bug.attachments[len(before.attachments) :]
        ),
    ]
    for target, added, details in additions:
        is_private = bool(bug.groups) or added.is_private
        part = {"id": added.id, "is_private": is_private} | ({} if is_private else details)
        about = (bare if is_private else shown) | {target: part}
        yield _payload(target, "create", added.creator, bug, about)


def _payload(target: str, action: str, login: str, bug: FakeBug, shown: Json) -> Json:
    event = {
        "action": action,
        "target": target,
        "routing_key": f"{target}.{action}",
        "time": format_time(bug.last_change_time).removesuffix("Z"),
        "user": {"login": login},
    }
    return {"webhook_id": 1, "webhook_name": "sandbox", "event": event, "bug": shown}
