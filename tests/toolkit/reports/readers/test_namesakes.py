"""Benchmarks that share a name are never merged, and repeats are."""

import pytest

from tests.support.reports import figures, google, google_row, jmh, libtest, names, perfherder, read
from triage.toolkit.reports.identity import identity_of, match_identities


def target(source, stem, digit, *benchmarks):
    running = f"Running {source} (target/release/deps/{stem}-{digit * 16})\n"
    return running + benches(*benchmarks)


def benches(*benchmarks):
    return libtest(*(f"test {name} ... bench: 5 ns/iter (+/- 1)" for name in benchmarks))


def criterion(*benchmarks):
    return "".join(f"{name}   time:   [1 ns 2 ns 3 ns]\n" for name in benchmarks)


GO = "goos: linux\nBenchmarkA-8 \t 1\t 5 ns/op\nPASS\n"
LIB = target("unittests src/lib.rs", "grid", "1", "a")
BENCH = target("benches/grid.rs", "grid", "2", "a")
ONE, TWO = (
    target("unittests src/lib.rs", crate, digit) + target("benches/all.rs", "all", digit, "a")
    for crate, digit in (("one", "1"), ("two", "2"))
)
PYTEST = {"name": "a", "stats": {"mean": 1}}
HYPERFINE = {"command": "a", "mean": 1}
NUMBERED = ["a", "a [occurrence=2]"]


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        (
            f"{GO}ok  \tx/a\t1s\n{GO}ok  \tx/b\t1s\n",
            ["BenchmarkA-8 [package=x/a]", "BenchmarkA-8 [package=x/b]"],
        ),
        (f"{GO}ok  \tx/a\t1s\n" * 2, ["BenchmarkA-8"]),
        (GO * 2, ["BenchmarkA-8 [package=#1]", "BenchmarkA-8 [package=#2]"]),
        (LIB + BENCH, ["a [source=src/lib.rs]", "a [source=benches/grid.rs]"]),
        (ONE + TWO, ["a [crate=one]", "a [crate=two]"]),
        (BENCH * 2, ["a"]),
        (BENCH + benches("a"), NUMBERED),
        (benches("a", "b") + benches("a"), ["a [target=#1]", "b", "a [target=#2]"]),
        ((benches() + benches("a")) * 2, ["a"]),
        (criterion("a", "b", "a"), ["a [target=#1]", "b", "a [target=#2]"]),
        (criterion("a", "b", "a", "b"), ["a", "b"]),
        ({"benchmarks": [PYTEST, PYTEST]}, NUMBERED),
        ({"results": [HYPERFINE, HYPERFINE]}, NUMBERED),
        (google(google_row("a", 1), google_row("a", 9, family_index=1)), NUMBERED),
        (perfherder(*[{"name": "a", "value": 1}] * 2), NUMBERED),
        (
            "".join(perfherder({"name": "a", "value": 1, "tags": [tag]}) for tag in "xy"),
            ["a [tags=x]", "a [tags=y]"],
        ),
        (
            [
                jmh("avgt", 1, "s/op", jvmArgs=[word, "-Dkey=secret"])
                for word in ("-Xint", "-Xcomp")
            ],
            ["a.B.parse [jvm=-Xint]", "a.B.parse [jvm=-Xcomp]"],
        ),
        ([jmh("avgt", 1, "s/op")] * 2, ["a.B.parse", "a.B.parse [occurrence=2]"]),
    ],
)
def test_names(content, expected):
    assert names(content) == expected


@pytest.mark.parametrize(("base", "head"), [(BENCH, LIB + BENCH), (TWO, ONE + TWO)])
def test_a_benchmark_is_recognised_after_a_namesake_appears_before_it(base, head):
    old, new = ([identity_of(result) for result in read(side).results] for side in (base, head))
    assert match_identities(old, new) == {1: 0}


def test_repeats_are_converted_to_the_unit_of_the_first():
    [result] = read("benchmark,value,unit\na,900,KB\na,1.1,MB\n").results
    assert (result.value, result.unit) == (pytest.approx(1000), "KB")
    content = google(google_row("a", 1000), google_row("a", 3, time_unit="s"))
    assert figures(content)["a", "real_time"] == (2, "s")
