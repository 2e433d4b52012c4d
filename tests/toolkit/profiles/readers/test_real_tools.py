"""Fresh profiles of programs with one slow function."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.profiles import summary_of

pytestmark = pytest.mark.slow

SCRIPT = """
function madeSlow() { let x = 1; for (let i = 0; i < 1e8; i++) x = (x * 31 + i) | 0; return x; }
madeSlow();
"""
PYTHON = """
import time
def made_slow():
    while time.process_time() < 0.6:
        sum(range(10_000))
made_slow()
"""
C = """
volatile long sum;
void quick(void) { sum++; }
void made_slow(void) { for (long i = 0; i < 1000000; i++) sum += i; }
int main(void) { quick(); made_slow(); }
"""


def tool(name):
    path = shutil.which(name, path=f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}")
    if path is None:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"It needs {name} on the PATH.")
    return path


def run(folder, *command):
    return subprocess.run(command, cwd=folder, capture_output=True, text=True, timeout=120)


def hottest(path):
    return summary_of(path.read_bytes()).detail.functions[0]


def test_node(tmp_path):
    (tmp_path / "slow.js").write_text(SCRIPT)
    run(tmp_path, tool("node"), "--cpu-prof", "--cpu-prof-name=out", "slow.js").check_returncode()
    function = hottest(tmp_path / "out")
    assert (function.name, function.category) == ("madeSlow", "JavaScript")


@pytest.mark.parametrize("kind", ["speedscope", "raw", "chrometrace"])
def test_py_spy(tmp_path, kind):
    (tmp_path / "slow.py").write_text(PYTHON)
    command = ("record", "--format", kind, "--output", "out", "--", sys.executable, "slow.py")
    result = run(tmp_path, tool("py-spy"), *command)  # Its status is 1 if the program ends first.
    if "Permission Denied" in result.stderr:
        pytest.skip("This system does not let py-spy look into its child.")
    assert hottest(tmp_path / "out").bare_name == "made_slow", result.stderr


@pytest.mark.parametrize(
    "options",
    [
        ["--tool=cachegrind"],
        ["--tool=callgrind"],
        ["--tool=callgrind", "--dump-instr=yes", "--collect-jumps=yes"],
    ],
    ids=" ".join,
)
def test_valgrind(tmp_path, options):
    name = options[0].removeprefix("--tool=")
    (tmp_path / "slow.c").write_text(C)
    run(tmp_path, tool("cc"), "-g", "-o", "slow", "slow.c").check_returncode()
    run(tmp_path, tool("valgrind"), *options, f"--{name}-out-file=out", "./slow").check_returncode()
    content = (tmp_path / "out").read_text()
    summary = summary_of(content)
    assert (summary.format, summary.detail.functions[0].name) == (name, "made_slow")
    assert summary.thread.weight == int(content.rpartition(":")[2].split()[0])
