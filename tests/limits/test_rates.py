import pytest

from tests.support.benchmarks import report
from tests.support.database import SERVER, everything_stored, needs_postgresql, statements_run
from tests.support.program import Program
from tests.support.team import ALICE, BOB
from tests.support.visitor import Visitor
from triage.benchmarks.projects.actions import add_project
from triage.benchmarks.projects.systems import register_system
from triage.core.web import request_counter

pytestmark = pytest.mark.postgresql


def statuses(client, callers):
    return [client.get("/sign-in", headers={"X-Forwarded-For": it}).status_code for it in callers]


def test_pages_are_limited_for_each_member_and_styles_are_not(team):
    team.configure(app={"page_requests_per_minute": 3})
    alice, bob = Visitor(team, ALICE), Visitor(team, BOB)
    team.wait(seconds=80)
    assert [alice.open("/account").status for _ in range(3)] == [200] * 3
    refused = alice.open("/account")
    assert (refused.status, refused.response.headers["Retry-After"]) == (429, "40")
    assert "A member may make 3 requests a minute." in refused.text
    assert alice.open("/static/icon.svg", buffered=True).status == 200
    assert bob.open("/account").status == 200
    team.wait(seconds=40)
    assert alice.open("/account").status == 200


def test_the_processes_of_a_machine_share_a_limit_exactly(team):
    team.configure(app={"api_requests_per_minute": 40})
    first = Program(team, ALICE)
    processes = [first, Program(team, token=first.token), Program(team, token=first.token)]
    answers = [each.call("/meetings").status_code for _ in range(25) for each in processes]
    assert answers == [200] * 40 + [429] * 35


@needs_postgresql
def test_machines_share_a_limit_to_within_a_tenth_each(team, monkeypatch, tmp_path_factory):
    team.configure(app={"api_requests_per_minute": 40})
    token, machines = Program(team, ALICE).token, []
    for _ in range(3):
        monkeypatch.setattr("tempfile.tempdir", str(tmp_path_factory.mktemp("machine")))
        machines.append(Program(team, token=token))
        assert machines[-1].call("/meetings").status_code == 200
    answers = [each.call("/meetings").status_code for _ in range(24) for each in machines]
    assert answers[:37] == [200] * 37
    assert answers[37 + 3 * 4 :] == [429] * 23
    assert len(everything_stored()["request_count"]) == 3


def test_ordinary_use_writes_nothing_and_nor_does_a_caller_who_is_refused(team):
    team.configure(app={"public_requests_per_minute": 50})
    client = team.another_process().test_client()
    before = everything_stored()
    statuses(client, ["192.0.2.1"] * 4)
    assert everything_stored() == before
    assert statuses(client, ["192.0.2.1"] * 60).count(429) == 14
    counts = everything_stored()["request_count"]
    assert [count.requests for count in counts] == ([50] if SERVER else [])
    assert "127.0.0.1" not in repr(counts)


def test_a_process_that_cannot_open_the_shared_counts_limits_alone(team, monkeypatch):
    monkeypatch.setattr(request_counter.RequestCounter, "_path", lambda _: team.folder / "no" / "x")
    team.configure(app={"public_requests_per_minute": 2})
    assert statuses(team.another_process().test_client(), ["192.0.2.1"] * 3) == [200, 200, 429]


def test_a_systems_token_is_looked_up_once(team):
    add_project("app")
    system = Program(team, token=register_system("app", "linux"))
    with system.client.application.app_context(), statements_run() as statements:
        target = "/reports?project=app&system=linux&commit=abc"
        assert system.call(target, "POST", data=report(startup=1)).status_code == 200
    assert sum("system.token_hash =" in statement for statement in statements) == 1


def test_a_forwarded_address_counts_only_as_far_as_there_are_proxies(team):
    team.configure(app={"public_requests_per_minute": 1})
    client = team.another_process().test_client()
    assert statuses(client, ["192.0.2.1", "192.0.2.2"]) == [200, 429]
    team.configure(app={"proxies": 1})
    client = team.another_process().test_client()
    assert statuses(client, ["192.0.2.1", "192.0.2.2", "192.0.2.9, 192.0.2.1"]) == [200, 200, 429]
    assert statuses(client, ["2001:db8::1", "2001:db8::2", "2001:db8:1::1"]) == [200, 429, 200]


def test_a_crowd_of_addresses_takes_no_more_memory_and_shuts_out_no_member(team, monkeypatch):
    monkeypatch.setattr(request_counter, "MAX_CALLERS", 2)
    alice = Visitor(team, ALICE)
    team.configure(app={"public_requests_per_minute": 1, "proxies": 1})
    client = team.another_process().test_client()
    assert statuses(client, [f"192.0.2.{n}" for n in range(5)]) == [200, 200, 200, 429, 429]
    cookie = alice.client.get_cookie("triage_session", "127.0.0.1").value
    client.set_cookie("triage_session", cookie, domain="127.0.0.1")
    assert client.get("/account", base_url="http://127.0.0.1:5000").status_code == 200


def test_wrong_tokens_are_limited_too(team):
    team.configure(app={"public_requests_per_minute": 2})
    program = Program(team, token="wrong")
    assert [program.call("/cases").status_code for _ in range(3)] == [401, 401, 429]
