"""Which series a result goes to, and whether it goes to any."""

import json
from itertools import permutations

import pytest

from tests.support.benchmarks import PROJECT, failing, go_report, levels, report
from tests.support.reports import ours
from tests.support.team import ALICE
from tests.support.visitor import Visitor
from triage.benchmarks.alerts.detection import examine_series
from triage.benchmarks.history.series import histories_up_to
from triage.toolkit.reports.readers import read_report

IN_A, IN_B = (f"BenchmarkGet [package={name}] (time)" for name in "ab")


def labelled(name, value, **labels):
    result = {"benchmark": name, "metric": "value", "unit": "s", "value": value, "labels": labels}
    return json.dumps(ours(result)).encode()


def test_a_series_goes_on_when_a_namesake_appears_and_goes(bench):
    reports = [{"a": 1}, {"a": 2, "b": 20}, {"b": 30}, {"a": 4}]
    for number, packages in enumerate(reports):
        bench.upload(go_report(**packages), number)
    assert bench.histories() == {IN_A: [1, 2, 4], IN_B: [20, 30]}


@pytest.mark.parametrize("order", list(permutations(range(3))))
def test_namesakes_in_separate_reports_never_share_a_series(bench, order):
    uploads = [(go_report(a=1), 1), (go_report(b=10), 1), (go_report(a=2, b=20), 2)]
    for index in order:
        bench.upload(*uploads[index])
    bench.upload(go_report(b=30), 3)
    assert bench.histories() == {IN_A: [1, 2], IN_B: [10, 20, 30]}


def test_a_report_without_the_package_does_not_open_the_series_to_a_namesake(bench):
    for number, labels in enumerate([{"package": "a"}, {}, {"package": "b"}]):
        bench.upload(labelled("Get", number, **labels), number)
    assert bench.histories() == {"Get [package=a]": [0, 1], "Get [package=b]": [2]}


def test_other_labels_may_change_and_a_variant_is_not_its_benchmark(bench):
    bench.upload(labelled("sort", 1, compiler="12"), 1)
    bench.upload(labelled("sort [size=9]", 9, size="9"), 1)
    bench.upload(labelled("sort", 2, compiler="13"), 2)
    assert bench.histories() == {"sort": [1, 2], "sort [size=9]": [9]}


def test_a_history_is_found_under_either_name_but_not_for_a_name_of_two(bench):
    bench.upload(go_report(a=1), 1)
    base = bench.upload(go_report(a=2, b=20), 2).report
    a, b = (read_report(go_report(**{name: 1})).results for name in "ab")
    assert histories_up_to(base, a + a, 9) == {("BenchmarkGet", "time"): [1, 2]}
    assert histories_up_to(base, b, 9) == {("BenchmarkGet", "time"): [20]}
    assert histories_up_to(base, a + b, 9) == {}


def test_a_size_is_converted_to_the_unit_of_its_series_and_back(bench):
    bench.upload(report("KB", size=900), 1)
    base = bench.upload(report("MB", size=4.5), 2).report
    assert (bench.history("size"), bench.metric("size").unit) == ([(1, 900), (2, 4500)], "KB")
    results = read_report(report("MB", size=1)).results
    assert histories_up_to(base, results, 9) == {("size", "time"): [0.9, 4.5]}


def test_a_branch_s_report_is_stored_although_its_unit_does_not_convert(bench):
    bench.upload(report(startup=1), 1)
    receipt = bench.upload(report("B", startup=1), 2, branch="fix")
    assert receipt.notes == [
        "The unit of 'startup' (time) changed from s to B, which does not convert."
    ]
    assert (receipt.is_new, bench.history()) == (True, [(1, 1)])


def test_failed_runs_enter_no_series_and_recover_no_alert(bench):
    bench.series(startup=levels((1, 8), (1.5, 7)))
    for number in range(15, 22):
        bench.upload(failing(report(startup=0.01, paint=1), "it panicked", "startup"), number)
    examine_series()
    assert (len(bench.history()), len(bench.history("paint"))) == (15, 7)
    assert bench.told() == [("open", (7, 8), ["startup@linux"])]


def test_a_command_that_always_exits_non_zero_keeps_its_series_and_its_alerts(bench):
    for number, value in enumerate(levels((1, 8), (1.5, 7))):
        bench.upload(failing(report(startup=value)), number)
    bench.upload(failing(report(startup=0.01), "it exited with status 139"), 15)
    examine_series()
    assert (len(bench.history()), bench.told()) == (15, [("open", (7, 8), ["startup@linux"])])


@pytest.mark.parametrize(
    ("count", "kept"), [(1, {}), (12, {"a (time while failing)": [0.01] * 12})]
)
def test_a_benchmark_that_succeeds_at_last_starts_afresh(bench, count, kept):
    for number in range(count):
        bench.upload(failing(report(a=0.01)), number)
    bench.series(first=count, a=[1] * 7)
    bench.upload(failing(report(a=0.01)), 99)
    assert (bench.histories(), bench.alerts()) == ({"a (time)": [1] * 7} | kept, [])


def test_a_report_of_failures_alone_is_stored_and_shown(team, bench):
    receipt = bench.upload(failing(report(), "it <b>panicked</b>", "parse", ""), 1)
    assert [each.benchmark for each in receipt.failures] == ["parse", ""]
    alice = Visitor(team, ALICE)
    page = alice.open(f"/projects/{PROJECT}/reports/1").text
    assert "parse it <b>panicked</b> The run it" in page
    assert "2 failed" in alice.open(f"/projects/{PROJECT}/reports").text


def test_the_overview_shows_the_median_of_the_last_commit_as_the_history_does(team, bench):
    for number, value in [(2, 1), (2, 2), (2, 9), (1, 5)]:
        bench.upload(report(startup=value), number)
    assert "startup (time) 2 s" in Visitor(team, ALICE).open(f"/projects/{PROJECT}").text
    assert bench.history()[-1] == (2, 2)
