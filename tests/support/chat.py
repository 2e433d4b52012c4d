"""A chat webhook on loopback that records posts, and how Matrix would render them."""

import json
from http.server import BaseHTTPRequestHandler
from threading import Event

from markdown_it import MarkdownIt

from tests.support.canned import CannedReplies, LoopbackServer

SECRET = "xoxo_hunter_two"
SILENCE = object()


class Room(LoopbackServer):
    def __init__(self):
        super().__init__(_Handler)
        self.url = f"http://127.0.0.1:{self.server_port}/hooks/{SECRET}"
        self.posts, self.in_matrix, self.requests = [], [], []
        self.replies = []  # Given in turn, in place of taking a post: status, headers and body.
        self.is_closing = Event()

    def __exit__(self, *_exception):
        self.is_closing.set()
        super().__exit__()


class _Handler(CannedReplies, BaseHTTPRequestHandler):
    def do_POST(self):
        room = self.server
        payload = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        if not room.replies:
            room.posts.append(payload["text"])
            # As matrix-hookshot's generic webhook does, with markdown-it's default preset.
            rendered = MarkdownIt("js-default").render(payload["text"]).strip()
            room.in_matrix.append(payload.get("html") or rendered)
            self._answer(200, {}, b"ok")
        elif (reply := room.replies.pop(0)) is SILENCE:
            room.is_closing.wait()
        else:
            self._answer(*reply)

    def do_HEAD(self):
        self._answer(404, {}, b"")

    def do_GET(self):
        self._answer(200, {}, b"ok")

    def _answer(self, status, headers, body):
        self.server.requests.append((self.command, self.path))
        self.reply(status, headers, body)
