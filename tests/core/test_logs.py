import json
import logging

import pytest
from flask import current_app

from jobs.schedule import tick
from tests.support.team import ALICE, KEY
from tests.support.visitor import Visitor
from triage.core.logs import RedactingFormatter
from triage.operations.heartbeat import Heartbeat

HUSH = "hush-hush"


@pytest.fixture
def lines(team, caplog, monkeypatch):
    team.configure(log={"format": "JSON"})
    caplog.set_level(logging.DEBUG, logger="triage")
    # pytest has one such handler for all tests.
    monkeypatch.setattr(
        caplog.handler, "formatter", RedactingFormatter(current_app.extensions["triage.settings"])
    )
    return lambda: [json.loads(line) for line in caplog.text.splitlines()]


def test_a_request_is_one_line_with_its_route_and_never_its_address(team, lines):
    visitor = Visitor(team)
    places = ("invitation/{}", "reset-password/{}", "unsubscribe/{}", "calendar/{}.ics", "{}")
    for place in places:
        visitor.open(f"/{place.format(HUSH)}?q={HUSH}")
    visitor.open(f"/invitation/{HUSH}", method="POST")  # The guard against forgery refuses it.
    assert len(lines()) == len({line["request_id"] for line in lines()}) == 6
    assert (lines()[0]["route"], lines()[0]["status"]) == ("/invitation/<token>", 410)
    assert HUSH not in repr(lines())


def test_a_proxys_request_id_is_kept_if_it_is_plain(team, lines):
    client = Visitor(team).client
    kept = client.get("/bugs/7", headers={"X-Request-ID": "0123456789abcdef"})
    assert kept.headers["X-Request-ID"] == lines()[-1]["request_id"] == "0123456789abcdef"
    assert lines()[-1]["bug"] == 7
    client.get("/bugs/7", headers={"X-Request-ID": "12345678 status=200"})
    assert lines()[-1]["request_id"].isalnum()


def test_a_traceback_has_frames_kinds_job_and_bug_but_no_text(team, lines, monkeypatch):
    def choke(readings, *_others, **_options):
        ((bug, _activity),) = readings
        try:
            int(bug.summary)
        except ValueError as error:
            raise KeyError(bug.summary) from error

    monkeypatch.setattr("triage.cases.sync.pull.batches.ingest_snapshots", choke)
    bug = team.file(summary=HUSH)
    tick(team.app, "sync", Heartbeat())
    line, _failed_sync = lines()
    assert (line["job"], line["bug"], line["level"]) == ("sync", bug, "error")
    assert all(each in line["traceback"] for each in ("in choke", "\nValueError\n", "\nKeyError"))
    assert HUSH not in repr(line)
    assert f"Bug {bug} was skipped" in team.run("status").stderr


def test_a_fault_in_a_page_shares_its_id_with_the_request(team, lines, monkeypatch):
    alice = Visitor(team, ALICE)
    monkeypatch.setitem(alice.client.application.view_functions, "bugs.index", lambda: int(HUSH))
    assert alice.open("/bugs").status == 500
    fault, request = lines()[-2:]
    assert (fault["request_id"], request["status"]) == (request["request_id"], 500)
    assert HUSH not in repr(lines())


@pytest.mark.parametrize(
    ("logger", "said", "logged"),
    [
        ("triage.any", f"The key {KEY} is bad", "The key [secret] is bad"),
        ("triage.any", "At https://a.example/b?q=hush now", "At https://a.example/b now"),
        ("triage.any", "One\nERROR two", "One ERROR two"),
        ("uvicorn", "Exception while serving /invitation/hush", "Exception while serving /…"),
        ("urllib3", "Bad https://chat.example:443/hooks/hush", "Bad https://chat.example:443/…"),
    ],
)
def test_text_lines_lose_secrets_queries_and_libraries_paths(team, logger, said, logged):
    record = logging.makeLogRecord({"name": logger, "msg": said, "levelname": "INFO", "bug": 7})
    assert (
        RedactingFormatter(current_app.extensions["triage.settings"])
        .format(record)
        .endswith(f" INFO {logged} bug=7")
    )
