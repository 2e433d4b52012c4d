"""Clients that are slow, silent or unusual, on a server in a thread of the test."""

import json
import select
import socket
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from http.client import HTTPResponse
from tempfile import SpooledTemporaryFile

import pytest
import requests
from flask import Flask, Response, request, stream_with_context

from tests.support.waiting import eventually
from triage.operations.serving import asgi, connections, server
from triage.operations.serving.listeners import listen

pytestmark = [
    pytest.mark.slow,
    pytest.mark.skipif(sys.platform != "linux", reason="Only Linux has POLLRDHUP."),
]

SILENCES = {
    "nothing": b"",
    "half a header": b"GET /echo HTTP/1.1\r\nHo",
    "half a body": b"POST /echo HTTP/1.1\r\nContent-Length: 100\r\n\r\na=",
    "after a response": b"GET /echo HTTP/1.1\r\n\r\n",
    "unread response": b"GET /endless HTTP/1.1\r\n\r\n",
    "unread responses": b"GET /endless HTTP/1.1\r\n\r\n" * 3,
}


@pytest.fixture
def app():
    app = Flask(__name__)
    app.streams, app.meeting = [], threading.Barrier(20)

    @app.route("/echo", methods=["GET", "POST"])
    def echo():
        return {"body": request.get_data(as_text=True), "headers": dict(request.headers)}

    @app.route("/meet", methods=["GET", "POST"])
    def meet():
        return {"place": app.meeting.wait(30)}

    @app.get("/endless")
    def endless():
        def chunks():
            app.streams.append(stream := object())
            try:
                while True:
                    yield request.path.encode() * 10_000
            finally:
                app.streams.remove(stream)

        return Response(stream_with_context(chunks()))

    return app


@pytest.fixture
def connect(app, monkeypatch, caplog):
    """Opens a connection and sends some bytes."""
    stop = threading.Event()
    monkeypatch.setattr(server, "is_stopping", stop.is_set)
    monkeypatch.setattr(asgi, "body_limit_for", lambda *_: 1_000_000)
    with listen("127.0.0.1", 0) as (listener,), ThreadPoolExecutor(1) as thread:
        listener.setsockopt(socket.SOL_SOCKET, socket.SO_SNDBUF, 10_000)
        address, running = listener.getsockname(), thread.submit(server.serve_pages, app, listener)
        with ExitStack() as stack:

            def connect(data=b""):
                connection = stack.enter_context(socket.create_connection(address, timeout=30))
                connection.sendall(data)
                return connection

            connect.url = "http://{}:{}".format(*address)
            yield connect
        stop.set()
        running.result()
    assert (app.streams, caplog.get_records("call"), caplog.records) == ([], [], [])


def read(connection):
    with HTTPResponse(connection) as response:
        response.begin()
        return response.status, response.read()


def is_closed(connection):
    poll = select.poll()
    poll.register(connection, select.POLLRDHUP)
    return bool(poll.poll(0))


@pytest.mark.parametrize("kind", SILENCES)
def test_a_hundred_idle_connections_take_no_thread(connect, kind):
    for _ in range(100):
        connect(SILENCES[kind])
    assert requests.get(f"{connect.url}/echo", timeout=30).ok
    assert requests.post(f"{connect.url}/echo", "a", timeout=30).ok


def test_idle_connections_are_closed_in_time(connect, app, monkeypatch):
    monkeypatch.setattr(connections, "IDLE_SECONDS", 0.5)
    waiting = connect(b"GET /meet HTTP/1.1\r\n\r\n")
    idle = [connect(data) for data in SILENCES.values()]
    for connection in idle[:4]:
        eventually(lambda connection=connection: is_closed(connection))
    eventually(lambda: not app.streams)
    for _ in range(19):
        connect(b"GET /meet HTTP/1.1\r\n\r\n")
    assert read(waiting)[0] == 200


def test_one_connection_too_many_closes_the_longest_idle(connect, monkeypatch):
    monkeypatch.setattr(connections, "MAX_CONNECTIONS", 2)
    first = connect(SILENCES["after a response"])
    read(first)
    second = connect(b"GET /endless HTTP/1.1\r\n\r\n")
    second.recv(1)
    assert read(connect(SILENCES["after a response"]))[0] == 200
    assert (is_closed(first), is_closed(second)) == (True, False)


def test_requests_that_wait_leave_threads_for_the_others(connect, app):
    app.meeting = threading.Barrier(21)
    waiting = [connect(b"GET /meet HTTP/1.1\r\n\r\n") for _ in range(20)]
    eventually(lambda: app.meeting.n_waiting == 20)
    assert requests.get(f"{connect.url}/meet", timeout=30).ok
    assert [read(each)[0] for each in waiting] == [200] * 20


def test_an_offered_upgrade_is_ignored_and_its_body_kept(connect):
    head = (
        b"POST /echo HTTP/1.1\r\nConnection: Upgrade\r\nUpgrade: h2c\r\nContent-Length: 4\r\n\r\n"
    )
    connection = connect(head + b"te")
    connection.sendall(b"xt")
    assert json.loads(read(connection)[1])["body"] == "text"


def test_a_client_that_has_closed_its_side_is_answered(connect):
    connection = connect(b"POST /echo HTTP/1.0\r\nContent-Length: 4\r\n\r\ntext")
    connection.shutdown(socket.SHUT_WR)
    assert json.loads(read(connection)[1])["body"] == "text"


def test_neither_a_trailer_nor_an_underscore_passes_for_a_header(connect):
    connection = connect(
        b"POST /echo HTTP/1.1\r\nTransfer-Encoding: chunked\r\nX-A: 1\r\nX_A: 2\r\nX-A: 3\r\n\r\n"
        b"2\r\nte\r\n2\r\nxt\r\n0\r\nX-A: 4\r\n\r\n"
    )
    headers = {"Content-Length": "4", "X-A": "1, 3"}
    assert json.loads(read(connection)[1]) == {"body": "text", "headers": headers}


@pytest.mark.parametrize("start", [b"GET /", b"GET / HTTP/1.1\r\nCookie: "])
def test_an_endless_url_or_header_is_cut_off(connect, start):
    connection = connect(start.ljust(262_145, b"a"))
    assert read(connection) == (400, b"The URL and headers are over 262,144 bytes.")


def test_a_flood_of_tiny_headers_is_cut_off(connect):
    head = b"GET /echo HTTP/1.1\r\n" + b"a:\r\n" * 1000
    assert read(connect(head + b"\r\n"))[0] == 200
    assert read(connect(head + b"a:\r\n\r\n")) == (400, b"The request has over 1,000 headers.")


def test_a_body_behind_pipelined_requests_is_not_read_before_its_turn(connect, app, monkeypatch):
    def on_body(self, body):
        received.append(len(body))
        receive(self, body)

    received, receive = [], connections.Connection.on_body
    monkeypatch.setattr(connections.Connection, "on_body", on_body)
    app.meeting = threading.Barrier(2)
    ahead = b"HEAD /echo HTTP/1.1\r\n\r\n" * 30 + b"HEAD /meet HTTP/1.1\r\n\r\n"
    head = b"POST /echo HTTP/1.1\r\nConnection: close\r\nContent-Length: 900000\r\n\r\n"
    connection = connect(ahead + head)
    with ThreadPoolExecutor(1) as thread:
        thread.submit(connection.sendall, b"a" * 900_000)
        eventually(lambda: app.meeting.n_waiting)
        early = sum(received)
        app.meeting.wait()
        with connection.makefile("rb") as answers:
            assert answers.read().count(b"a" * 900_000) == 1
    assert early < 300_000


def test_a_refused_client_that_asked_to_close_may_send_everything_first(connect, app):
    head = b"POST /echo HTTP/1.1\r\nConnection: close\r\nContent-Length: 20000000\r\n\r\n"
    app.config["MAX_CONTENT_LENGTH"] = 1_000_000
    assert read(connect(head + bytes(20_000_000)))[0] == 413


def test_a_large_form_waits_for_room_and_a_small_one_does_not(connect):
    head = b"POST /echo HTTP/1.1\r\nContent-Length: 900000\r\n\r\n"
    stalled = [connect(head + bytes(100_000)) for _ in range(asgi._LARGE_FORMS_AT_ONCE)]
    assert requests.post(f"{connect.url}/echo", "a", timeout=30).ok
    with ThreadPoolExecutor(1) as thread:
        large = thread.submit(requests.post, f"{connect.url}/echo", "a" * 900_000, timeout=30)
        with pytest.raises(TimeoutError):
            large.result(0.5)
        stalled[0].close()
        assert len(large.result().json()["body"]) == 900_000


def test_a_form_that_waits_for_room_ends_with_its_connection(connect, monkeypatch):
    def spool(limit):
        bodies.append(SpooledTemporaryFile(limit))  # noqa: SIM115
        return bodies[-1]

    bodies, places = [], asgi._LARGE_FORMS_AT_ONCE
    monkeypatch.setattr(asgi, "SpooledTemporaryFile", spool)
    start = b"POST /echo HTTP/1.1\r\nContent-Length: 900000\r\n\r\n" + bytes(100_000)
    for _ in range(places):
        connect(start)
    eventually(lambda: sum(body.tell() == 100_000 for body in bodies) == places)
    monkeypatch.setattr(connections, "IDLE_SECONDS", 0.5)  # For the next connection alone.
    connect(start)
    eventually(lambda: len(bodies) > places and bodies[-1].closed, 20)
