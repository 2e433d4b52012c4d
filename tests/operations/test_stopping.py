"""SIGTERM, sent to real processes in the middle of their work."""

import json
import re
import socket
import threading
from contextlib import contextmanager

import pytest
import requests

from tests.support.process import in_real_time, started
from tests.support.team import CORY, ONE_BUG
from tests.support.waiting import eventually
from triage.cases.sync.models import sync_status
from triage.core.db import db, transaction
from triage.operations.status import current_status

pytestmark = [pytest.mark.slow, in_real_time]


@contextmanager
def worker_held_at(team, method, path):
    """Yield a worker that got SIGTERM while Bugzilla kept it waiting, and what lets it go on."""
    arrived, released = threading.Event(), threading.Event()
    team.sandbox.intercept(method, path, before=lambda: (arrived.set(), released.wait(60)))
    with started("--config", team.config, "worker", until="Running") as (process, _):
        try:
            assert arrived.wait(60)
            terminate(process)
            yield process, released.set
        finally:
            released.set()


def terminate(process):
    process.terminate()
    eventually(lambda: any("Stopping" in line for line in process.log))


def test_the_write_in_flight_is_finished_and_the_next_is_not_begun(team):
    bugs = [team.file() for _ in range(3)]
    with worker_held_at(team, "PUT", ONE_BUG) as (process, release):
        release()
        assert process.wait(60) == 0
    writes = [team.writes(bug)[0] for bug in bugs]
    assert [write.state for write in writes] == ["sent", "pending", "pending"]
    assert len(team.requests("PUT")) == 1
    status = current_status()
    assert status.workers == []
    assert {"sync", "delivery.writes"} <= {job.job for job in status.jobs if job.succeeded_at}


def test_a_pull_stops_part_way_and_does_not_count_as_complete(team):
    team.file()
    with worker_held_at(team, "GET", "/rest/bug") as (process, release):
        release()
        assert process.wait(60) == 0
    db.session.rollback()
    assert sync_status().succeeded_at is None
    assert "sync" not in {job.job for job in current_status().jobs}


def test_a_write_that_hangs_is_left_at_the_deadline(team):
    team.configure(app={"shutdown_seconds": 0.2})
    bug = team.file()
    with worker_held_at(team, "PUT", ONE_BUG) as (process, _):
        assert process.wait(30) == 0
    assert any("unfinished" in line for line in process.log)
    eventually(lambda: team.our_comments(bug))
    team.wait(hours=2)
    assert team.sync().is_complete
    assert len(team.our_comments(bug)) == 1


def test_a_request_under_way_is_answered_and_no_new_one_is_taken(team):
    team.configure(log={"format": "json"})
    token = team.run("token", "create", CORY).stdout.strip()
    body = '{"reason": "Late"}'
    head = (
        "POST /api/v1/status/pause HTTP/1.1\r\nHost: any\r\nContent-Type: application/json\r\n"
        f"Authorization: Bearer {token}\r\nContent-Length: {len(body)}\r\n\r\n"
    )
    arguments = ("--config", team.config, "serve", "--port", 0, "--no-jobs")
    with started(*arguments, until="Listening") as (process, out), requests.Session() as idle:
        address = "127.0.0.1", int(re.search(r":(\d+),", out)[1])
        with socket.create_connection(address, timeout=60) as caller:
            caller.sendall(head.encode())
            # Once a later connection is answered, the earlier one has been read.
            assert idle.get("http://{}:{}/health/live".format(*address), timeout=60).ok
            with transaction():  # The request has to wait for this.
                terminate(process)
                caller.sendall(body.encode())
                eventually(lambda: is_refused(address))
            with caller.makefile() as reply:
                answer = reply.read()
        assert process.wait(60) == 0
    assert answer.startswith("HTTP/1.1 200")
    assert '"Late"' in answer
    messages = [json.loads(line)["message"] for line in process.log]
    assert messages[1:] == ["Paused by Cory.", "Request"]


def is_refused(address):
    with socket.socket() as probe:
        return probe.connect_ex(address) != 0
