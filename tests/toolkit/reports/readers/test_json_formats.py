from datetime import UTC, datetime

import pytest

from tests.support.reports import (
    EXAMPLES,
    failures,
    figures,
    google,
    google_row,
    jmh,
    ours,
    perfherder,
    read,
    refusal,
)
from triage.toolkit.reports.model import EventType, Failure, LogEntry, ProfileStep, Result

NINE = datetime(2026, 3, 1, 9, tzinfo=UTC)


def test_ours_fills_in_what_a_person_leaves_out():
    report = read(EXAMPLES["perf-triage"])
    assert report.results == [Result("größe", "time", "s", 0.003, "lower", (0.003, 0.001, 0.008))]
    assert report.logs[0].entries[1:] == [LogEntry(5, "heap", 7), LogEntry(6, "say", "hi")]
    assert report.profiles[0].content == b"main 1"
    least = ours({"benchmark": "a", "value": 2, "labels": {"size": 5}})
    assert read(least).results == [Result("a", "value", "", 2, labels={"size": "5"})]


def test_ours_keeps_a_stated_value_and_direction():
    written = {"unit": "min", "value": 2, "samples": [1, 9], "spread": 1, "better": "higher"}
    (result,) = read(ours({"benchmark": "battery", **written})).results
    assert result == Result("battery", "value", "s", 120, "higher", (60, 540), 60)


@pytest.mark.parametrize(
    ("content", "words"),
    [
        (ours({"benchmark": "a"}), "neither a value nor samples"),
        (ours({"benchmark": "a", "value": 1, "units": "ms"}), "unknown field `units`"),
        (ours({"benchmark": "a", "value": "1"}), "$.results[0].value"),
        (ours({"benchmark": "a", "value": 1}, comit="abc"), "no key 'comit'"),
        (ours({"benchmark": "a", "value": 1}, perf_triage_report=2), "the only version"),
        ({"results": [{"benchmark": "a", "value": 1}]}, 'needs "perf_triage_report": 1'),
        (ours({"benchmark": "a", "value": 1}, {"benchmark": "a ", "value": 2}), "of 'a' twice"),
        (ours({"benchmark": " ", "value": 1}), "has no name"),
        (ours({"benchmark": "a", "value": 1, "spread": -1}), "negative"),
        (ours(), "no results"),
    ],
)
def test_ours_names_a_mistake(content, words):
    assert words in refusal(content)


def test_gnome_shell_has_events_and_a_log_for_each_iteration():
    report = read(EXAMPLES["gnome-shell"])
    assert report.results == [
        Result("latency", "value", "s", 0.002, "lower", (0.001, 0.009, 0.002)),
        Result("fps", "value", "frames / s", 45, "higher", (30, 60)),
    ]
    assert report.events == [EventType("malloc.usedSize", "In use", True, "B")]
    assert [log.entries for log in report.logs] == [
        [LogEntry(0, "paint"), LogEntry(250, "malloc.usedSize", 64)],
        [LogEntry(0, "paint")],
    ]
    assert (report.commit, report.measured_at) == ("abc1234", NINE.replace(microsecond=500_000))


def test_gnome_shell_of_one_iteration():
    metrics = [{"name": "used", "units": "B", "value": 0}, {"name": "late", "units": "us"}]
    report = read({"events": [], "monitors": [], "metrics": metrics, "log": [[50, "paint"]]})
    assert report.results == [Result("used", "value", "B", 0, "lower", (0,))]
    assert report.notes == ["late is left out: it has no value."]
    assert report.logs[0].entries == [LogEntry(0, "paint")]


def test_pytest_benchmark_has_labels_and_a_self_profile():
    report = read(EXAMPLES["pytest-benchmark"])
    labels = {"n": "5", "kind": "stress"}
    assert report.results == [
        Result("t.py::test_a[5]", "time", "s", 3, "lower", (1, 2, 6), labels=labels)
    ]
    assert report.self_profiles[0].steps == [ProfileStep("t.py:1(f)", 0.25, 4)]
    assert (report.commit, report.measured_at) == ("0123abc", NINE)


@pytest.mark.parametrize(("data", "notes"), [({}, 0), ({"data": [1.0, "and so on"]}, 1)])
def test_pytest_benchmark_without_all_samples_has_a_spread(data, notes):
    benchmarks = [{"name": "a", "stats": {"mean": 2, "stddev": 0.5, **data}}]
    report = read({"benchmarks": benchmarks, "commit_info": {"id": "unversioned"}})
    assert report.results == [Result("a", "time", "s", 2, "lower", spread=0.5)]
    assert (report.commit, len(report.notes)) == (None, notes)


def test_pyperf_takes_metadata_from_the_nearest_level_and_no_warm_ups():
    assert read(EXAMPLES["pyperf"]).results == [
        Result("only", "time", "s", 3, "lower", (1, 2, 6), labels={"tags": "apps"})
    ]
    benchmarks = [
        {"metadata": {"name": "rss", "unit": "byte"}, "runs": [{"values": [4096]}]},
        {"common_metadata": {"name": "old"}, "runs": [{"samples": [0.5]}]},
        {"metadata": {"name": "idle"}, "runs": [{"warmups": [[1, 1.0]]}]},
    ]
    content = {"benchmarks": benchmarks, "metadata": {"unit": "second"}}
    assert figures(content) == {("rss", "memory"): (4096, "B"), ("old", "time"): (0.5, "s")}
    assert read(content).notes == ["idle is left out: it was only calibrated."]


def test_google_repetitions_are_samples_and_the_mean_is_the_value():
    report = read(EXAMPLES["google-benchmark"])
    assert report.results == [
        Result("BM_a/8", "real_time", "s", 0.003, "lower", (0.001, 0.002, 0.006)),
        Result("BM_a/8", "cpu_time", "s", 0.0015, "lower", (0.0005, 0.001, 0.003)),
        Result("BM_a/8", "bytes_per_second", "B/s", 30, "higher", (10, 20, 60)),
    ]
    assert report.measured_at == NINE


def test_google_aggregates_alone_with_a_counter():
    rows = [("mean", 4, 7), ("median", 5, 7), ("stddev", 2, 0), ("cv", 0.5, float("nan"))]
    time, _, counter = read(google(*(google_row("a", t, n, hits=h) for n, t, h in rows))).results
    assert time == Result("a", "real_time", "s", 0.004, "lower", spread=0.002)
    assert counter == Result("a", "hits", "", 7, spread=0)


def test_google_leaves_out_errors_skips_and_fits_of_complexity():
    report = read(
        google(
            google_row("bad", 0, error_occurred=True, error_message="No disk."),
            google_row("gpu", 0, skipped=True, skip_message="no GPU"),
            google_row("fine_mean", 2, label="avx"),
            {"name": "fine_BigO", "run_name": "fine", "big_o": "N", "cpu_coefficient": 3},
            {"name": "fine_RMS", "run_name": "fine", "rms": 0.1},
        )
    )
    assert [(r.benchmark, r.labels) for r in report.results] == [
        ("fine_mean", {"label": "avx"})
    ] * 2
    assert report.notes == ["gpu is left out: no GPU."]
    assert report.failures == [Failure("bad", "it reported an error: No disk")]


def test_google_of_old_tells_aggregates_by_name():
    rows = [("a", 10), ("a", 20), ("a", 60), ("a_mean", 30), ("a_stddev", 26)]
    content = google(*({"name": name, "real_time": time} for name, time in rows))
    assert figures(content) == {("a", "real_time"): (30e-9, "s")}


def test_hyperfine_tells_commands_of_one_name_apart_by_their_parameters():
    assert figures(EXAMPLES["hyperfine"]) == {
        ("ls", "time"): (3, "s"),
        ("ls", "cpu_time"): (1.5, "s"),
    }
    results = [
        {"command": "make", "mean": 8, "parameters": {"j": "1"}, "exit_codes": [0, None]},
        {"command": "make", "mean": 5, "parameters": {"j": "2"}, "memory_usage_byte": [9, 7, 1]},
    ]
    assert figures({"results": results}) == {
        ("make [j=1]", "time"): (8, "s"),
        ("make [j=2]", "time"): (5, "s"),
        ("make [j=2]", "peak_memory"): (7, "B"),
    }
    assert failures({"results": results}) == [
        ("make [j=1]", "it was ended by a signal in some runs")
    ]


def test_jmh_has_rates_per_second_and_parameters_in_the_name():
    name, labels = "a.B.parse [size=10]", {"threads": "1", "size": "10"}
    assert read(EXAMPLES["jmh"]).results == [
        Result(name, "throughput", "ops/s", 2000, "higher", (1000, 2000, 3000), labels=labels)
    ]


def test_jmh_modes_and_secondary_metrics():
    secondary = {
        "·gc.alloc.rate": {"score": 900, "scoreUnit": "MB/sec"},
        "·gc.alloc.rate.norm": {"score": 24, "scoreUnit": "B/op"},
        "·stack": {"score": "NaN", "scoreUnit": "---", "rawData": [["NaN"]]},
    }
    histogram = {"rawDataHistogram": [[[[1, 3], [5, 1]], [[4, 2]]]]}
    report = read(
        [
            jmh("avgt", 5, "us/op", {"scoreError": 1}, secondaryMetrics=secondary),
            jmh("sample", 3, "s/op", histogram),
            jmh("ss", 7, "ms/op"),
        ]
    )
    assert [(r.metric, r.value, r.better, r.samples, r.spread) for r in report.results] == [
        ("time", 5e-6, "lower", (), 1e-6),
        ("gc.alloc.rate (avgt)", 900, None, (), None),
        ("gc.alloc.rate.norm (avgt)", 24, "lower", (), None),
        ("sample_time", 3, "lower", (2, 4), None),
        ("single_shot_time", 0.007, "lower", (), None),
    ]
    assert report.notes == [
        "The spread of 'a.B.parse' (single_shot_time) is left out: it is not finite.",
        "'a.B.parse' (stack (avgt)) is left out: it is not finite.",
    ]


def test_perfherder_subtests_have_their_own_unit_and_direction():
    labels = {"framework": "talos"}
    expected = [
        Result("speed", "value", "score", 80, "higher", labels=labels),
        Result("speed/todo", "value", "s", 0.02, "lower", (0.01, 0.03), labels=labels),
    ]
    line = EXAMPLES["perfherder"]
    assert read(f"INFO | {line.strip()} trailing\n").results == expected
    assert read(line.removeprefix("PERFHERDER_DATA: ")).results == expected


def test_perfherder_repeats_are_samples_unless_their_options_differ():
    def line(value, *options):
        return perfherder({"name": "load", "value": value, "extraOptions": options})

    report = read(
        line(1, "warm") + line(3, "warm") + 'echo "PERFHERDER_DATA: $x"\n' + line(9, "cold")
    )
    assert [(r.benchmark, r.value, r.samples, r.better) for r in report.results] == [
        ("load [options=warm]", 2, (1, 3), "lower"),
        ("load [options=cold]", 9, (), "lower"),
    ]
    assert "line 2 is cut short" in refusal(line(1) + line(2)[:50] + "\nmore\n")
