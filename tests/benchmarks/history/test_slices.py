"""Large changes to a history take many short transactions, and nobody sees half of one."""

from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from itertools import count

import pytest
import sqlalchemy as sa

from jobs import reports as job
from tests.support.benchmarks import PROJECT, failing, levels, report, sha
from tests.support.database import everything_stored, rows_written
from tests.support.program import Program
from tests.support.team import CORY
from tests.support.visitor import Visitor
from tests.support.waiting import eventually
from triage.benchmarks import deletion
from triage.benchmarks.alerts.detection import examine_series
from triage.benchmarks.history import ingest, main_branch, metrics, pending
from triage.benchmarks.projects.actions import change_project
from triage.benchmarks.uploads import contents
from triage.core.db import db, transaction
from triage.lib.errors import InputError

pytestmark = pytest.mark.postgresql

NAMES = "abcdef"


def large(value=1, names=NAMES, **options):
    return report(**dict.fromkeys(names, value), **options)


@pytest.fixture(autouse=True)
def _tiny_slices(monkeypatch):
    """Over 3 results are large, and are written 2 at a time, but in this process."""
    monkeypatch.setattr(contents, "MAX_SMALL_RESULTS", 3)
    for module in (ingest, pending):
        monkeypatch.setattr(module, "SLICE_SIZE", 2)


@contextmanager
def after_each_slice(team, monkeypatch, action):
    """Call `action` in another thread whenever this one has committed a slice of points."""
    real, calls = pending.slice_transaction, count(1)

    def elsewhere(number):
        with team.app.app_context():
            action(number)

    @contextmanager
    def observed(key):
        with real(key):
            yield
        if not is_inside:
            is_inside.append(True)
            with ThreadPoolExecutor(1) as thread:
                thread.submit(elsewhere, next(calls)).result(timeout=60)
            is_inside.clear()

    is_inside = []
    with monkeypatch.context() as patch:
        for module in (ingest, pending):
            patch.setattr(module, "slice_transaction", observed)
        yield


class Onlooker:
    def __init__(self, team):
        self.cory, self.api = Visitor(team, CORY), Program(team, CORY)

    def look(self):
        pages = ("", "/reports", "/reports/3", "/metrics/1", "/metrics/7")
        pages += (f"/compare?base={sha(1)}&head={sha(2)}",)
        calls = ("/reports", "/metrics")
        return [self.cory.open(f"/projects/app{path}").text_of("main") for path in pages] + [
            self.api.get(f"/projects/app{path}") for path in calls
        ]


def row_counts():
    return {name: len(rows) for name, rows in everything_stored().items()}


@pytest.mark.parametrize("system", ["linux", "mac"])
def test_between_slices_others_write_and_see_nothing_of_the_report(
    team, bench, monkeypatch, system
):
    bench.upload(large(1), 1)
    bench.upload(report(z=1), 1, "mac", branch="try")
    deletion.remove_report(PROJECT, 2)
    onlooker = Onlooker(team)
    before, seen = onlooker.look(), []

    def write_and_look(_number):
        with transaction():  # It would wait in vain if the upload held a lock.
            pass
        seen.append(onlooker.look())

    with after_each_slice(team, monkeypatch, write_and_look):
        bench.upload(large(2, NAMES + "gh"), 2, system)
    assert seen == [before] * 4
    assert all(now != then for now, then in zip(onlooker.look(), before, strict=True))


def test_no_transaction_writes_more_than_a_slice(bench):
    sizes = []

    def note(_connection):
        sizes.append(Counter(written))
        written.clear()

    with rows_written() as written:
        sa.event.listen(db.engine, "commit", note)
        bench.upload(large(1), 1)
        bench.upload(large(2), 2)
        deletion.remove_report(PROJECT, 1)
        deletion.remove_report(PROJECT, 2)
    assert sum(each["series_point"] for each in sizes) == 24
    assert max(each[t] for each in sizes for t in ("series_point", "series", "metric")) == 2


class PowerCutError(BaseException):
    pass


@contextmanager
def dying(team, monkeypatch):
    """Stop after the second slice, without any clearing up."""

    def die(number):
        if number == 2:
            patch.setattr(pending, "erase_pending", lambda key: None)
            raise PowerCutError

    with (
        monkeypatch.context() as patch,
        after_each_slice(team, monkeypatch, die),
        pytest.raises(PowerCutError),
    ):
        yield


def test_the_job_removes_all_that_a_dead_first_upload_left(team, bench, monkeypatch):
    before = everything_stored()
    with dying(team, monkeypatch):
        bench.upload(large(), 1)
    assert len(everything_stored()["series_point"]) == 4
    assert bench.histories() == {}
    job.run()
    assert everything_stored() == before


@pytest.mark.parametrize("names", [NAMES, "ab"], ids=["a retry", "a small upload"])
def test_the_next_upload_takes_the_place_of_a_dead_one(team, bench, monkeypatch, names):
    with dying(team, monkeypatch):
        bench.upload(large(1), 1)
    assert bench.upload(large(2, names), 1).is_new
    assert bench.histories() == {f"{name} (time)": [2] for name in names}
    stored = everything_stored()
    assert (len(stored["series_point"]), len(stored["report"])) == (len(names), 1)


def test_a_refused_large_upload_stores_nothing(bench):
    bench.upload(large(), 1)
    before = everything_stored()
    with pytest.raises(InputError, match="changed from s to B"):
        bench.upload(large(unit="B"), 2, "new")
    assert everything_stored() == before


def test_small_uploads_go_between_the_slices_and_may_move_the_commit(team, bench, monkeypatch):
    bench.upload(large(1), 1)

    def upload_a_small_one(number):
        if number == 1:
            bench.upload(report(a=5, new=5), 0)
            bench.upload(report(other=1), 2, "mac")  # It gives the commit its time.

    with after_each_slice(team, monkeypatch, upload_a_small_one):
        bench.upload(large(2), 2, commit_time=None)
    bench.upload(large(3), 3)
    others = {f"{name} (time)": [1, 2, 3] for name in "bcdef"}
    small = {"new (time)": [5], "other (time)": [1]}
    assert bench.histories() == {"a (time)": [5, 1, 2, 3], **others, **small}


def test_a_small_upload_of_the_same_new_metrics_waits(team, bench, monkeypatch):
    waits, real = [], pending.history_lock
    monkeypatch.setattr(pending, "history_lock", lambda *a, **k: waits.append(1) or real(*a, **k))

    def upload_a_small_one():
        with team.app.app_context():
            bench.upload(report(f=5), 2, "mac")

    def start(number):
        if number == 1:
            started.append(thread.submit(upload_a_small_one))
            eventually(lambda: len(waits) == 2)

    started = []
    with ThreadPoolExecutor(1) as thread, after_each_slice(team, monkeypatch, start):
        bench.upload(large(1), 1)
    started[0].result()
    assert [len(everything_stored()[table]) for table in ("metric", "series")] == [6, 7]


def test_the_limit_on_metrics_counts_those_added_meanwhile(team, bench, monkeypatch):
    monkeypatch.setattr(metrics, "MAX_METRICS", 7)

    def add_two(number):
        if number == 1:
            bench.upload(report(x=1, y=1), 2, "mac")

    with after_each_slice(team, monkeypatch, add_two), pytest.raises(InputError, match="of 7"):
        bench.upload(large(), 1)
    assert list(bench.histories()) == ["x (time)", "y (time)"]
    assert [len(everything_stored()[table]) for table in ("metric", "project_system")] == [2, 1]


def test_detection_between_the_slices_misses_no_point(team, bench, monkeypatch):
    for number, value in enumerate(levels((1, 20), (1.1, 12))[:-1]):
        bench.upload(report(a=value), number)
    with after_each_slice(team, monkeypatch, lambda _number: examine_series()):
        bench.upload(large(1.1), 31)
    assert bench.told() == []
    assert examine_series() == len(NAMES)
    assert bench.told() == [("open", (19, 20), ["a@linux"])]


def test_series_that_always_failed_start_over(bench):
    bench.upload(failing(large(1), "it exited with status 1", "a", "f"), 1)
    bench.upload(large(2), 2)
    assert bench.histories() == {f"{n} (time)": [2] if n in "af" else [1, 2] for n in NAMES}


def test_an_erased_report_vanishes_at_once_and_the_job_finishes_it(team, bench, monkeypatch):
    bench.upload(large(1), 1)
    before = row_counts()
    bench.upload(large(2), 2)
    with dying(team, monkeypatch):
        deletion.remove_report(PROJECT, 2)
    assert bench.histories() == {f"{name} (time)": [1] for name in NAMES}
    job.run()
    assert row_counts() == before


def test_a_large_report_enters_and_leaves_the_history_whole(team, bench, monkeypatch):
    monkeypatch.setattr(main_branch, "MAX_SMALL_RESULTS", 3)
    monkeypatch.setattr(main_branch, "run_in_child", lambda move, *a, **k: move(*a, **k))
    bench.upload(large(1), 1)
    bench.upload(large(2), 2, branch="next")
    seen = []
    with after_each_slice(team, monkeypatch, lambda _: seen.append(bench.histories())):
        for branch, values in (("next", [1, 2]), ("main", [1])):
            change_project(PROJECT, main_branch=branch)
            assert bench.histories() == {f"{name} (time)": values for name in NAMES}
    assert len(seen) >= 6
    assert all(each == {f"{name} (time)": [1] for name in NAMES} for each in seen)
