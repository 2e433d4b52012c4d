"""Base classes for the small fake HTTP servers."""

from contextlib import suppress
from http.server import ThreadingHTTPServer
from threading import Thread


class LoopbackServer(ThreadingHTTPServer):
    def __init__(self, handler):
        super().__init__(("127.0.0.1", 0), handler)

    def __enter__(self):
        Thread(target=self.serve_forever, args=(0.01,)).start()
        return self

    def __exit__(self, *_exception):
        self.shutdown()
        self.server_close()


class CannedReplies:
    """A mixin for request handlers that sends a given response."""

    def reply(self, status, headers, body):
        self.send_response(status)
        for name, value in headers.items():
            self.send_header(name, value)
        self.end_headers()
        with suppress(ConnectionError):
            self.wfile.write(body)
            while headers.get("Endless"):
                self.wfile.write(b"x" * 65536)

    def log_message(self, *_arguments):
        pass
