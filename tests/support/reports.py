"""A small report in each format, as its tool writes it."""

import json

import pytest

from triage.lib.errors import InputError
from triage.toolkit.reports.readers import read_report


def as_bytes(content):
    if isinstance(content, dict | list):
        content = json.dumps(content, indent=2, ensure_ascii=False) + "\n"
    return content.encode() if isinstance(content, str) else content


def read(content):
    return read_report(as_bytes(content))


def figures(content):
    return {(r.benchmark, r.metric): (r.value, r.unit) for r in read(content).results}


def failures(content):
    return [(failure.benchmark, failure.reason) for failure in read(content).failures]


def names(content):
    return list(dict.fromkeys(result.benchmark for result in read(content).results))


def refusal(content):
    with pytest.raises(InputError) as caught:
        read(content)
    return str(caught.value)


def ours(*results, **parts):
    return {"perf_triage_report": 1, "results": list(results), **parts}


def google(*rows):
    return {"context": {"date": "2026-03-01T10:00:00+01:00"}, "benchmarks": list(rows)}


def google_row(name, time, aggregate=None, **more):
    kind = {"run_type": "aggregate", "aggregate_name": aggregate} if aggregate else {}
    return {
        "name": f"{name}_{aggregate}" if aggregate else name,
        "run_name": name,
        "run_type": "iteration",
        "family_index": 0,
        "threads": 1,
        "iterations": 900,
        **kind,
        "real_time": time,
        "cpu_time": time / 2,
        "time_unit": "ms",
        **more,
    }


def jmh(mode, score, unit, metric=None, **more):
    primary = {"score": score, "scoreError": "NaN", "scoreUnit": unit, **(metric or {})}
    return {"benchmark": "a.B.parse", "mode": mode, "threads": 1, "primaryMetric": primary, **more}


def perfherder(*suites):
    return f"PERFHERDER_DATA: {json.dumps({'framework': {'name': 'talos'}, 'suites': suites})}\n"


def go(*lines, package="example.org/a"):
    return "\n".join(["goos: linux", f"pkg: {package}", *lines, "PASS", f"ok  \t{package}\t1.2s\n"])


def libtest(*lines):
    end = "test result: ok. 0 passed; 0 failed; 0 ignored; 1 measured; 0 filtered out\n"
    return "\n".join(["", f"running {len(lines)} tests", *lines, "", end])


EXAMPLES = {
    "perf-triage": ours(
        {"benchmark": "größe", "metric": "time", "unit": "ms", "samples": [3, 1, 8]},
        measured_at="2026-03-01T09:00:00Z",
        events=[{"name": "heap", "is_statistic": True, "unit": "B"}],
        logs=[{"benchmark": "größe", "entries": [[0, "start"], [5, "heap", 7], [6, "say", "hi"]]}],
        self_profiles=[{"benchmark": "größe", "steps": [{"name": "lex", "self_seconds": 0.5}]}],
        profiles=[{"benchmark": "größe", "name": "a.folded", "content": "bWFpbiAx"}],
    ),
    "gnome-shell": {
        "date": "2026-03-01T09:00:00.5Z",
        "revision": "abc1234",
        "events": [{"name": "malloc.usedSize", "description": "In use", "statistic": True}],
        "monitors": ["*800x600+0+0"],
        "metrics": {
            "latency": {"description": "", "units": "us", "values": [1000, 9000, 2000]},
            "fps": {"description": "", "units": "frames / s", "values": [30, 60]},
        },
        "logs": [[[7000, "paint"], [7250, "malloc.usedSize", 64]], [[9000, "paint"]]],
    },
    "pytest-benchmark": {
        "machine_info": {},
        "commit_info": {"id": "0123abc"},
        "datetime": "2026-03-01T09:00:00",
        "benchmarks": [
            {
                "name": "test_a[5]",
                "fullname": "t.py::test_a[5]",
                "group": None,
                "params": {"n": 5, "f": [1]},
                "extra_info": {"kind": "stress", "rss": 7},
                "stats": {"mean": 3.0, "median": 2.0, "stddev": 2.6, "data": [1.0, 2.0, 6.0]},
                "cprofile": [{"function_name": "t.py:1(f)", "tottime": 0.25, "ncalls": 4}],
            }
        ],
    },
    "pyperf": {
        "benchmarks": [
            {"runs": [{"warmups": [[1, 99.0]]}, {"values": [1.0, 2.0]}, {"values": [6.0]}]}
        ],
        "metadata": {"name": "only", "unit": "second", "tags": ["apps"]},
        "version": "1.0",
    },
    "google-benchmark": google(
        *(google_row("BM_a/8", time, bytes_per_second=time * 10) for time in (1, 2, 6)),
        google_row("BM_a/8", 3, "mean", bytes_per_second=30),
        google_row("BM_a/8", 0.9, "cv", bytes_per_second=0.9),
    ),
    "hyperfine": {
        "results": [
            {"command": "ls", "mean": 3, "stddev": None, "user": 1, "system": 0.5, "times": [3]}
        ]
    },
    "go": go(
        "BenchmarkA/n=1-8 \t 1000\t 300 ns/op\t 12.5 MB/s\t 16 B/op\t 1 allocs/op",
        "BenchmarkA/n=1-8 \t 1000\t 100 ns/op\t 37.5 MB/s\t 16 B/op\t 1 allocs/op",
    ),
    "cargo-bench": libtest(
        "test a::skipped ... ignored",
        "test a::parse   ... bench:   1,234,567.50 ns/iter (+/- 2,000.00) = 81 MB/s",
    ),
    "criterion": (
        "Benchmarking a name that is too long for it\n"
        "Benchmarking a name that is too long for it: Warming up for 3.0000 s\n"
        "Benchmarking a name that is too long for it: Analyzing\n"
        "a name that is too long for it\n"
        "                        time:   [999.00 ns 1.0000 µs 1.0030 µs]\n"
        "                        thrpt:  [1020.0 MiB/s 1.0000 GiB/s 1.0100 GiB/s]\n"
        "                 change:\n"
        "                        time:   [\u22125.0417% \u22122.6895% +0.7362%] (p = 0.10 > 0.05)\n"
        "                        thrpt:  [+0.7417% +2.7638% +5.3094%]\n"
        "100% full               time:   [250.00 ps 500.00 ps 750.00 ps]\n"
    ),
    "jmh": [jmh("thrpt", 2, "ops/ms", {"rawData": [[1, 2], [3]]}, params={"size": "10"})],
    "perfherder": perfherder(
        {
            "name": "speed",
            "value": 80,
            "unit": "score",
            "lowerIsBetter": False,
            "subtests": [{"name": "todo", "value": 20, "unit": "ms", "replicates": [10, 30]}],
        }
    ),
    "csv": "benchmark,metric,value,unit\nstart,time,1500.5,ms\nstart,memory,2048,B\n",
}
