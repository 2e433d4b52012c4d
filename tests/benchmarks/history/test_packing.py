from base64 import b64decode

import pytest
from hypothesis import given
from hypothesis import strategies as st

from triage.benchmarks.uploads.packing import pack_logs, pack_outline, unpack_logs, unpack_outline
from triage.lib.errors import WorkError
from triage.toolkit.reports.model import EventLog, LogEntry, Report, Result

VALUES = st.none() | st.text() | st.floats(-1e99, 1e99) | st.integers(-(2**54), 2**54).map(float)
ENTRIES = st.builds(LogEntry, st.integers(0, 2**63 - 1), st.sampled_from("abc"), VALUES)


@given(st.lists(st.builds(EventLog, st.text(), st.lists(ENTRIES))))
def test_any_logs_come_back_as_they_were(logs):
    assert unpack_logs(pack_logs(logs)) == logs


def test_the_first_layout_stays_readable():
    stored = b64decode(
        "Af03elhaAAABaSLeNgIAIQEQAAAAqHCOhgEAMZaSoWGhYZIDAZKkaGVhcKNzYXmUAAEAAJKTBQP1kQSS"
        "k80CvMtAhFQAAAAAAPaRomhpAAAAPL0HcQABRjIoDHJOkEKZDQEAAAAAAVla"
    )
    entries = [LogEntry(5, "heap", 700), LogEntry(9, "say", "hi"), LogEntry(12, "heap", 650.5)]
    assert unpack_logs(stored) == [
        EventLog("a", entries),
        EventLog("a", [LogEntry(1, "heap", 690)]),
    ]
    with pytest.raises(WorkError, match="a newer version"):
        unpack_logs(b"\x02" + stored[1:])


SAMPLES = st.lists(st.floats(-1e99, 1e99)) | st.lists(
    st.integers(-(10**17), 10**17).map(lambda n: n / 10**9)
)


@given(st.lists(SAMPLES))
def test_any_samples_come_back_as_they_were(lists):
    results = [Result("a", "time", "s", 1, samples=tuple(samples)) for samples in lists]
    report = Report(perf_triage_report=1, results=results)
    assert unpack_outline(pack_outline(report)) == report


def test_the_first_layout_of_results_stays_readable():
    stored = b64decode(
        "Af03elhaAAABaSLeNgIAIQEQAAAAqHCOhuAAkwBuAwBJoZhXWMtT49Rtwp2nhOGZEFCknqh6F+7NAxad+I8OvHH0"
        "1Q31YR8LvOqfrOCGtjG1d6od6DJ/ggGV9QF3f2hdp+mRdnIOEpr90B9dFwPMJp1de7WjMtcXIlXts4l2Np6oeRV7"
        "j1mYu+GD1lHGAAAAAKzRmZEAAYYBlAEAAGwWPAU+MA2LAgAAAAABWVo="
    )
    assert unpack_outline(stored).results == [
        Result("a", "time", "s", 0.5, samples=(0.25, 0.5)),
        Result("b", "n", "", 1, samples=(1 / 3,)),
    ]
