import json
import subprocess
import sys

import pytest
from click.testing import CliRunner

from tests.support.reports import EXAMPLES, as_bytes, libtest, read
from triage.cli import main


@pytest.fixture
def run(tmp_path, monkeypatch):
    """In a folder without settings."""
    monkeypatch.chdir(tmp_path)

    def run(content, *options):
        (tmp_path / "out").write_bytes(as_bytes(content))
        return CliRunner().invoke(main, ["report", "read", "out", *options], catch_exceptions=False)

    return run


def test_json_has_times_in_seconds_and_notes_go_to_standard_error(run):
    done = run(libtest("test a ... bench: 1,500 ns/iter (+/- 0)", "test b ... FAILED"), "--json")
    result = {"benchmark": "a", "metric": "time", "unit": "s", "value": 1.5e-6}
    assert json.loads(done.stdout) == {
        "format": "cargo-bench",
        "results": [{**result, "better": "lower", "spread": 0}],
        "failures": [{"benchmark": "b", "reason": "it failed"}],
        "notes": [],
    }
    assert done.stderr == "Warning: b failed.\n"


def test_failures_alone_are_listed_and_exit_2(run):
    done = run("FAIL\tx/a [build failed]\n", "--json")
    assert done.exit_code == 2
    assert json.loads(done.stdout)["failures"][0]["labels"] == {"package": "x/a"}
    assert "The run of x/a failed, so benchmarks may be missing: its build failed." in done.stderr


def test_the_table_has_each_time_in_the_unit_that_suits_it(run):
    lines = [" ".join(line.split()) for line in run(EXAMPLES["go"]).stdout.splitlines()]
    assert lines[0] == "go: 4 results of 1 benchmark."
    assert "200 ns lower 2 time BenchmarkA/n=1-8" in lines
    assert "25 MB/s higher 2 throughput BenchmarkA/n=1-8" in lines


def test_convert_keeps_the_logs(run):
    converted = run(EXAMPLES["gnome-shell"], "--convert").stdout
    assert read(converted) == read(EXAMPLES["gnome-shell"])
    assert run(EXAMPLES["go"], "--convert", "--json").exit_code == 2


def test_a_bad_file_exits_2_with_the_cause(run):
    done = run(as_bytes(EXAMPLES["jmh"])[:-20], "--json")
    assert (done.exit_code, done.stdout) == (2, "")
    assert done.stderr == "The file is cut short: its JSON does not end.\n"


def test_it_reads_a_pipe_and_loads_nothing_heavy():
    script = (
        "import sys; from triage.cli import main\n"
        "main(['report', 'read', '-'], standalone_mode=False)\n"
        "print({'flask', 'sqlalchemy', 'numpy', 'pydantic', 'openpyxl'} & set(sys.modules))"
    )
    done = subprocess.run(
        [sys.executable, "-c", script], input=EXAMPLES["csv"], capture_output=True, text=True
    )
    assert done.stdout.startswith("csv: 2 results of 1 benchmark.")
    assert done.stdout.endswith("set()\n")
