import gzip
from datetime import UTC, datetime

import pytest

from tests.support.reports import EXAMPLES, ours, read, refusal
from triage.lib.errors import InputError
from triage.toolkit.reports import limits
from triage.toolkit.reports.model import EventLog, LogEntry, Report, Result
from triage.toolkit.reports.readers import write_report

ONE = {"benchmark": "a", "value": 1}
LOG = {"benchmark": "a", "entries": [[0, "x"]]}


@pytest.mark.parametrize(
    ("limit", "content"),
    [
        ("MAX_LINES", "benchmark,value\na,1\n"),
        ("MAX_MEASUREMENTS", "BenchmarkA 1 1 ns/op 1 B/op"),
        ("MAX_MEASUREMENTS", "benchmark,value\na,1\na,2\n"),
        ("MAX_COLUMNS", "benchmark,x,y\na,1,2\n"),
        ("MAX_JSON_FRAGMENTS", '{"a": x}\n{"a": y}\nBenchmarkA 1 1 ns/op'),
        ("MAX_RESULTS", ours(ONE, {**ONE, "metric": "b"})),
        ("MAX_SAMPLES", ours({**ONE, "samples": [1, 2]})),
        ("MAX_LABELS", ours({**ONE, "labels": {"a": "1", "b": "2"}})),
        ("MAX_NAME_LENGTH", ours({**ONE, "benchmark": "ab"})),
        ("MAX_JSON_DOCUMENTS", '{"a": 1}\n{"a": 2}\nBenchmarkA 1 1 ns/op'),
        ("MAX_UNIT_LENGTH", ours({**ONE, "unit": "kB"})),
        ("MAX_TEXT_LENGTH", ours(ONE, logs=[{**LOG, "entries": [[0, "x", "ab"]]}])),
        ("MAX_EVENT_TYPES", ours(ONE, events=[{"name": "x"}, {"name": "y"}])),
        ("MAX_LOGS", ours(ONE, logs=[LOG] * 2)),
        ("MAX_ENTRIES", ours(ONE, logs=[LOG] * 2)),
        ("MAX_STEPS", ours(ONE, self_profiles=EXAMPLES["perf-triage"]["self_profiles"] * 2)),
        ("MAX_PROFILES", ours(ONE, profiles=EXAMPLES["perf-triage"]["profiles"] * 2)),
    ],
)
def test_a_report_may_reach_a_limit_but_not_pass_it(limit, content, monkeypatch):
    monkeypatch.setattr(limits, limit, 2)
    assert read(content).results
    monkeypatch.setattr(limits, limit, 1)
    assert "the limit of 1" in refusal(content)


@pytest.mark.parametrize(
    ("content", "words"),
    [
        ('{"a":' * 33 + "1" + "}" * 33, "deeper than the limit of 32"),
        ('{"a":' * 100_000, "deeper than the limit of 32"),
        ('{"a":[' + "," * limits.MAX_JSON_VALUES, "more JSON values"),
        ('{"a":' + "9" * 5000 + "}", "limit of 100 digits"),
        (ours({**ONE, "value": 1e100}), "limit of 100 digits"),
        (ours({**ONE, "metric": "m" * 201}), "limit of 200 characters"),
        (ours(ONE, logs=[{**LOG, "entries": [[-1, "x"]]}]), "negative"),
        (ours(ONE, events=[{"name": "x"}] * 2), "the event 'x' twice"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_other_bounds(content, words):
    assert words in refusal(content)


def test_the_size_counts_also_unpacked_and_when_written(monkeypatch):
    monkeypatch.setattr(limits, "MAX_FILE_BYTES", 10**6)
    large = b" " * (10**6 + 1)
    assert refusal(large) == "The file is larger than the limit of 1 MB."
    assert refusal(gzip.compress(large)) == "Unpacked, the file is larger than the limit of 1 MB."
    result = Result("a", "time", "s", 1, samples=(0.123456789,) * 100_000)
    with pytest.raises(InputError, match="limit of 1 MB"):
        write_report(Report(perf_triage_report=1, results=[result]))


def test_names_are_one_printable_line_and_times_are_in_utc():
    report = read(ours({**ONE, "benchmark": " a\n b\0"}, measured_at="2026-03-01T10:00:00+01:00"))
    assert report.results[0].benchmark == "a b\ufffd"
    assert report.measured_at.isoformat() == datetime(2026, 3, 1, 9, tzinfo=UTC).isoformat()


def test_a_value_that_is_not_finite_is_never_written():
    logs = [EventLog("a", [LogEntry(0, "heap", float("nan"))])]
    with pytest.raises(InputError, match="the log of 'a' is nan"):
        write_report(Report(perf_triage_report=1, results=[Result("a", "b", "", 1)], logs=logs))
