import re

import pytest

from triage.record import Entry
from triage.record._lines import LogError, read_lines
from triage.record._log import ClockReading, build_log

START = ClockReading(monotonic_ns=5 * 10**9, unix_ns=1_700_000_000 * 10**9)
END = ClockReading(*(clock + 10**10 for clock in START))


@pytest.fixture
def replay(tmp_path):
    def replay(content):
        (tmp_path / "log").write_bytes(content)
        return list(build_log(read_lines(tmp_path / "log"), START, END))

    return replay


@pytest.mark.parametrize(("before", "after"), [(b"", b"\n"), (b"\xef\xbb\xbf", b"\r\n\r\n")])
def test_both_clocks_share_one_axis(replay, before, after):
    lines = [
        b'{"event": "late", "monotonic_ns": 8000000000, "value": null}',
        b'{"span": "load", "unix_ns": 1700000001000000000, "duration_ns": 5e8}',
        b'{"statistic": "coarse", "unix_ns": 1699999999999000000, "value": 4}',
        b'{"label": "kind", "value": "stress"}',
    ]
    assert replay(b"".join(before + line + after for line in lines)) == [
        Entry(time=0, kind="statistic", name="coarse", value=4),
        Entry(time=1, kind="span", name="load", value=0.5),
        Entry(time=3, kind="event", name="late"),
    ]


@pytest.mark.parametrize(
    ("line", "words"),
    [
        (b"hello", "not a JSON object: hello"),
        (b'{"event": "cut', "not a JSON object"),
        (b"[1]", "not a JSON object"),
        pytest.param(b"[" * 100_000, "not a JSON object", id="deep"),
        (b'{"event": "\xe9"}', "not UTF-8"),
        (b"{}", "exactly one of the keys event, span"),
        (b'{"event": "a", "span": "a"}', "exactly one of the keys"),
        (b'{"event": " "}', "the name of the event is empty"),
        (b'{"event": 3}', "is not text"),
        (b'{"event": "\\ud800"}', "is not Unicode"),
        (b'{"event": "%s"}' % (b"a" * 201), "longer than 200 characters"),
        (b'{"event": "a"}', "exactly one of monotonic_ns and unix_ns"),
        (b'{"event": "a", "unix_ns": 1, "monotonic_ns": 1}', "exactly one of monotonic_ns"),
        (b'{"event": "a", "unix_ns": 1700000001000}', "Check its clock and its unit"),
        (b'{"event": "a", "monotonic_ns": 1700000001000000000}', "outside the run"),
        (b'{"span": "a", "monotonic_ns": 6e9, "duration_ns": 1e10}', "outside the run"),
        (b'{"span": "a", "monotonic_ns": 6e9, "duration_ns": -1}', "is negative"),
        (b'{"result": "a", "value": NaN}', "'value' of the result 'a' is not finite"),
        (b'{"result": "a", "value": 1e999}', "is not finite"),
        (b'{"result": "a", "value": 1%s}' % (b"0" * 400), "is beyond"),
        (b'{"result": "a", "value": true}', "is not a number"),
        (b'{"result": "a", "value": 1, "units": "s"}', "unknown key 'units'"),
        (b'{"result": "a", "value": 1, "better": []}', "is neither"),
        (b'{"result": "a"}', "lacks 'value'"),
        (b'{"step": "a", "self_seconds": 1, "calls": 1.5}', "not a whole number"),
    ],
)
def test_a_wrong_line_is_named_with_its_fault(replay, line, words):
    with pytest.raises(LogError, match=f"^Line 2 of the log: .*{re.escape(words)}"):
        replay(b'{"label": "a", "value": "b"}\n' + line)
