import os
import pty
import shlex
import shutil
import subprocess
from pathlib import Path

import pytest

from tests.support.process import COMMAND
from tests.support.slowed import BASE, HEAD, compile_builds
from triage.pulls.guides import KEYS
from triage.pulls.next_steps import next_steps
from triage.trackers.forges.settings import RepositorySettings

KINDS = ("instructions", "time", "memory", "code-size")
HOSTILE = """a b'; touch owned; "$(touch owned)" `touch owned` {commit} {program} \\"""


def steps(guide, benchmark="parse", **settings):
    repository = RepositorySettings(name="acme/app", project="app", systems=("linux",), **settings)
    return next_steps(repository, BASE, HEAD, benchmark, guide)


@pytest.fixture
def paste(tmp_path, tmp_path_factory):
    """Runs a step in a shell with no settings, and answers its question."""
    if not (shutil.which("valgrind") and shutil.which("cc")):
        pytest.skip("needs valgrind and cc")
    builds = compile_builds(tmp_path_factory.mktemp("builds"))
    settings = {"build_url": f"{builds}/{{commit}}.tar", "benchmark_command": "./bench {benchmark}"}
    path = f"{Path(COMMAND).parent}:{os.environ['PATH']}"
    folders = dict.fromkeys(("XDG_CACHE_HOME", "TMPDIR"), str(tmp_path))
    keyboard, terminal = pty.openpty()

    def run(guide, index):
        os.write(keyboard, b"y\n")
        done = subprocess.run(
            ["sh", "-c", steps(guide, HOSTILE, **settings)[index].command],
            cwd=tmp_path,
            env={**os.environ, **folders, "PATH": path},
            stdin=terminal,
            capture_output=True,
            text=True,
            timeout=120,
        )
        assert not list(tmp_path.rglob("owned"))
        return done.stdout + done.stderr

    yield run
    os.close(keyboard)
    os.close(terminal)


def test_the_first_step_names_the_slowed_function(paste, tmp_path):
    assert "parse_input" in paste("instructions", 0)
    [log] = tmp_path.glob("triage-investigate-*/head/output.log")
    assert log.read_text() == f"mode <{HOSTILE}> of 1\n"


def test_the_steps_for_memory_show_who_allocates(paste, tmp_path):
    assert paste("memory", 0).count(f"mode <{HOSTILE}> of 1") == 2
    assert "(900,000B)" in (tmp_path / "massif-head.txt").read_text()
    assert "build_index" in (tmp_path / "massif-base.txt").read_text()
    assert paste("memory", 1).count("At t-gmax") == 2


def test_the_steps_for_code_size_show_what_grew(paste):
    assert paste("code-size", 0).count("./bench\n") == 2
    differing = paste("code-size", 1)
    assert differing.count(" T tiny") == 2
    assert "steady" not in differing


def test_the_order_suits_the_metric():
    assert "--tool cachegrind" in steps("instructions")[0].command
    assert "--tool perf" in steps("time")[0].command


@pytest.mark.parametrize("guide", KINDS)
def test_empty_settings_give_placeholders_that_the_note_explains(guide):
    for step in steps(guide):
        assert step.guide in KEYS
        for placeholder in ("PATH/TO/BUILDS/{commit}", "./YOUR_PROGRAM"):
            assert placeholder in step.command
            assert f"Replace {placeholder}" in step.note


@pytest.mark.parametrize("command", ["./bench 'open", "sh -c './bench {benchmark}'"])
def test_settings_that_are_unsafe_or_broken_are_not_shown(command):
    address = "https://me:hush@example.org/{commit}"
    assert steps("time", build_url=address, benchmark_command=command) == steps("time")


def test_no_control_character_is_pasted():
    command = steps("time", "a\x1b[201~\nb\0")[0].command
    assert command.isprintable()
    assert shlex.split(command)[-2] == "./YOUR_PROGRAM"
