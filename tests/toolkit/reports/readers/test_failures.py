"""A benchmark that failed is a failure in every format, and not one that is merely gone."""

import json

import pytest

from tests.support.reports import (
    EXAMPLES,
    as_bytes,
    failures,
    figures,
    go,
    jmh,
    libtest,
    names,
    ours,
    read,
    refusal,
)
from triage.toolkit.reports.model import Failure

GO_START = "goos: linux\npkg: x/a\nBenchmarkA-8 \t 100\t 5 ns/op\n"
GO_END = "FAIL\tx/a\t0.1s\nFAIL\n"
STACK = "\n\ngoroutine 6 [running]:\nx/a.BenchmarkB(0xc0000d6480?)\nexit status 2\n"
RUNNING = "     Running benches/grid.rs (target/release/deps/grid-0123456789abcdef)\n"
BENCH = "test a ... bench: 5 ns/iter (+/- 1)\n"
FILL = "Benchmarking fill: Analyzing\nfill     time:   [1 ns 2 ns 3 ns]\n"
PANIC = "thread 'main' (77) panicked at benches/grid.rs:27:40:\nno exit\n"
ERROR = "error: bench failed, to rerun pass `--bench grid`\n"
ABORT = f"{ERROR}  process didn't exit successfully: `grid --bench` (signal: 6, SIGABRT: abort)\n"
STOPPED = Failure("", "cargo stopped at a target that failed")


def as_events(text):
    events = (
        {"Action": "output", "Package": "x/a", "Output": f"{line}\n"} for line in text.split("\n")
    )
    return "".join(json.dumps(event) + "\n" for event in events)


@pytest.mark.parametrize("saved", [str, as_events])
@pytest.mark.parametrize(
    ("text", "failed", "reason"),
    [
        (GO_START + "--- FAIL: BenchmarkB\nFAIL\nexit status 1\n", ["BenchmarkB"], "it failed"),
        ("--- FAIL: BenchmarkA\nFAIL\nexit status 1\n", ["BenchmarkA"], "it failed"),
        (
            GO_START + "--- FAIL: BenchmarkB/x\n--- FAIL: BenchmarkB\nFAIL\n",
            ["BenchmarkB/x"],
            "it failed",
        ),
        (GO_START + f"BenchmarkB-8 \tpanic: boom{STACK}", ["BenchmarkB-8", ""], "it panicked"),
        (GO_START + f"panic: boom{STACK}", ["BenchmarkB", ""], "it panicked"),
        (GO_START + f"fatal error: deadlock{STACK}", ["BenchmarkB", ""], "it crashed: deadlock"),
        (GO_START + "*** Test killed: ran too long (11m0s).\n", [""], "it timed out"),
        (GO_START + "BenchmarkB\nexit status 3\n", ["BenchmarkB", ""], "it exited with status 3"),
        (
            GO_START + "BenchmarkB-8 \tsignal: killed\n",
            ["BenchmarkB-8", ""],
            "it was ended by a signal (killed)",
        ),
        (GO_START + "PASS\nexit status 3\n", [""], "it exited with status 3"),
        ("--- FAIL: TestX (0.00s)\nFAIL\n", [""], "its test TestX failed"),
    ],
)
def test_go(text, failed, reason, saved):
    expected = [Failure(name, reason, {"package": "x/a"}) for name in failed]
    assert read(saved(text + GO_END)).failures == expected


def test_go_charges_a_failure_to_its_own_package():
    content = go("BenchmarkA 1 1 ns/op", package="x/b") + "FAIL\tx/c [build failed]\n"
    content += "--- FAIL: BenchmarkZ\n" + GO_START + "FAIL\n" + GO_END
    assert read(content).failures == [
        Failure("", "its build failed", {"package": "x/c"}),
        Failure("BenchmarkZ", "it failed", {"package": "x/a"}),
    ]


def test_go_without_a_failing_summary():
    assert failures(GO_START + "BenchmarkB-8 \tok  \tx/a\t0.1s\n")[0] == (
        "BenchmarkB-8",
        "it ended early",
    )
    assert failures(GO_START + f"panic: boom{STACK}")[1] == ("", "it panicked")
    event = '{"Action":"fail","Package":"x/a"}\n'
    assert failures(as_events(GO_START) + event) == [("", "it ended early")]


@pytest.mark.parametrize(
    ("text", "failed", "reason"),
    [
        (FILL + PANIC + ERROR, [""], "it panicked"),
        (f"Benchmarking b: Warming up for 3 s\n{PANIC}{ERROR}", ["b", ""], "it panicked"),
        (
            f"{FILL}Benchmarking b: Warming up for 3 s\n{ABORT}",
            ["b", ""],
            "it was ended by SIGABRT",
        ),
        (PANIC + ERROR, [""], "it panicked"),
        (f"running 3 tests\n{BENCH}{ABORT}", [""], "it was ended by SIGABRT"),
        (f"running 3 tests\n{BENCH}test b ... {PANIC}{ERROR}", ["b", ""], "it panicked"),
        (f"running 1 test\ntest b ... FAILED\ntest result: FAILED.\n{ERROR}", ["b"], "it failed"),
    ],
)
def test_rust(text, failed, reason):
    labels = {"target": "grid", "source": "benches/grid.rs"}
    expected = [Failure(name, reason, labels) for name in failed]
    assert read(RUNNING + text).failures == [*expected, STOPPED]


def test_rust_around_the_targets():
    compile_error = "error: could not compile `grid` (bench) due to 1 previous error\n"
    assert failures(libtest(BENCH) + compile_error) == [("", "its build failed")]
    went_on = RUNNING + FILL + PANIC + ERROR + "error: 1 target failed:\n"
    assert failures(went_on) == [("", "it panicked")]
    assert failures(f"running 2 tests\n{BENCH}" + libtest()) == [("", "it ended early")]
    assert failures("Benchmarking b: Analyzing\n" + FILL) == [("b", "it gave no result")]
    assert failures(PANIC + FILL) == []


@pytest.mark.parametrize(
    ("codes", "reason"),
    [
        ([1, 1], "it exited with status 1"),
        ([1], "it exited with status 1"),
        ([2, 0, 1], "it exited with status 1 or 2 in some runs"),
        ([None], "it was ended by a signal"),
    ],
)
def test_hyperfine_keeps_the_times_of_a_command_that_failed(codes, reason):
    content = {"results": [{"command": "ls", "mean": 3, "exit_codes": codes}]}
    assert failures(content) == [("ls", reason)]
    assert figures(content) == {("ls", "time"): (3, "s")}


@pytest.mark.parametrize(
    ("name", "log", "failed"),
    [
        ("hyperfine", "Error: Command terminated with non-zero exit code: 1. Use", [""]),
        ("pyperf", "RuntimeError: /bin/python failed with exit code 1", [""]),
        ("pyperf", "ERROR: Benchmark nbody failed: Benchmark died", ["nbody"]),
        ("pytest-benchmark", "FAILED t.py::test_b[a - b] - assert [1]", ["t.py::test_b[a - b]"]),
        ("pytest-benchmark", "ERROR u.py - ImportError", [""]),
        (
            "jmh",
            "# Benchmark: a.B.c\n# Parameters: (n = 1, kind = x)\nIteration   1: <failure>",
            ["a.B.c [kind=x, n=1]"],
        ),
        ("jmh", "# Benchmark: a.B.c\n<forked VM failed with exit code 137>", ["a.B.c"]),
        ("perfherder", "TEST-UNEXPECTED-FAIL | tp5 | timed out", ["tp5", ""]),
    ],
)
def test_a_tool_that_tells_of_a_failure_in_its_log_alone(name, log, failed):
    report = read(f"{log}\n".encode() + as_bytes(EXAMPLES[name]))
    assert [failure.benchmark for failure in report.failures] == failed
    assert (report.format, report.results) == (name, read(EXAMPLES[name]).results)
    assert "not a report" in refusal(log)


def test_jmh_with_fewer_iterations_than_it_set_out_to_run():
    def entry(*forks):
        return [jmh("avgt", 1, "s/op", {"rawData": forks}, forks=2, measurementIterations=2)]

    assert failures(entry([1, 1], [1, 1])) == []
    assert failures(entry([1, 1])) == [
        ("a.B.parse", "some of its forks or iterations did not finish")
    ]


@pytest.mark.parametrize(
    ("content", "reason"),
    [
        ("benchmark,value,unit\na,1,s\nb,FAILED\n", "its row says 'FAILED'"),
        ("benchmark,time (s)\na,1\nb,Timed out\n", "its row says 'Timed out'"),
        ('benchmark,value\na,1.234\nb,"error: 1, 2"\n', "its row says 'error: 1, 2'"),
        ("benchmark,value,status\na,1,OK.\nb,,crashed\n", "its status is 'crashed'"),
        ("benchmark,value,status\na,1,ok\nb,,wedged\nc,0,skipped\n", "its status is 'wedged'"),
        ("test,result,time (ms)\na,pass,1\nb,fail,\n", "its result is 'fail'"),
        ("benchmark,value,success\na,1,true\nb,,false\n", "its success is 'false'"),
        ("benchmark,time (s),exit_code\na,1,0\nb,,2\n", "it exited with status 2"),
        (
            "name,iterations,real_time,cpu_time,time_unit,error_occurred,error_message\n"
            "a,9,1,1,s,,\nb,,,,,true,no disk\nc,,,,,false,no GPU\n",
            "it reported an error: no disk",
        ),
    ],
)
def test_a_table(content, reason):
    assert (names(content), failures(content)) == (["a"], [("b", reason)])


def test_a_table_whose_words_are_no_failures():
    content = "benchmark,case,status,error,time (s)\na,timeout,404,0.1,1\n"
    assert failures(content) == []


def test_one_parameter_of_a_table_fails_alone():
    content = "benchmark,size,value\nsort,1,5\nsort,2,FAILED\n"
    assert (names(content), failures(content)[0][0]) == (["sort [size=1]"], "sort [size=2]")


def test_ours():
    written = [{"benchmark": "a", "labels": {"n": 1}}, {"reason": "the disk is full"}]
    assert read(ours(failures=written)).failures == [
        Failure("a", "it failed", {"n": "1"}),
        Failure("", "the disk is full"),
    ]
    assert "unknown field `name`" in refusal(ours(failures=[{"name": "a"}]))
