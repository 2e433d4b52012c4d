import json
from http.server import BaseHTTPRequestHandler
from io import BytesIO

import pytest

from tests.support.canned import CannedReplies, LoopbackServer
from triage.lib.errors import WorkError
from triage.toolkit import uploading

STORED = (200, {}, json.dumps({"id": 1, "address": "/1"}).encode())


@pytest.fixture
def send(monkeypatch):
    waits, replies = [], []
    monkeypatch.setattr(uploading, "sleep", waits.append)

    class Handler(CannedReplies, BaseHTTPRequestHandler):
        def do_POST(self):
            self.rfile.read(int(self.headers["Content-Length"]))
            self.reply(*replies.pop(0))

    def send(*canned):
        replies.extend(canned)
        url = f"http://127.0.0.1:{server.server_port}"
        uploading.upload_file(BytesIO(b"{}"), url, "reports", "t", {})
        return waits

    with LoopbackServer(Handler) as server:
        yield send


def test_a_busy_server_is_tried_again_when_it_says(send):
    assert send((503, {}, b""), (429, {"Retry-After": "30"}, b""), STORED) == [1, 30]


@pytest.mark.parametrize(
    ("replies", "cause"),
    [
        ([(502, {}, b"<html>")] * 4, "answered with HTTP 502"),
        ([(302, {"Location": "/elsewhere"}, b"")], "Is --server the URL"),
        ([(200, {}, b"<html>Welcome")], "Is --server the URL"),
        ([(200, {}, b"[1]")], "Is --server the URL"),
    ],
)
def test_anything_but_a_receipt_is_a_failure(send, replies, cause):
    with pytest.raises(WorkError, match=cause):
        send(*replies)
