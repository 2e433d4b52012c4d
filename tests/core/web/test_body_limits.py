"""What the real `serve` takes in before it knows the sender. No refused body is ever sent whole."""

import re
import socket
from contextlib import contextmanager
from http.client import HTTPResponse

import pytest
import requests

from tests.core.web.test_routes import ANYONE, ROUTES
from tests.support.benchmarks import report
from tests.support.process import in_real_time, serving
from tests.support.team import ALICE, BOB
from tests.support.visitor import session_cookie
from triage.benchmarks.projects.actions import add_project
from triage.benchmarks.projects.systems import register_system
from triage.people.accounts.members import require_member
from triage.people.accounts.tokens import create_token, list_tokens, revoke_token

pytestmark = [pytest.mark.slow, in_real_time]

HUGE = "Content-Length: 200000000"
REPORTS = "/api/v1/reports?project=app&system=linux&commit=abc"


@pytest.fixture
def port(team):
    team.configure(
        app={"base_url": "http://127.0.0.1/perf", "public_requests_per_minute": 10_000},
        bugzilla={"webhook_secret": "a-secret-that-Bugzilla-knows"},
        forge={"webhook_secret": "a-secret-that-the-forge-knows"},
    )
    with serving(team, "--no-jobs") as (process, port):
        yield port
    log = "".join(process.log)
    assert (process.returncode, "Traceback" in log) == (0, False), log


@contextmanager
def begun(port, route, *headers):
    method, path = route.split()
    with socket.create_connection(("127.0.0.1", port), timeout=30) as connection:
        lines = [f"{method} /perf{path} HTTP/1.1", "Host: 127.0.0.1", *headers, "", ""]
        connection.sendall("\r\n".join(lines).encode())
        yield connection


def answer(port, route, *headers):
    """The status that the headers alone get, or where they are sent."""
    with begun(port, route, *headers) as connection, HTTPResponse(connection) as reply:
        reply.begin()
        return reply.headers.get("Location", "").partition("?")[0] or reply.status


def test_every_route_answers_a_stranger_without_waiting_for_the_body(team, port):
    revoked = create_token(require_member(BOB))
    revoke_token(list_tokens()[0].id)
    claims = ("Cookie: triage_session=any", f"Authorization: Bearer {revoked}")
    for route, allowed in ROUTES.items():
        if not route.startswith("GET"):
            got = answer(port, re.sub(r"<\w+>", "1", route), HUGE, *claims)
            if allowed == ANYONE:
                assert got in (403, 410, 413), route
            else:
                assert got == (401 if "/api/" in route else "/perf/sign-in"), route

    for size in (HUGE, "Content-Length: 100", "Transfer-Encoding: chunked"):
        assert answer(port, "POST /hooks/bugzilla", size, "X-Triage-Secret: no") == 403
        assert answer(port, "POST /hooks/forge", size) == 403
        assert answer(port, "POST /nothing", size) == 404
        assert answer(port, f"POST {REPORTS}", size, *claims, "Expect: 100-continue") == 401


def test_valid_credentials_count_only_where_they_let_in(team, port):
    add_project("app")
    system = f"Authorization: Bearer {register_system('app', 'linux')}"
    member = f"Authorization: Bearer {create_token(require_member(ALICE))}"
    cookie = f"Cookie: triage_session={session_cookie(team, ALICE)['value']}"
    assert answer(port, "POST /api/v1/cases/1/profiles", HUGE, system, cookie) == 401
    assert answer(port, "POST /bugs/1/profiles", HUGE, member) == "/perf/sign-in"
    assert answer(port, "POST /account/tokens", HUGE, cookie) == 413
    assert answer(port, f"POST {REPORTS}", HUGE, system) == 413
    for route, sender in (("/api/v1/cases/1/profiles", member), ("/bugs/1/profiles", cookie)):
        with begun(port, f"POST {route}", HUGE, sender, "Expect: 100-continue") as connection:
            assert connection.recv(100).startswith(b"HTTP/1.1 100 Continue")


def test_a_client_that_sends_everything_first_still_reads_the_answer(team, port):
    add_project("app")
    token, padded = register_system("app", "linux"), report(startup=1) + b" " * 5_000_000

    def send(token, body, path=REPORTS):
        headers = {"Authorization": f"Bearer {token}"}
        address = f"http://127.0.0.1:{port}/perf{path}"
        return requests.post(address, body, headers=headers, timeout=60)

    assert [send("wrong", body).status_code for body in (padded, iter([padded]))] == [401, 401]
    assert [send(token, body).status_code for body in (padded, iter([padded]))] == [200, 200]
    too_long = send(create_token(require_member(ALICE)), iter([padded]), "/api/v1/cases/1/analysis")
    assert (too_long.status_code, "limit of 1 MB" in too_long.text) == (413, True)
