"""The processes of one `triage serve`, which must act as one."""

import os
import re
import signal
import socket
import subprocess
import sys
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress
from pathlib import Path

import pytest
import requests
import sqlalchemy as sa

from tests.operations.test_stopping import is_refused, terminate
from tests.support.database import needs_postgresql
from tests.support.process import COMMAND, in_real_time, serving
from tests.support.team import CORY
from tests.support.waiting import eventually
from triage.core.db import db, transaction
from triage.operations.models import Worker

pytestmark = [
    pytest.mark.slow,
    in_real_time,
    pytest.mark.skipif(sys.platform != "linux", reason="It finds the processes in /proc."),
]

TOKEN = "a-token-for-the-metrics"


def children(process):
    listed = Path(f"/proc/{process.pid}/task/{process.pid}/children").read_text()
    return {int(pid) for pid in listed.split()}


def is_running(pid):
    with suppress(FileNotFoundError, ProcessLookupError):
        return ") Z " not in Path(f"/proc/{pid}/stat").read_text()
    return False


def sockets_of(pid):
    return sum(file.is_socket() for file in Path(f"/proc/{pid}/fd").iterdir())


def get(port, path, token=None):
    headers = {"Authorization": f"Bearer {token}"} if token else {}
    return requests.get(f"http://127.0.0.1:{port}{path}", headers=headers, timeout=60)


def statuses(count, *request):
    with ThreadPoolExecutor(50) as threads:
        return Counter(threads.map(lambda _: get(*request).status_code, range(count)))


def schedule_pids():
    db.session.rollback()
    return {int(name.rpartition(":")[2]) for name in db.session.scalars(sa.select(Worker.name))}


def test_a_process_that_dies_is_replaced_and_the_metrics_go_on(team):
    def counted():
        text = get(port, "/metrics", TOKEN).text
        names = "triage_http_requests_total", "triage_http_request_duration_seconds_count"
        return [
            re.search(rf'{name}{{endpoint="monitoring.live".*}} (.*)', text)[1] for name in names
        ]

    team.configure(metrics={"token": TOKEN})
    with serving(team, "--workers", 3) as (process, port):
        assert statuses(30, port, "/health/live") == {200: 30}
        assert counted() == ["30.0", "30.0"]
        eventually(schedule_pids)
        first = children(process)
        assert (len(first), len(first & schedule_pids())) == (4, 1)
        for pid in first:
            os.kill(pid, signal.SIGKILL)
        eventually(lambda: not any(map(is_running, first)))
        assert statuses(30, port, "/health/live") == {200: 30}
        assert counted() == ["60.0", "60.0"]
        eventually(lambda: len(children(process) & schedule_pids()) == 1)
    assert (process.returncode, "".join(process.log).count("restarting")) == (0, 4)


@pytest.mark.parametrize("ending", ["kill", "second signal"])
def test_no_child_outlives_the_main_process(team, ending):
    with serving(team) as (process, port), socket.create_connection(("127.0.0.1", port)) as slow:
        slow.sendall(b"POST /sign-in HTTP/1.1\r\nContent-Length: 9\r\nExpect: 100-continue\r\n\r\n")
        assert b" 100 " in slow.recv(100)
        eventually(schedule_pids)
        pids = children(process)
        assert len(pids) >= 3
        if ending == "kill":
            process.kill()
        else:
            terminate(process)
            process.terminate()
        assert process.wait(20) < 0
        eventually(lambda: not any(map(is_running, pids)), 10)
        # A process's other threads, and so its sockets, outlast its first by a moment.
        eventually(lambda: is_refused(("127.0.0.1", port)), 10)


def test_a_signal_to_every_process_still_lets_a_request_finish(team):
    """As from Ctrl-C or systemd."""
    with serving(team) as (process, port), socket.create_connection(("127.0.0.1", port)) as slow:
        slow.sendall(b"POST /sign-in HTTP/1.1\r\nContent-Length: 1\r\nExpect: 100-continue\r\n\r\n")
        assert b" 100 " in slow.recv(100)
        eventually(schedule_pids)
        for pid in (process.pid, *children(process)):
            os.kill(pid, signal.SIGINT)
        eventually(lambda: is_refused(("127.0.0.1", port)))
        slow.sendall(b"a")
        assert b" 400 " in slow.recv(100)
        assert process.wait(60) == 0
    assert schedule_pids() == set()


def test_a_second_serve_does_not_join_the_first_on_its_port(team):
    with serving(team, "--no-jobs") as (_, port):
        command = [COMMAND, "--config", team.config, "serve", "--port", str(port)]
        second = subprocess.run(command, capture_output=True, text=True, check=False, timeout=60)
    assert (second.returncode, "Choose another with --port" in second.stderr) == (1, True)


def test_a_burst_of_connections_is_spread_over_the_workers(team):
    with serving(team, "--no-jobs", "--workers", 2) as (process, port), ExitStack() as stack:
        for _ in range(200):
            stack.enter_context(socket.create_connection(("127.0.0.1", port)))
        eventually(lambda: sum(map(sockets_of, children(process))) >= 200)
        assert min(map(sockets_of, children(process))) > 60


@pytest.mark.postgresql
def test_the_workers_share_a_rate_limit_exactly_and_wait_for_no_writer(team):
    team.configure(app={"public_requests_per_minute": 30})
    with serving(team, "--no-jobs", "--workers", 4) as (_, port):
        eventually(lambda: time.time() % 60 < 40)  # So that the minute does not turn.
        with transaction():
            assert statuses(200, port, "/api/v1/cases") == {401: 30, 429: 170}


@needs_postgresql
@pytest.mark.postgresql
def test_a_burst_waits_for_few_connections_and_writers_leave_some_to_readers(team):
    def pause(_number):
        url, headers = f"http://127.0.0.1:{port}/api/v1/status/pause", {"Authorization": bearer}
        return requests.post(url, json={"reason": "Late"}, headers=headers, timeout=60).status_code

    def count(condition):
        where = f"datname = current_database() AND {condition}"
        query = sa.select(sa.func.count()).select_from(sa.table("pg_stat_activity"))
        with db.engine.connect() as connection:
            return connection.scalar(query.where(sa.text(where)))

    token = team.run("token", "create", CORY).stdout.strip()
    bearer = f"Bearer {token}"
    with serving(team, "--no-jobs", "--workers", 4) as (_, port), ThreadPoolExecutor(60) as threads:
        assert get(port, "/api/v1/status", token).ok
        with transaction():
            writes = threads.map(pause, range(60))
            eventually(lambda: count("wait_event = 'advisory'") >= 12)
            assert statuses(100, port, "/api/v1/status", token) == {200: 100}
            assert statuses(100, port, "/health/ready") == {200: 100}
        assert set(writes) <= {200, 409}
        assert count("true") <= 24 + db.engine.pool.checkedin() + 1
