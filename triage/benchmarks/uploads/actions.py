"""Stores an uploaded report. An upload is atomic and idempotent."""

import zlib
from dataclasses import replace
from typing import NamedTuple

from triage.benchmarks.history.commits import check_commit_time
from triage.benchmarks.history.pending import MAX_SMALL_RESULTS
from triage.benchmarks.history.validation import validate_branch
from triage.benchmarks.models import StoredReport
from triage.benchmarks.uploads import contents
from triage.benchmarks.uploads.senders import Sender, UploadOrigin
from triage.benchmarks.uploads.storing import Stored, Upload
from triage.core.db import db
from triage.core.heavy_work import at_low_priority, run_in_child
from triage.lib.errors import InputError
from triage.lib.unpacking import GZIP_MAGIC
from triage.toolkit.reports.model import Failure
from triage.toolkit.reports.readers import read_report

# Up to these sizes, a file is read in the request's own thread. JSON is much quicker than text.
_SMALL_JSON_BYTES = 500_000
_SMALL_TEXT_BYTES = 100_000
_SMALL_WORKBOOK_BYTES = 20_000


class UploadReceipt(NamedTuple):
    report: StoredReport
    # False for a repeat.
    is_new: bool
    # What was left out of the file or of the history, or merged.
    notes: list[str]
    # Only the first few, to keep the response short.
    failures: list[Failure]


def upload(
    content: bytes, origin: UploadOrigin, sender: Sender, encoding: str | None = None
) -> UploadReceipt:
    origin = replace(origin, branch=origin.branch and validate_branch(origin.branch))
    if origin.commit_time:
        check_commit_time(origin.commit_time)
    report = read_report(content, encoding) if is_small_file(content) else None
    if report and len(report.results) <= MAX_SMALL_RESULTS:
        stored = Upload(contents.pack_report(report), origin, sender).store()
    else:
        stored = run_in_child(_read_and_store, content, encoding, origin, type(sender), sender.id)
    return UploadReceipt(contents.require_stored(stored.report_id), *stored[1:])


def is_small_file(content: bytes) -> bool:
    if content.startswith(GZIP_MAGIC):
        stream = zlib.decompressobj(zlib.MAX_WBITS | 16)
        try:
            content = stream.decompress(content, _SMALL_JSON_BYTES + 1)
        except zlib.error:
            return True  # The reader stops there too, and names the damage.
        if stream.unused_data:
            return False
    if content.startswith(b"PK"):
        return len(content) <= _SMALL_WORKBOOK_BYTES
    is_json = content[:100].lstrip().startswith((b"{", b"["))
    return len(content) <= (_SMALL_JSON_BYTES if is_json else _SMALL_TEXT_BYTES)


def _read_and_store(
    content: bytes, encoding: str | None, origin: UploadOrigin, kind: type[Sender], sender_id: int
) -> Stored:
    packed = at_low_priority(lambda: contents.pack_report(read_report(content, encoding)))
    sender = db.session.get(kind, sender_id)
    if not isinstance(sender, Sender):
        raise InputError("The system has just been erased.")
    return Upload(packed, origin, sender).store()
