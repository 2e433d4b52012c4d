import json

import pytest

from tests.support.reports import EXAMPLES, failures, figures, go, libtest, read, refusal
from triage.toolkit.reports.model import Result

BENCH = "test parse ... bench: {} ns/iter (+/- 1)"


def test_go_repeats_are_samples():
    assert [
        (r.metric, r.unit, r.value, r.better, r.samples) for r in read(EXAMPLES["go"]).results
    ] == [
        ("time", "s", 200e-9, "lower", (300e-9, 100e-9)),
        ("throughput", "MB/s", 25, "higher", (12.5, 37.5)),
        ("memory", "B/op", 16, "lower", (16, 16)),
        ("allocations", "allocs/op", 1, "lower", (1, 1)),
    ]


def test_go_adds_the_package_only_to_names_that_two_have():
    first = go("BenchmarkA 1 1 ns/op 8 B/op", "BenchmarkB 1 2 ns/op", package="x/one")
    assert figures(first + go("BenchmarkA 1 3 ns/op", package="x/two")) == {
        ("BenchmarkA [package=x/one]", "time"): (1e-9, "s"),
        ("BenchmarkA [package=x/one]", "memory"): (8, "B/op"),
        ("BenchmarkB", "time"): (2e-9, "s"),
        ("BenchmarkA [package=x/two]", "time"): (3e-9, "s"),
    }


def test_go_custom_metrics():
    content = "Unit hits better=higher\nBenchmarkA 1 7 hits 5 p99-ns 4 ns/row 1.5e+06 items/op\n"
    assert [(r.metric, r.unit, r.value, r.better) for r in read(content).results] == [
        ("hits", "hits", 7, "higher"),
        ("p99-ns", "s", 5e-9, "lower"),
        ("ns/row", "s/row", 4e-9, "lower"),
        ("items/op", "items/op", 1.5e6, None),
    ]


def test_go_with_printing_skips_and_failures():
    content = go(
        *("BenchmarkA", "BenchmarkA-8 \tconnecting", "12 34 apples", "   100\t 50 ns/op"),
        *("--- SKIP: BenchmarkB", "BenchmarkC-8 \t--- FAIL: BenchmarkC-8", "Benchmarking 3 4 x"),
    )
    assert figures(content) == {("BenchmarkA-8", "time"): (50e-9, "s")}
    assert read(content).notes == ["BenchmarkB is left out: it was skipped."]
    assert failures(content) == [("BenchmarkC-8", "it failed")]


def test_go_as_json_events():
    text = EXAMPLES["go"]
    pieces = [text[start : start + 20] for start in range(0, len(text), 20)]
    events = [{"Action": "output", "Package": "a", "Output": piece} for piece in pieces]
    content = "".join(json.dumps(event, separators=(",", ":")) + "\n" for event in events)
    assert read(content) == read(text)


@pytest.mark.parametrize(
    "end", ["100", "100 32", "100 32 ns/o", "100 32 ns/op 16", "100 1 ns/op 8 B"]
)
def test_go_without_a_header_is_refused_if_cut_in_a_line(end):
    assert "cut short" in refusal(f"BenchmarkA 1 1 ns/op\nBenchmarkB {end}")


def test_cargo_bench_has_thousands_and_throughput():
    assert read(EXAMPLES["cargo-bench"]).results == [
        Result("a::parse", "time", "s", 0.0012345675, "lower", spread=2e-6),
        Result("a::parse", "throughput", "MB/s", 81, "higher"),
    ]


def test_cargo_bench_with_targets_printing_and_failures():
    def target(name, *lines):
        running = f"     Running benches/{name}.rs (target/release/deps/{name}-0123456789abcdef)\n"
        return running + libtest(*lines)

    noisy = ("test with space ... ", "Warning: slow", "bench: 5 cycles/iter (+/- 0)")
    content = target("one", BENCH.format(1), "test bad ... FAILED")
    content += target("two", BENCH.format(2), *noisy)
    assert figures(content) == {
        ("parse [target=one]", "time"): (1e-9, "s"),
        ("parse [target=two]", "time"): (2e-9, "s"),
        ("with space", "cycles/iter"): (5, "cycles/iter"),
    }
    assert failures(content) == [("bad", "it failed")]


@pytest.mark.parametrize("end", ["test ne", "test next ... ", "test next ... bench: 1,2"])
def test_cargo_bench_without_a_header_is_refused_if_cut_in_a_line(end):
    assert "cut short" in refusal(f"{BENCH.format(1)}\n{end}")


def test_criterion_has_wrapped_names_and_a_prefix_for_each_figure():
    name = "a name that is too long for it"
    assert figures(EXAMPLES["criterion"]) == {
        (name, "time"): (1e-6, "s"),
        (name, "throughput"): (2**30, "B/s"),
        ("100% full", "time"): (500e-12, "s"),
    }
    assert read(EXAMPLES["criterion"]).results[0].spread == pytest.approx(2e-9, abs=1e-15)


def test_criterion_with_another_measurement():
    content = "sum  time:   [1 cycles 2 cycles 3 cycles]\n  thrpt:  [0.3 cpb 0.2 cpb 0.1 cpb]\n"
    assert [(r.metric, r.value, r.better) for r in read(content).results] == [
        ("cycles", 2, "lower"),
        ("throughput", 0.2, "lower"),
    ]


def test_criterion_tells_a_panic_from_a_cut():
    begun = EXAMPLES["criterion"] + "Benchmarking next: Warming up for 3.0000 s\n"
    assert "cut short" in refusal(begun)
    panicked = failures(begun + "thread 'main' panicked at benches/a.rs:3:5:\n")
    assert panicked == [("next", "it panicked"), ("", "it panicked")]


@pytest.mark.parametrize(
    "end",
    [
        "b   ti",
        "Found 3 outl",
        "  1 (1.00%)",
        "b   time:",
        "b   time:   [",
        "b   time:   [1 ns 2 ns 3 n",
    ],
)
def test_criterion_is_refused_if_cut_in_a_result(end):
    assert "cut short" in refusal(EXAMPLES["criterion"] + end)


def test_one_log_may_hold_several_tools():
    parts = [EXAMPLES["cargo-bench"], EXAMPLES["criterion"], json.dumps(EXAMPLES["jmh"])]
    report = read("".join(parts))
    assert report.format == "cargo-bench+criterion+jmh"
    assert figures("".join(parts)) == figures(parts[0]) | figures(parts[1]) | figures(parts[2])


def test_go_with_printing_that_ends_no_line():
    content = go(
        "BenchmarkA-8 \tloading...     100\t 5 ns/op\t 8 B/op",
        "loading it...BenchmarkB-8 \tstep 1",
        "step 2     100\t 6 ns/op",
    )
    assert figures(content) == {
        ("BenchmarkA-8", "time"): (5e-9, "s"),
        ("BenchmarkA-8", "memory"): (8, "B/op"),
        ("BenchmarkB-8", "time"): (6e-9, "s"),
    }


@pytest.mark.parametrize(
    "start",
    [
        "Benchmarking {0}: Analyzing\n{0}\nWARN pool is idle\n",
        "{0}\nBenchmarking next\nWarning: Unable to complete 100 samples in 5.0s.\n",
    ],
)
def test_criterion_with_other_lines_after_a_long_name(start):
    name = "a name that is too long for it"
    content = start.format(name) + "          time:   [1 ns 2 ns 3 ns]\n"
    assert figures(content) == {(name, "time"): (2e-9, "s")}


@pytest.mark.parametrize(
    "log",
    [
        "Benchmark setup done",
        "BenchmarkHelper ready",
        "BenchmarkHelper",
        "BenchmarkHelper\tready",
        "Benchmark 3 4 items",
        "Benchmark: 100 5 ms",
        "BenchmarkPool 3 4 workers",
        "BenchmarkPool 100 10% done",
        "3 4 workers",
        "    a_test.go:7: BenchmarkQ\t 10\t 5 ns/op",
        "ok connected 5s",
        "panic: recovered",
    ],
)
@pytest.mark.parametrize("name", ["BenchmarkA-8", "BenchmarkA"])
def test_a_log_line_is_no_benchmark_of_go(name, log):
    content = go(log, f"{name}   \t{log}", log, "    5000\t 240 ns/op", log)
    assert figures(content) == {(name, "time"): (240e-9, "s")}
    assert failures(content) == []


@pytest.mark.parametrize(
    "log", ["test data ... loading", "ok so far", "ok", "FAILED to connect", "bench: loading"]
)
def test_a_log_line_is_no_benchmark_of_cargo(log):
    content = libtest(log, f"test parse ... {log}", log, "bench: 5 ns/iter (+/- 1)")
    assert figures(content) == {("parse", "time"): (5e-9, "s")}
    assert failures(content) == []


def test_rust_with_printing_that_ends_no_line():
    assert figures(
        "x=1 test a ... x=1 bench: 5 ns/iter (+/- 1)\ntest b ... bench: 6 ns/iter (+/- 1)\n"
    ) == {
        ("a", "time"): (5e-9, "s"),
        ("b", "time"): (6e-9, "s"),
    }
    content = "Benchmarking a: Analyzing\nx=1 a      time:   [1 ns 2 ns 3 ns]\n"
    assert figures(content) == {("a", "time"): (2e-9, "s")}


def test_a_log_line_is_no_benchmark_of_criterion():
    content = (
        "setup time: [1 ms 2 ms 3 ms]\nlong name\n[INFO pool] idle\n   time:   [1 ns 2 ns 3 ns]\n"
    )
    assert figures(content) == {("long name", "time"): (2e-9, "s")}
