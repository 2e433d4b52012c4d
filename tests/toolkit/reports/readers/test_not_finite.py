"""A counter that is not finite is left out. A main figure that is not finite is a failure."""

import json
import math

import pytest

from tests.support.reports import figures, go, google, google_row, jmh, ours, perfherder, read

TIME = {"benchmark": "a", "metric": "time", "unit": "s", "value": 1}


@pytest.mark.parametrize(
    "word",
    ["NaN", "-NaN", "nan", "-nan", "-nan(ind)", "inf", "-Infinity", '"NaN"', "null", "1e999"],
)
def test_each_spelling_in_json(word):
    name = "f(x, nan, inf)"
    content = json.dumps(google(google_row(name, 2, hits=777))).replace("777", word)
    assert figures(content) == {(name, "real_time"): (0.002, "s"), (name, "cpu_time"): (0.001, "s")}
    assert read(content).notes == [f"{name!r} (hits) is left out: it is not finite."]


@pytest.mark.parametrize(
    "content",
    [
        go("BenchmarkA 1 5 ns/op NaN hits", "BenchmarkA 1 5 ns/op 3 hits"),
        go("BenchmarkA 1 5 ns/op +Inf MB/s"),
        go("BenchmarkA 1 5 ns/op NaN p99-ns"),
        "a   time:   [1 ns 2 ns 3 ns]\n  thrpt:  [inf B/s inf B/s inf B/s]\n",
        "test a ... bench: 5 ns/iter (+/- NaN)\n",
        [jmh("avgt", 1, "s/op")],
        {"results": [{"command": "ls", "mean": 1, "user": "NaN", "system": 1}]},
        {"benchmarks": [{"name": "a", "stats": {"mean": 1, "stddev": math.nan}}]},
        ours({"benchmark": "a", "metric": "hits", "value": None}, TIME),
        ours(TIME, logs=[{"benchmark": "a", "entries": [[0, "heap", math.inf]]}]),
        "benchmark,hits,time (s)\na,#DIV/0!,1\n",
        "benchmark,metric,value,unit\na,hits,-nan,\na,load,1,s\n",
        "benchmark,value,stddev\na,1,inf\n",
        "Benchmark,Mode,Score,Unit\na,avgt,1,s/op\na:stack,avgt,NaN,---\n",
    ],
)
def test_a_counter_is_left_out_with_a_warning(content):
    report = read(content)
    assert (len(report.results), report.failures) == (1, [])
    assert "not finite" in report.notes[0]


@pytest.mark.parametrize(
    "content",
    [
        go("BenchmarkA 1 +Inf ns/op 8 B/op"),
        google(google_row("a", math.inf, hits=1)),
        [jmh("avgt", 1, "s/op"), jmh("thrpt", "NaN", "ops/s")],
        "a   time:   [1 ns NaN ns 2 ns]\n",
        "test a ... bench: NaN ns/iter (+/- 0)\n",
        {"results": [{"command": "ls", "mean": 1, "times": [math.nan]}]},
        {"results": [{"command": "ls", "mean": None}]},
        {"benchmarks": [{"name": "a", "stats": {"mean": math.nan}}]},
        {"benchmarks": [{"metadata": {"name": "a"}, "runs": [{"values": [math.inf, -math.inf]}]}]},
        {"metrics": {"a": {"units": "us", "values": [1, math.nan]}}},
        perfherder({"name": "a", "value": 777}).replace("777", "-nan"),
        perfherder({"name": "a", "subtests": [{"name": "b", "value": None}]}),
        ours(TIME | {"value": "NaN"}),
        "benchmark,hits,time (s)\na,1,NaN\n",
        "benchmark,value\na,inf ms\n",
    ],
)
def test_a_main_figure_is_a_failure(content):
    [failure] = read(content).failures
    assert failure.reason.endswith("is not a finite number")
