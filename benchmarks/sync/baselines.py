"""Fetches the same data without Perf Triage. Nothing is validated or stored."""

import time
from collections.abc import Iterator
from typing import Any

import bugzilla
import requests

from tests.support.team import KEY
from triage.cases.schemes.scheme import Scheme
from triage.lib.sequences import batched
from triage.trackers.bugzilla.client import PAGE_SIZE
from triage.trackers.bugzilla.values import Bug

_URL_BYTES = 8192


def bare_download(url: str, scheme: Scheme) -> tuple[float, list[int]]:
    """Download in the largest batches. Return the seconds taken and the bug ids."""
    began = time.perf_counter()
    with requests.Session() as session:

        def get(path: str, **query: object) -> Any:
            reply = session.get(f"{url}/rest{path}", params=query | {"api_key": KEY}, timeout=60)
            reply.raise_for_status()
            return reply.json()["bugs"]

        def search(filters: dict[str, str]) -> Iterator[int]:
            query = filters | {"resolution": "---", "f1": "bug_id", "o1": "greaterthan"}
            query |= {"include_fields": ",".join(_fields(scheme)), "order": "bug_id"}
            last = 0
            while page := get("/bug", **query, v1=last, limit=PAGE_SIZE):
                last = page[-1]["id"]
                yield from (bug["id"] for bug in page)

        ids = [bug_id for filters in scheme.searches for bug_id in search(filters)]
        room = _URL_BYTES - len(f"/rest/bug/{max(ids)}/attachment?exclude_fields=data&api_key=")
        most = (room - 3 * len(KEY)) // len(f"&ids={max(ids)}")
        attached = []
        for first, *others in batched(ids, most):
            for key, bug in get(f"/bug/{first}/comment", ids=others).items():
                attached += [key] if any(c["attachment_id"] for c in bug["comments"]) else []
            get(f"/bug/{first}/history", ids=others)
        for first, *others in batched(attached, most):
            get(f"/bug/{first}/attachment", ids=others, exclude_fields="data")
    return time.perf_counter() - began, ids


def read_bug_by_bug(url: str, scheme: Scheme, ids: list[int]) -> None:
    """Read with python-bugzilla's public calls, after one request to connect."""
    library = bugzilla.Bugzilla(f"{url}/rest", api_key=KEY, force_rest=True, use_creds=False)
    for bug_id in ids:
        library.getbug(bug_id, include_fields=_fields(scheme))
        comments = library.get_comments([bug_id])["bugs"][str(bug_id)]["comments"]
        library.bugs_history_raw([bug_id])
        if any(comment["attachment_id"] for comment in comments):
            library.get_attachments([bug_id], None, exclude_fields=["data"])
    library.get_requests_session().close()


def _fields(scheme: Scheme) -> list[str]:
    return sorted({*Bug.model_fields, scheme.field} - {"custom_fields"})
