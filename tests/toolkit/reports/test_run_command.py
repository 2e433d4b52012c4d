import os
import shutil
import signal
import stat
import subprocess
from pathlib import Path

import msgspec
import pytest
from click.testing import CliRunner

from tests.support.process import COMMAND, started
from tests.support.shared import ROOT
from tests.support.waiting import eventually
from tests.toolkit.reports.recording.test_process import is_gone
from triage.cli import main
from triage.toolkit.reports.model import Report

EXAMPLES = ROOT / "examples"
ONCE = ("--warmup", "0", "--iterations", "1", "--no-count")


@pytest.fixture(autouse=True)
def _in_a_folder_without_settings(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def run(*arguments):
    return CliRunner().invoke(main, ["report", "run", *map(str, arguments)], catch_exceptions=False)


def decoded(content):
    report = msgspec.json.decode(content, type=Report)
    return report, {result.metric: result for result in report.results}


def test_the_python_example():
    outcome = run(EXAMPLES / "word_index.py", "--iterations", 2, "--output", "report.json")
    assert outcome.exit_code == 0
    report, results = decoded(Path("report.json").read_bytes())
    assert list(results) == [
        "index",
        "search",
        "time_to_first_answer",
        "typical_search",
        "indexing_rate",
    ]
    assert {result.benchmark for result in report.results} == {"word_index"}
    assert results["indexing_rate"].samples == pytest.approx(
        [2000 / seconds for seconds in results["index"].samples]
    )
    assert [sum(e.event == "answered" for e in log.entries) for log in report.logs] == [50, 50]
    assert "documents/s" in outcome.stdout
    assert "Saved as report.json." in outcome.stdout


def test_the_shell_example():
    outcome = run(*ONCE, "--json", "--label", "profile=a=b", "--", EXAMPLES / "compress.sh")
    report, results = decoded(outcome.stdout)
    assert list(results) == ["wall_time", "cpu_time", "peak_memory", "compress", "compressed_size"]
    assert results["compress"].benchmark == "compress.sh"
    assert results["compress"].labels == {"kind": "stress", "profile": "a=b"}
    assert 0 < results["compress"].value < results["wall_time"].value
    assert 10_000 < results["compressed_size"].value < 100_000
    events = [e.event for e in report.logs[0].entries if e.event != "resident_memory"]
    assert events == ["written", "compress:begin", "compress:end"]


@pytest.mark.skipif(not shutil.which("valgrind"), reason="It needs valgrind.")
def test_a_plain_command_is_counted_and_its_output_stays_out_of_the_json():
    options = ["--iterations", "2", "--json", "-o", "report.json"]
    done = subprocess.run(
        [COMMAND, "report", "run", *options, "--", "/bin/echo", "hello", "--json"],
        capture_output=True,
        check=True,
    )
    assert done.stdout == Path("report.json").read_bytes()
    assert b"hello --json\n" in done.stderr
    _, results = decoded(done.stdout)
    (counted,) = results.keys() & {"instructions", "cachegrind_instructions"}
    assert results[counted].value > 10_000
    assert results["wall_time"].benchmark == "echo hello --json"
    assert len(results["wall_time"].samples) == 2


def test_words_after_a_script_are_its_arguments():
    Path("a.py").write_text(
        "import sys\nfrom triage import record\nrecord.result(sys.argv[1], len(sys.argv))"
    )
    _, results = decoded(run("a.py", *ONCE, "--json", "--", "--size", "--").stdout)
    assert (results["--size"].value, results["--size"].benchmark) == (3, "a --size --")


@pytest.mark.parametrize(
    ("code", "status", "words"),
    [
        ("echo >>runs; [ $(wc -l <runs) -lt 3 ]", 1, "Iteration 2 of 5 failed. It ended with"),
        ("echo oops >>$TRIAGE_RECORD_LOG", 2, "Warm-up 1 of 1 failed. Line 1 of the log"),
        ("rm $TRIAGE_RECORD_LOG", 2, "The log was deleted."),
    ],
)
def test_a_failure_leaves_the_earlier_report_alone(code, status, words):
    Path("report.json").write_text("earlier")
    outcome = run("--json", "-o", "report.json", "--", "sh", "-c", code)
    assert (outcome.exit_code, outcome.stdout) == (status, "")
    assert words in outcome.stderr
    assert Path("report.json").read_text() == "earlier"
    assert {path.name for path in Path().iterdir()} <= {"report.json", "runs"}


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ("", "Give one Python script, or a command after --."),
        ("--", "Give one Python script"),
        ("make test", "Give one Python script"),
        ("absent.py", "There is no script absent.py."),
        ("plain.sh", "is not a Python script. A command comes after --"),
        ("-o plain.sh plain.sh", "names the script itself"),
        ("-- ./plain.sh", "./plain.sh is not executable."),
        ("-- no-such-program", "'no-such-program' not found."),
        ("--python python3 -- touch ran", "--python goes with a script"),
        ("-o absent/report.json -- touch ran", "There is no folder"),
        ("-o plain.sh/report.json -- touch ran", "cannot be saved as plain.sh/report.json"),
        pytest.param("a" * 300, "cannot be read: File name too long", id="long"),
        ("--label kind -- touch ran", "'kind' is not NAME=VALUE."),
        ("--label kind= -- touch ran", "'value' of the label 'kind' is empty"),
        ("--name= -- touch ran", "The name must be one line"),
        ("--timeout nan -- touch ran", "The timeout must be above 0"),
        ("--iterations 0 -- touch ran", "--iterations"),
    ],
)
def test_a_bad_call_runs_nothing(arguments, words):
    Path("plain.sh").write_text("#!/bin/sh\ntouch ran\n")
    outcome = run(*arguments.split())
    assert outcome.exit_code == 2
    assert words in outcome.stderr
    assert not Path("ran").exists()


def test_a_pipe_is_written_to_and_not_replaced():
    os.mkfifo("pipe")
    with os.fdopen(os.open("pipe", os.O_RDONLY | os.O_NONBLOCK), "rb") as pipe:
        assert run(*ONCE, "-o", "pipe", "--", "true").exit_code == 0
        assert "wall_time" in decoded(pipe.read())[1]
    assert stat.S_ISFIFO(Path("pipe").stat().st_mode)


def test_ending_us_ends_the_program():
    command = ("sh", "-c", "sleep 100 & sleep 0.05; echo $! is running; wait")
    arguments = ("report", "run", "-o", "report.json", "--", *command)
    with started(*arguments, until="is running") as (process, output):
        process.send_signal(signal.SIGTERM)
        assert process.wait() == 1
    assert eventually(lambda: is_gone(int(output.split()[0])), 30)
    assert not Path("report.json").exists()
