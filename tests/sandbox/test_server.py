import socket
from urllib.parse import urlsplit

import pytest
import requests

from tests.sandbox.rig import ALICE, BOT, Rig
from triage.sandbox.bugzilla import BugzillaSite, FakeBugzilla


def port_of(rig: Rig) -> int:
    return urlsplit(rig.server.url).port or 0


def test_a_taken_port_is_an_os_error(stock: Rig) -> None:
    with pytest.raises(OSError, match="in use"):
        FakeBugzilla(BugzillaSite(), port_of(stock)).start()


def test_a_stopped_sandbox_refuses_connections_and_can_come_back(stock: Rig) -> None:
    url = stock.server.url
    stock.server.stop()
    with pytest.raises(requests.ConnectionError):
        stock.get("version")
    assert stock.server.start().url == url
    assert stock.get("version").ok


def test_a_silent_client_holds_up_neither_others_nor_the_stop(stock: Rig) -> None:
    with socket.create_connection(("127.0.0.1", port_of(stock))):
        assert stock.get("version").ok
        stock.server.stop()


def test_requests_are_recorded_but_not_logged(
    stock: Rig, capfd: pytest.CaptureFixture[str]
) -> None:
    stock.put(stock.seed(), whiteboard="x")
    (seen,) = stock.server.requests
    assert (seen.method, seen.path, seen.body) == ("PUT", "/rest/bug/1", {"whiteboard": "x"})
    assert seen.query == {"Bugzilla_api_key": [f"sandbox-{BOT}"]}
    assert seen.headers["content-type"] == "application/json"
    assert capfd.readouterr() == ("", "")


def test_a_canned_reply_stands_in_for_the_request(stock: Rig) -> None:
    stock.server.intercept("PUT", r"/rest/bug/\d+", respond=(503, "Busy", {"Retry-After": "9"}))
    response = stock.put(stock.seed(), whiteboard="x")
    assert (response.status_code, response.text) == (503, "Busy")
    assert response.headers["Retry-After"] == "9"
    assert stock.site.bug(1)["whiteboard"] == ""


def test_an_intercept_skips_then_acts_so_many_times(stock: Rig) -> None:
    fault = stock.server.intercept("GET", "/rest/time", skip=1, times=2, respond=(500, ""))
    assert [stock.get("time").status_code for _ in range(4)] == [200, 500, 500, 200]
    assert fault.hits == 2


def test_an_intercept_needs_the_whole_path_and_its_condition(stock: Rig) -> None:
    stock.seed()
    stock.server.intercept("GET", "/rest/bug", when=lambda it: "id" in it.query, respond=(500, ""))
    assert stock.get("bug/1", id=1).ok
    assert stock.get("bug").ok
    assert stock.get("bug", id=1).status_code == 500


def test_a_lasting_intercept_ends_when_removed_or_cleared(stock: Rig) -> None:
    first = stock.server.intercept("GET", ".*", times=None, respond=(500, ""))
    stock.server.intercept("GET", ".*", times=None, respond=(502, ""))
    assert [stock.get("time").status_code for _ in range(2)] == [500, 500]
    first.remove()
    assert stock.get("time").status_code == 502
    stock.server.clear_intercepts()
    assert stock.get("time").ok


def test_an_edit_can_slip_in_before_a_write(stock: Rig) -> None:
    stock.server.intercept("PUT", ".*", before=lambda: stock.site.edit(1, whiteboard="hers"))
    assert stock.change(stock.seed(), whiteboard="ours") == {"whiteboard": ("hers", "ours")}


def test_an_overlapping_edit_is_undone_and_listed_in_the_reply(stock: Rig) -> None:
    def hers() -> None:
        stock.site.edit(1, by=ALICE, priority="High", comment={"body": "Urgent"})

    stock.server.intercept("PUT", ".*", overlap=hers)
    changes = stock.change(stock.seed(), whiteboard="ours")
    assert changes == {"whiteboard": ("", "ours"), "priority": ("High", "---")}
    assert stock.site.comments(1)[-1]["text"] == "Urgent"


def test_a_lost_reply_hides_a_write_that_happened(stock: Rig) -> None:
    stock.server.intercept("PUT", ".*", lose_reply=True)
    with pytest.raises(requests.ConnectionError):
        stock.put(stock.seed(), whiteboard="x")
    assert stock.site.bug(1)["whiteboard"] == "x"


def test_a_reply_can_be_rewritten(stock: Rig) -> None:
    stock.server.intercept("GET", ".*", rewrite=lambda reply: reply.update(version="4.4.14"))
    assert stock.get("version").json() == {"version": "4.4.14"}
