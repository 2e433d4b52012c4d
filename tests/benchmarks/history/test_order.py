"""Late arrivals take their place in commit order."""

from datetime import UTC, datetime, timedelta
from random import Random

import pytest

from tests.support.benchmarks import PROJECT, report, sha
from triage.benchmarks.history.commits import require_commit
from triage.benchmarks.history.series import series_of
from triage.benchmarks.history.validation import parse_commit_time
from triage.benchmarks.history.window import window_before
from triage.benchmarks.projects.actions import require_project
from triage.lib.errors import InputError

TIMES = {
    "in order": lambda start, number: start + timedelta(hours=number),
    "all in one second, as after a rebase": lambda start, number: start,
    "from clocks that disagree": lambda start, number: start + timedelta(hours=number * 7 % 5),
    "unknown": lambda start, number: None,
}


@pytest.mark.postgresql
@pytest.mark.parametrize("times", TIMES)
@pytest.mark.parametrize("seed", range(2))
def test_parents_put_the_commits_in_order_however_they_arrive(team, bench, times, seed):
    arrivals = [(number, system) for number in range(1, 11) for system in ("linux", "mac")]
    Random(seed).shuffle(arrivals)
    for number, system in arrivals:
        team.wait(seconds=30)
        origin = {"parent": sha(number - 1), "commit_time": TIMES[times](bench.start, number)}
        bench.upload(report(startup=number), number, system, **origin)
    in_order = [(number, number) for number in range(1, 11)]
    assert bench.history() == bench.history(system="mac") == in_order


def test_times_order_the_commits_between_which_none_was_measured(bench):
    for number in (30, 10, 20):
        bench.upload(report(startup=number), number, parent=sha(number - 1))
    assert bench.history() == [(10, 10), (20, 20), (30, 30)]


def test_a_later_upload_can_tell_a_commit_s_time_or_parent(bench):
    bench.upload(report(startup=1), 1, commit_time=None)
    bench.upload(report(startup=3), 3, commit_time=bench.start + timedelta(hours=2))
    bench.upload(report(startup=2), 2)
    assert bench.history() == [(3, 3), (2, 2), (1, 1)]
    bench.upload(report(startup=1), 1, "mac")
    bench.upload(report(startup=3), 3, "mac", parent=sha(2))
    assert bench.history() == [(1, 1), (2, 2), (3, 3)]


def test_parents_that_form_a_ring_do_no_harm(bench):
    for number, parent in ((1, 3), (2, 1), (3, 2)):
        bench.upload(report(startup=1), number, parent=sha(parent))
    assert sorted(bench.history()) == [(1, 1), (2, 1), (3, 1)]


def test_the_start_of_a_commit_s_name_finds_it_unless_others_share_it(bench):
    for name in ("abcdef01", "abcdef02", "v1_0"):
        bench.upload(report(startup=1), 1, commit=name)
    project = require_project(PROJECT)
    assert require_commit(project, " ABCDEF02 ").name == "abcdef02"
    assert require_commit(project, "v1_0").name == "v1_0"
    with pytest.raises(InputError, match="Several commits start with 'abcd'"):
        require_commit(project, "abcd")
    with pytest.raises(InputError, match="No report is of"):
        require_commit(project, "abc%")


@pytest.mark.postgresql
def test_paging_back_through_a_history_meets_each_commit_once(bench):
    for number in range(12):
        for value in (1, 2, 3)[: 1 + number % 3]:
            bench.upload(report(startup=value), number)
    series, before, met = series_of(bench.metric()), None, []
    for _ in range(12):
        window = window_before(series, before, 5)
        met = [commit.name for commit in window.commits] + met
        before = window.commits[0].position
        if not window.has_earlier:
            break
    assert met == [sha(number) for number in range(12)]


@pytest.mark.parametrize(
    "text",
    [
        "2026-03-01T09:30:00Z",
        "2026-03-01 09:30",
        "2026-03-01T10:30:00+01:00",
        "2026-03-01T10:30:00 01:00",
        "2026-03-01 04:30:00 -0500",
        "Sun Mar 1 10:30:00 2026 +0100",
        "1772357400",
        "@1772357400",
    ],
)
def test_a_commit_s_time_is_read_as_git_and_people_write_it(text):
    assert parse_commit_time(text) == datetime(2026, 3, 1, 9, 30, tzinfo=UTC)


@pytest.mark.parametrize("text", ["01/02/2026", "yesterday", "@" + "9" * 30, "0001-01-01T00:00+09"])
def test_any_other_time_is_refused(text):
    with pytest.raises(InputError, match="is not a time such as"):
        parse_commit_time(text)
