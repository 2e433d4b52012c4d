"""Oversized input, given to the real command in a process with a cap on its memory."""

import http.client
import re
import resource
import socket
import subprocess
import sys
import zipfile
from contextlib import closing, suppress
from http.server import BaseHTTPRequestHandler, HTTPServer
from threading import Thread

import pytest

from tests.support.process import COMMAND, started
from tests.support.team import CORY
from tests.support.visitor import session_cookie

pytestmark = [
    pytest.mark.slow,
    pytest.mark.skipif(sys.platform != "linux", reason="Only Linux enforces the cap."),
]

CAP = 450_000_000
FORM = {"Content-Type": "application/x-www-form-urlencoded"}
PARTS = {"Content-Type": "multipart/form-data; boundary=b"}
PART = b'--b\r\nContent-Disposition: form-data; name="a"\r\n\r\n\r\n'


@pytest.fixture
def capped(monkeypatch):
    """Options for a child process."""
    monkeypatch.setenv("MALLOC_ARENA_MAX", "1")  # Or each thread reserves 64 MB that it never uses.
    return {"preexec_fn": lambda: resource.setrlimit(resource.RLIMIT_AS, (CAP, CAP))}


def ask(port, method, path, body=None, headers=None):
    with closing(http.client.HTTPConnection("127.0.0.1", port, timeout=60)) as connection:
        connection.request(method, path, body, headers or {})
        response = connection.getresponse()
        return response.status, response.read().decode()


def announce(port, head):
    """The answer to a request that is never sent to its end."""
    with socket.create_connection(("127.0.0.1", port), timeout=60) as connection:
        connection.sendall(head)
        return connection.makefile("rb").readline().decode()


def oversized_requests(api, signed_in):
    many_fields = "&".join(f"{n:x}" for n in range(1_100_000))
    nominate = "POST", "/api/v1/intake"
    return [
        (414, "16,000 bytes", "GET", "/sign-in?" + "a=b&" * 10_000),
        (431, "64,000 bytes", "GET", "/sign-in", None, {"Cookie": "a=b; " * 20_000}),
        (404, "nothing at this URL", "GET", "/bugs/" + "9" * 5000),
        (413, "1 MB", "POST", "/sign-in", "a" * 9_000_000, FORM),
        (413, "1 MB", "POST", "/sign-in", iter([b"a" * 100_000] * 20), FORM),
        (413, "20,000 fields", "POST", "/pool/import", many_fields, FORM | signed_in),
        (413, "100 parts", "POST", "/sign-in", PART * 5000 + b"--b--", PARTS),
        (413, "5 MB", "POST", "/pool/import", "a" * 9_000_000, FORM | signed_in),
        (413, "1 MB", *nominate, "[" + "{}," * 3_000_000 + "{}]", api),
        (422, "32 levels", *nominate, "[" * 900_000, api),
        (422, "32 levels", *nominate, '{"a":' * 33 + "1" + "}" * 33, api),
        (422, "Extra inputs", *nominate, '{"a":' * 32 + "1" + "}" * 32, api),
        (413, "5 MB", "POST", "/api/v1/roster", "a" * 6_000_000, api | FORM),
        (422, "5,000 rows", "POST", "/api/v1/roster", "name,email\n" + "a,b\n" * 1_200_000, api),
        (422, "500", "GET", "/api/v1/cases?per_page=501", None, api),
        (422, "1000000", "GET", "/api/v1/cases?page=" + "9" * 30, None, api),
        (422, "200 characters", "GET", "/api/v1/cases?q=" + "a" * 201, None, api),
    ]


@pytest.mark.parametrize("clock", ["real time"], indirect=True)
def test_the_server_names_each_limit_and_goes_on_serving(team, capped):
    team.configure(app={"proxies": 1, "public_requests_per_minute": 20})
    api = {"Authorization": f"Bearer {team.run('token', 'create', CORY).stdout.strip()}"}
    signed_in = {"Cookie": "{key}={value}".format(**session_cookie(team, CORY))}
    serve = "--config", team.config, "serve", "--port", 0, "--no-jobs"
    with started(*serve, until="Listening", **capped) as (process, output):
        port = int(re.search(r"127\.0\.0\.1:(\d+),", output)[1])
        for status, words, *request in oversized_requests(api, signed_in):
            answer = ask(port, *request)
            assert (answer[0], words in answer[1]) == (status, True), (words, answer[1][-900:])
        assert " 413 " in announce(
            port, b"POST /sign-in HTTP/1.1\r\nContent-Length: 9000000000\r\n\r\n"
        )

        # The minute may turn in between, so it takes over twice the limit to be sure.
        busy, other = ({"X-Forwarded-For": address} for address in ("192.0.2.1", "192.0.2.2"))
        assert 429 in (ask(port, "GET", "/sign-in", None, busy)[0] for _ in range(41))
        assert ask(port, "GET", "/sign-in", None, other)[0] == 200
    assert process.returncode == 0


def test_only_the_upload_of_a_profile_may_be_large(team, capped):
    team.configure(profiles={"max_megabytes": 12})
    path = f"/api/v1/cases/{team.assigned_bug()}/profiles"
    api = {"Authorization": f"Bearer {team.run('token', 'create', CORY).stdout.strip()}"}
    serve = "--config", team.config, "serve", "--port", 0, "--no-jobs"
    with started(*serve, until="Listening", **capped) as (_, output):
        port = int(re.search(r"127\.0\.0\.1:(\d+),", output)[1])
        assert ask(port, "POST", path, b"a" * 11_000_000, api)[0] == 202
        status, text = ask(port, "POST", path, b"a" * 13_000_000, api)
        assert (status, "12 MB" in text) == (413, True)
        head = f"POST {path} HTTP/1.1\r\nContent-Length: 11000000\r\n\r\n"
        assert " 401 " in announce(port, head.encode())


def sparse(path):
    with path.open("wb") as file:
        file.truncate(10 * CAP)


def bomb(path):
    with (
        zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive,
        archive.open("xl/workbook.xml", "w") as part,
    ):
        for _ in range(50):
            part.write(bytes(1_000_000))


def one_long_row(path):
    path.write_text("name,email\n" + "," * 4_900_000 + "x")


@pytest.mark.parametrize(
    ("make", "arguments", "words"),
    [
        (sparse, "--config FILE queue", "limit of 1 MB"),
        (sparse, "pool import FILE", "limit of 5 MB"),
        (bomb, "pool import FILE", "20 MB unpacked"),
        (one_long_row, "pool import FILE", "limit of 16,384 columns"),
        (sparse, "sandbox --port 0 --bugs FILE", "limit of 200 MB"),
    ],
)
def test_a_command_refuses_an_oversized_file(team, capped, tmp_path, make, arguments, words):
    make(tmp_path / "FILE")
    result = subprocess.run(
        [COMMAND, *arguments.split()],
        cwd=tmp_path,
        capture_output=True,
        text=True,
        timeout=120,
        check=False,
        **capped,
    )
    assert (result.returncode, words in result.stderr) == (2, True), result.stderr[-900:]


class Endless(BaseHTTPRequestHandler):
    def do_GET(self):
        self.send_response(200)
        self.end_headers()
        with suppress(ConnectionError):
            while True:
                self.wfile.write(b" " * 65536)

    def log_message(self, *_arguments):
        pass


def test_an_endless_answer_of_the_sign_on_provider_is_cut_off(team, capped):
    with HTTPServer(("127.0.0.1", 0), Endless) as provider:
        Thread(target=provider.handle_request, daemon=True).start()
        issuer = f"http://127.0.0.1:{provider.server_port}"
        team.configure(oidc={"issuer": issuer, "client_id": "triage"})
        check = [COMMAND, "--config", team.config, "check"]
        result = subprocess.run(check, capture_output=True, text=True, check=False, **capped)
    assert "sent a reply of over 1 MB" in result.stdout
