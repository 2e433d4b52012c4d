"""What holds in every format."""

import gzip
import json
import random
import re

import pytest

from tests.support.reports import EXAMPLES, as_bytes, read, refusal
from tests.support.shared import shared_file
from triage.lib.errors import InputError
from triage.toolkit.reports.readers import read_report, readers, write_report


def each_line(before, after=""):
    return lambda text: "".join(f"{before}{line}{after}\n" for line in text.splitlines())


DISGUISES = {
    "CRLF": each_line("", "\r"),
    "CR": lambda text: text.replace("\n", "\r"),
    "no last newline": str.rstrip,
    "BOM": lambda text: text.encode("utf-8-sig"),
    "UTF-16": lambda text: text.encode("utf-16"),
    "UTF-16 without BOM": lambda text: text.encode("utf-16-be"),
    "Windows code page": lambda text: text.encode("cp1252", "replace"),
    "copied from a page": lambda text: text.replace(" ", "\xa0"),
    "gzip": lambda text: gzip.compress(text.encode()),
    "colours": lambda text: re.sub(r"\w+", "\x1b[1;32m\\g<0>\x1b(B\x1b[0m", text),
    "GitHub": each_line("2026-03-01T09:00:00.1234567Z "),
    "gh": each_line("bench (linux)\tRun it\t2026-03-01T09:00:00.1234567Z "),
    "GitLab": each_line("2026-03-01T09:00:00.123456Z 01O "),
    "Jenkins": each_line("[2026-03-01T09:00:00.123Z] "),
    "Taskcluster": each_line("[task 2026-03-01T09:00:00.123Z] 09:00:00     INFO - "),
    "Docker": each_line("#12 3.456 "),
    "log lines": lambda text: (
        f'$ make bench\n[1/2] Building\n{{"level": "info"}}\n{{"a": oops}}\n{text}'
        "Elapsed time: [2 s]\nJob succeeded\n"
    ),
}


def outcome(content):
    try:
        return read_report(content)
    except InputError:
        return None


def test_each_format_has_an_example():
    assert {reader.FORMAT for reader in readers()} | {"csv"} == set(EXAMPLES)


@pytest.mark.parametrize("name", EXAMPLES)
def test_a_report_is_told_by_content_and_survives_our_format(name):
    report = read(EXAMPLES[name])
    assert report.format == name
    assert read_report(write_report(report)) == report


@pytest.mark.parametrize("disguise", DISGUISES)
def test_a_file_as_it_was_saved_reads_like_the_clean_one(disguise):
    for name, example in EXAMPLES.items():
        saved = DISGUISES[disguise](as_bytes(example).decode())
        assert read(saved).results == read(example).results, name


@pytest.mark.parametrize("name", sorted(EXAMPLES.keys() - {"criterion", "csv"}))
def test_a_cut_file_is_refused_unless_no_result_is_lost(name):
    whole = as_bytes(EXAMPLES[name])
    expected = read_report(whole).results
    for length in range(len(whole)):
        report = outcome(whole[:length])
        assert report is None or report.results == expected, whole[:length]
    assert "cut short" in refusal(whole[: len(whole) * 9 // 20 if name != "go" else 100])


@pytest.mark.parametrize(
    ("content", "words"),
    [
        (b"", "empty"),
        (b"Nothing to see\n", "not a report in a known format"),
        ({"name": "package", "results": []}, "not a report in a known format"),
        (b"\x89PNG\r\n\x1a\n\x00\x00\x00\r", "not a report in a known format"),
        (gzip.compress(b"benchmark,value\na,1\n", mtime=0)[:-9], "gzip file is cut short"),
        (b"\x1f\x8bnot what it seems", "gzip file is damaged"),
        ("benchmark,value".encode("utf-16")[:-1], "cut short"),
        (b'log\n{"results": [\nWarning\n]}', "not valid JSON at line 3"),
        ({"results": [{"command": "ls"}]}, "missing required field `mean`"),
    ],
)
def test_a_refusal_names_the_cause(content, words):
    assert words in refusal(content)


def test_reports_of_two_commits_are_not_merged():
    two = [json.dumps(EXAMPLES[name]) for name in ("gnome-shell", "pytest-benchmark")]
    assert "several commits" in refusal("".join(two))


_ODD = [None, True, -1, 0, 1e308, 10**400, float("nan"), "", "\0", "\ud800", "NaN", [], [[]], {}]
_PIECES = [b"", b"\n", b",", b'"', b"\xff", b"\0", b"9" * 400, b"NaN", b"-", b"[", b" ", b"1e999"]


def with_odd_value(value, rng):
    if not isinstance(value, dict | list) or not value or rng.random() < 0.1:
        return rng.choice(_ODD)
    copy = value.copy()
    key = rng.choice(list(copy)) if isinstance(copy, dict) else rng.randrange(len(copy))
    if rng.random() < 0.1:
        del copy[key]
    elif isinstance(copy, dict) and rng.random() < 0.05:
        copy[rng.choice(["", "\0", "\ud800"])] = copy.pop(key)
    else:
        copy[key] = with_odd_value(copy[key], rng)
    return copy


def mutated(example, rng):
    if not isinstance(example, str) and rng.random() < 0.7:
        return json.dumps(with_odd_value(example, rng)).encode()
    content = as_bytes(example)
    for _ in range(rng.randint(1, 3)):
        start = rng.randrange(len(content) + 1)
        piece = rng.choice([*_PIECES, content[rng.randrange(start + 1) :][:40]])
        content = content[:start] + piece + content[start + rng.randrange(8) :]
    return content


@pytest.mark.parametrize("name", EXAMPLES)
def test_a_mutated_file_is_refused_or_gives_a_report_that_can_be_kept(name):
    rng = random.Random(name)
    reports = [outcome(mutated(EXAMPLES[name], rng)) for _ in range(400)]
    assert None in reports
    assert any(reports)
    for report in filter(None, reports):
        assert read_report(write_report(report)) == report


def test_real_files_give_their_expected_figures():
    seconds = {"us": 1e-6, "µs": 1e-6, "ns/op": 1e-9, "ns/iter": 1e-9}
    for name, expected in json.loads(shared_file("data/reports/expected.json").read_text()).items():
        report = read_report(shared_file(f"data/reports/{name}").read_bytes())
        result = next(r for r in report.results if r.benchmark == expected["name"])
        scale = seconds.get(expected["unit"], 1)
        assert report.format == expected["format"]
        assert len({r.benchmark for r in report.results}) == expected["benchmarks"], name
        if expected["value"] is not None:
            assert result.value / scale == pytest.approx(expected["value"], rel=1e-9), name
        if "all_values" in expected:
            assert [s / scale for s in result.samples] == pytest.approx(expected["all_values"])
        assert len(result.samples) == expected.get("samples", len(result.samples)), name
