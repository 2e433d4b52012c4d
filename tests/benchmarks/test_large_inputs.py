"""Large reports go through child processes and kept results, with the same answers."""

import gzip
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.support.benchmarks import PROJECT, levels, report, sha
from tests.support.database import everything_stored
from tests.support.program import Program
from tests.support.reports import EXAMPLES, as_bytes
from tests.support.team import CORY
from tests.support.visitor import Visitor
from triage.benchmarks import deletion
from triage.benchmarks.alerts import detection
from triage.benchmarks.history.pending import MAX_SMALL_RESULTS
from triage.benchmarks.projects.actions import change_project
from triage.benchmarks.uploads import contents
from triage.benchmarks.uploads.actions import is_small_file
from triage.core.heavy_work import children, kept_results, waiting
from triage.core.heavy_work.folder import work_folder

COMPARISON = "/projects/app/compare?base_report=1&head_report=2"


@pytest.fixture
def computed(monkeypatch):
    """Treat every stored report as large, and list the functions whose results are computed."""
    calls = []

    def call_child(call, *arguments, **options):
        calls.append(call.func.__name__)
        return children.call_child(call, *arguments, **options)

    monkeypatch.setattr(contents, "MAX_SMALL_PACKED_BYTES", 0)
    monkeypatch.setattr(kept_results, "call_child", call_child)
    return calls


def test_a_file_is_judged_by_its_unpacked_size():
    small, large = report(a=1), report(a=1) + b" " * 600_000
    files = (small, gzip.compress(small), large, gzip.compress(large))
    assert list(map(is_small_file, files)) == [True, True, False, False]
    assert not is_small_file(gzip.compress(small) + gzip.compress(large))


@pytest.mark.postgresql
def test_the_same_large_upload_twice_at_once_is_stored_once(team):
    content = report(**{f"b{n}": n for n in range(MAX_SMALL_RESULTS + 1)})
    path = "/reports?project=app&system=linux&commit=1"
    senders = [Program(team, CORY) for _ in range(2)]

    def send(sender):
        with team.app.app_context():
            return sender.call(path, "POST", data=content).json

    with ThreadPoolExecutor(2) as threads:
        answers = list(threads.map(send, senders))
    assert sorted((each["id"], each["is_new"]) for each in answers) == [(1, False), (1, True)]
    assert len(everything_stored()["series_point"]) == MAX_SMALL_RESULTS + 1


def test_kept_pages_are_those_of_a_small_report_and_are_computed_once(team, bench, request):
    for number in (1, 2):
        bench.upload(as_bytes(EXAMPLES["perf-triage"]), number)
    cory, api = Visitor(team, CORY), Program(team, CORY)
    paths = ["/reports/1", "/reports/1?over=2", "/reports/1/file", "/reports/1/profiles/1"]
    paths += [f"/compare{kind}?base_report=1&head_report=2" for kind in ("", ".csv")]

    def look():
        pages = [cory.open(f"/projects/app{path}") for path in paths]
        assert {page.status for page in pages} == {200}
        texts = [page.text_of("main") or page.response.data for page in pages]
        return texts, api.get("/projects/app/reports/2/comparison?base=1")

    small, computed = look(), request.getfixturevalue("computed")
    assert look() == look() == small
    assert len(computed) == len(set(computed)) == 7


@pytest.mark.postgresql
def test_a_kept_comparison_follows_its_history_and_the_settings(team, bench, computed):
    for number, value in ((50, 1), (51, 1.06)):
        bench.upload(report(a=value), number)

    def headline():
        return Visitor(team, CORY).open(COMPARISON).text_of("main h2")

    without_history = headline()
    bench.upload(report(a=1), 60)
    assert (headline(), len(computed)) == (without_history, 1)
    bench.series(a=levels((1, 10)))
    assert headline() == "Found 1 severe regression"
    team.configure(gate={"min_percent": 10})
    assert "does not block" in headline()
    deletion.remove_metric(PROJECT, bench.metric("a").id)
    assert list(work_folder().glob("kept-*")) == []
    assert headline() == without_history


def test_a_kept_comparison_is_only_for_those_who_may_see_it(team, bench, computed):
    for number in (1, 2):
        bench.upload(report(secret=number), number)
    change_project(PROJECT, is_public=True)
    assert "secret" in Visitor(team).open(COMPARISON).text
    change_project(PROJECT, is_public=False)
    assert "secret" not in Visitor(team).open(COMPARISON).text


def test_busy_strangers_are_turned_away_and_keep_no_member_waiting(
    team, bench, computed, monkeypatch
):
    for number in (1, 2):
        bench.upload(report(a=number), number)
    change_project(PROJECT, is_public=True)
    monkeypatch.setitem(vars(waiting.STRANGERS), "places", threading.Semaphore(0))
    refused = Visitor(team).open(COMPARISON)
    assert (refused.status, refused.response.headers["Retry-After"]) == (503, "30")
    assert "busy with other large requests" in refused.text
    assert Visitor(team, CORY).open(COMPARISON).status == 200
    assert Visitor(team).open(COMPARISON).status == 200  # It is kept by now.


def test_while_all_slots_are_taken_a_small_upload_is_stored_and_a_large_one_told_to_retry(
    team, monkeypatch
):
    monkeypatch.setitem(vars(waiting.WRITERS), "slots", 0)
    monkeypatch.setattr(waiting, "MAX_WAIT_SECONDS", 0)
    path, api = f"/reports?project=app&system=linux&commit={sha(1)}", Program(team, CORY)
    assert api.call(path, "POST", data=report(a=1)).status_code == 200
    refused = api.call(path, "POST", data=report(a=2) + b" " * 600_000)
    assert (refused.status_code, refused.headers["Retry-After"]) == (503, "30")
    assert "busy" in refused.json["message"]


def test_detection_in_a_child_finds_the_same(bench, monkeypatch):
    monkeypatch.setattr(detection, "MAX_SMALL_RESULTS", 0)
    bench.regression()
    assert bench.told() == [("open", (19, 20), ["startup@linux"])]
