import json
import re
import subprocess
import sys
from pathlib import Path
from textwrap import dedent

import pytest

from tests.support.shared import ROOT
from triage.lib.errors import InputError, WorkError
from triage.record import _lines
from triage.toolkit.reports.model import AttachedProfile, Better, EventType, ProfileStep
from triage.toolkit.reports.recording import collector, runner
from triage.toolkit.reports.recording.iteration import RecordedCommand, Script
from triage.toolkit.reports.recording.runner import RecordingPlan, record_report

# Gives `run` its number, from 1.
COUNTING = "echo >>runs; run=$(wc -l <runs); "


@pytest.fixture(autouse=True)
def _in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def recorded(subject, warn=pytest.fail, **plan):
    usual = {"name": "bench", "warmups": 0, "iterations": 1, "counts_instructions": False}
    return record_report(subject, RecordingPlan(**usual | plan), warn)


def script(code, *arguments, python=None):
    Path("bench.py").write_text(f"from triage import record\n{dedent(code)}")
    return Script(Path("bench.py"), arguments, python)


def writing(*lines):
    """A program that writes these lines, with the run's number for RUN and the time for NOW."""
    text = "\n".join(map(json.dumps, lines))
    text = text.replace('"RUN"', "$run").replace("RUN", "$run").replace('"NOW"', "$(date +%s%N)")
    return RecordedCommand(("sh", "-c", f'{COUNTING}cat >>"$TRIAGE_RECORD_LOG" <<END\n{text}\nEND'))


def by_metric(report):
    return {result.metric: result for result in report.results}


def test_warm_ups_are_dropped_and_the_value_is_the_median():
    report = recorded(
        writing(
            {"result": "latency", "value": "RUN", "unit": "ms"},
            {"result": "score", "value": 7},
            {"label": "kind", "value": "stress"},
            {"label": "profile", "value": "debug"},
            {"step": "parse", "self_seconds": "RUN", "calls": 2},
            {"step": "parse", "self_seconds": 1, "calls": "RUN"},
            {"step": "link", "self_seconds": 9},
        ),
        warmups=2,
        iterations=3,
        labels={"profile": "opt"},
    )
    latency, score = by_metric(report)["latency"], by_metric(report)["score"]
    assert (latency.samples, latency.value, latency.unit) == ((0.003, 0.004, 0.005), 0.004, "s")
    assert (latency.better, score.better) == (Better.LOWER, None)
    assert all(r.labels == {"kind": "stress", "profile": "opt"} for r in report.results)
    assert report.self_profiles[0].steps == [ProfileStep("link", 9), ProfileStep("parse", 5, 6)]
    assert len(report.logs) == 3


def test_a_script_runs_afresh_and_its_metrics_replay_the_log_of_all_its_processes():
    warnings = []
    code = """
        import multiprocessing, os, sys, threading, time

        def work():
            for number in range(200):
                record.event("item", number)

        @record.metric(name="items", unit="items", better="higher")
        def total(log):
            return sum(log.values("item"))

        @record.metric()
        def process(log):
            return os.getpid()

        @record.metric()
        def first_time_only(log):
            return None if os.path.exists("seen") else open("seen", "w").write(sys.argv[1])

        if __name__ == "__main__":
            for _ in range(2):
                with record.span("load"):
                    record.statistic("heap", 5, unit="B")
            multiprocessing.get_context("fork").Process(target=work).start()
            threading.Timer(0.05, work).start()
            sys.exit(0)
    """
    report = recorded(script(code, "four"), warnings.append, iterations=2)
    results = by_metric(report)
    assert results.keys() == {"load", "items", "process", "first_time_only"}
    assert (results["items"].samples, results["items"].better) == ((39_800,) * 2, Better.HIGHER)
    assert len(set(results["process"].samples)) == 2
    assert results["first_time_only"].samples == (4,)
    assert warnings == ["first_time_only has a value in 1 of 2 iterations."]
    entries = report.logs[0].entries
    assert [e.microseconds for e in entries] == sorted(e.microseconds for e in entries)
    own = [e for e in entries if e.event not in ("item", "resident_memory")]
    assert [e.event for e in own] == ["load:begin", "heap", "load:end"] * 2
    assert own[2].value + own[5].value == pytest.approx(results["load"].samples[0])
    assert EventType("heap", is_statistic=True, unit="B") in report.events
    assert {e.event for log in report.logs for e in log.entries} == {e.name for e in report.events}


def test_another_interpreter_gets_the_package_and_none_of_our_libraries(monkeypatch):
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", "bare"], check=True)
    monkeypatch.delenv("PYTHONPATH", raising=False)
    Path("neighbour.py").write_text("ANSWER = 42")
    code = """
        import importlib.util, neighbour
        assert not importlib.util.find_spec("click")
        record.result("answer", neighbour.ANSWER)
    """
    assert recorded(script(code, python="bare/bin/python")).results[0].value == 42


@pytest.mark.parametrize(
    ("code", "words"),
    [
        ("record.result('a', 1); 1 / 0", "It ended with status 1."),
        ("import os; record.result('a', 1); os._exit(0)", "metrics were not computed"),
        ("record.metric(name='m')(lambda log: log.times('x')[0])", "'m' raised IndexError"),
        ("record.metric(name='m')(lambda log: float('inf'))", "'m' returned inf: .* not finite"),
        ("record.metric(name='m')(lambda log: [1])", r"'m' returned \[1\]: .* not a number"),
        (
            "import threading; threading.Thread(target=lambda: 1 / 0).start()",
            "A thread raised Zero",
        ),
    ],
)
def test_a_failing_script_or_metric(code, words):
    with pytest.raises(WorkError, match=f"^Iteration 1 of 1 failed. .*{words}"):
        recorded(script(code))


def test_the_script_stays_main_and_knows_its_file():
    code = """
        import os, pickle
        class Row:
            size = 3
        os.chdir("/")
        record.result("found", int(os.path.exists(__file__)))
        @record.metric()
        def size(log):
            return pickle.loads(pickle.dumps(Row())).size
    """
    results = recorded(script(code)).results
    assert {result.metric: result.value for result in results} == {"found": 1, "size": 3}


def test_a_traceback_begins_in_the_script(capfd):
    with pytest.raises(WorkError):
        recorded(script("1 / 0"))
    assert re.findall(r'File "(.*)"', capfd.readouterr().err) == [str(Path.cwd() / "bench.py")]


@pytest.mark.parametrize(
    ("unit", "expected"),
    [("min", (120, "s", "lower")), ("fps", (2, "fps", "higher")), ("MB", (2, "MB", "lower"))],
)
def test_a_unit_means_what_it_does_in_a_file(unit, expected):
    result = by_metric(recorded(writing({"result": "a", "value": 2, "unit": unit})))["a"]
    assert (result.value, result.unit, result.better) == expected


def test_a_script_that_records_no_result_is_refused():
    with pytest.raises(InputError, match="recorded no span, result or metric"):
        recorded(script("record.event('a')"))


@pytest.mark.parametrize(
    ("lines", "words"),
    [
        ([{"result": "a", "value": 1, "unit": "uRUN"}], "2 of 2 .* unit or the direction of 'a'"),
        ([{"result": "a", "value": 1}] * 2, "'a' is given twice"),
        (
            [{"result": "a", "value": 1}, {"span": "a", "unix_ns": "NOW", "duration_ns": 1}],
            "'a' has the name of a span",
        ),
        ([{"result": "instructions", "value": 1}], "'instructions' is reserved"),
        ([{"event": "resident_memory", "unix_ns": "NOW"}], "'resident_memory' is reserved"),
        (
            [{"event": "a", "unix_ns": "NOW"}, {"statistic": "a", "unix_ns": "NOW", "value": 1}],
            "two kinds",
        ),
        ([{"label": "a", "value": "vRUN"}], "'a' was 'v1', and is 'v2'"),
        ([{"label": f"a{n}", "value": "v"} for n in range(51)], "more labels than the limit of 50"),
        ([{"profile": "cpu", "path": "absent"}], "'cpu', at absent: There is no such file"),
        ([{"profile": "cpu", "path": "runs"}], "'cpu', at runs: The file is"),
    ],
)
def test_a_log_that_cannot_make_a_report(lines, words):
    with pytest.raises(InputError, match=words):
        recorded(writing(*lines), iterations=2)


def test_too_many_results_are_refused_at_the_warm_up():
    many = script("for n in range(20_001): record.result(f'a{n}', 1)")
    with pytest.raises(InputError, match=r"Warm-up 1 .* more results than the limit of 20,000"):
        recorded(many, warmups=1)


def test_the_last_iterations_profile_is_attached(monkeypatch):
    Path("cpu1").write_text("main;first 1\n")
    Path("cpu2").write_text("main;second 1\n")
    command = writing({"profile": "cpu", "path": "cpuRUN"})
    profiles = recorded(command, iterations=2).profiles
    assert profiles == [AttachedProfile("bench", "cpu", b"main;second 1\n")]
    Path("runs").unlink()
    monkeypatch.setattr(collector, "MAX_PROFILE_BYTES", 5)
    with pytest.raises(InputError, match="larger than the limit"):
        recorded(command)


def test_a_log_that_grows_too_large_stops_the_run():
    flood = 'head -c 20000001 /dev/zero >>"$TRIAGE_RECORD_LOG"; sleep 100'
    with pytest.raises(InputError, match="larger than the limit of 20 MB"):
        recorded(RecordedCommand(("sh", "-c", flood)), timeout=60)


def test_the_manual_has_the_limits_of_the_code():
    manual = (ROOT / "docs/recording.md").read_text()
    table = "".join(re.findall(r"^\|.*", manual.partition("\n## Limits")[2], re.MULTILINE))
    assert [int(figure.replace(",", "")) for figure in re.findall(r"\d[\d,]*", table)] == [
        runner.MAX_ITERATIONS,
        runner.MAX_TIMEOUT_SECONDS,
        _lines.MAX_LOG_BYTES / 10**6,
        _lines.MAX_NAME_LENGTH,
        _lines.MAX_UNIT_LENGTH,
        _lines.MAX_TEXT_LENGTH,
        10,
        len(str(int(_lines.MAX_MAGNITUDE))) - 1,
        collector.MAX_PROFILE_BYTES / 10**6,
    ]
