import json
import subprocess
import sys

import pytest
from click.testing import CliRunner

from tests.support import profiles as made
from triage.cli import main


@pytest.fixture
def run(tmp_path, monkeypatch):
    """In a folder without settings."""
    monkeypatch.chdir(tmp_path)

    def run(content, *options, name="profile.txt"):
        (tmp_path / name).write_bytes(made.as_bytes(content))
        return CliRunner().invoke(main, ["profile", name, *options], catch_exceptions=False)

    return run


def test_json_counts_rows_and_weights_with_the_waits(run):
    answer = json.loads(run(made.folded(["main;poll"] * 3 + ["main;run"]), "--json").stdout)
    (thread,) = answer["threads"]
    assert (answer["format"], thread["name"], thread["samples"]) == ("folded", None, 2)
    assert json.dumps(thread["top_self"][0]) == '{"function": "poll", "samples": 3}'


def test_the_summary_in_a_terminal_keeps_names_as_text(run):
    stacks = ["main;\x1b]0;x\x07evil"] * 90 + ["idle[Idle]"] * 20 + ["main;sweep[GC / CC]"] * 10
    output = run(made.processed([s.replace("0;x", "0x") for s in stacks])).stdout
    for words in (
        "firefox-processed, version 70, 1 thread.",
        "GeckoMain worked for 100 ms of 120 ms.",
        "* Garbage collection took 10 ms (10% of the work).",
        "One task held the main thread for 90 ms.",
        "evil",
    ):
        assert words in output
    assert "\x1b" not in output


def test_the_difference_and_the_draft(run):
    assert "Next: " in run(made.folded(), "--draft", name="before").stdout
    output = run(made.folded(made.STACKS + ["main;draw"] * 10), "--base", "before").stdout
    assert "from 10 samples to 20 samples, 100% more" in output
    assert run("Hello.", "--base", "before").stderr.startswith("profile.txt: The file is not")


def test_namesakes_are_shown_with_their_places(run):
    stacks = ["update@chart.js#5"] * 9 + ["update@table.js#18"] * 60
    assert "update (table.js:18)" in run(made.cpuprofile(stacks), name="before").stdout
    slower = made.cpuprofile(stacks + stacks[:1] * 30)
    (row,) = json.loads(run(slower, "--base", "before", "--json").stdout)["difference"]["functions"]
    assert (row["name"], row["place"], row["before"], row["after"]) == (
        "update",
        "chart.js:5",
        9,
        39,
    )


def test_two_events_are_compared_only_once_they_are_the_same(run):
    types = "alloc_space/bytes", "inuse_space/bytes"
    run(made.pprof({"a": [5, 1]}, types, "alloc_space"), name="before")
    after = made.pprof({"a": [7, 2]}, types)
    result = run(after, "--base", "before")
    assert (result.exit_code, result.stdout) == (2, "")
    assert "alloc_space (bytes) before, and inuse_space (bytes) after" in result.stderr
    assert "from 5 bytes to 7" in run(after, "--base", "before", "--event", "alloc_space").stdout


@pytest.mark.parametrize(
    ("content", "options", "words"),
    [
        (made.as_bytes(made.gecko())[:-9], [], "The file is cut short."),
        (
            b'{"traceEvents":[' + b'{"ph":"X"},' * 2_000_000 + b"{}]}",
            ["--megabytes", "200"],
            "limit of 200 MB",
        ),
        (
            b"a;b;c;d;e;f;g;h 1\n" * 2_000_000,
            ["--seconds", "1"],
            "longer than the limit of 1 second",
        ),
    ],
    ids=["cut", "memory", "time"],
)
def test_a_bad_file_gives_one_sentence_and_status_2(run, content, options, words):
    result = run(content, "--json", *options)
    assert (result.exit_code, result.stdout, result.stderr.count("\n")) == (2, "", 1)
    assert words in result.stderr


def test_it_reads_a_pipe_and_loads_no_framework():
    program = (
        "import sys; from triage.cli import main; main(['profile', '-'], standalone_mode=False);"
        "print({'flask', 'sqlalchemy', 'numpy'} & set(sys.modules))"
    )
    command = [sys.executable, "-c", program]
    output = subprocess.check_output(command, input=made.folded(), text=True, timeout=60)
    assert "worked for 10 samples" in output
    assert output.endswith("set()\n")
