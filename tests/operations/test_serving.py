"""The commands that run until they are stopped, each in a process of its own."""

import json
import re
import socket
import subprocess
import sys

import pytest
import requests

from tests.support.process import COMMAND, running_demo, started
from tests.support.team import ALICE
from tests.support.waiting import eventually
from triage.cases.enums import State

pytestmark = pytest.mark.slow


def command(*arguments):
    return subprocess.run(
        [COMMAND, *map(str, arguments)], capture_output=True, text=True, check=False
    )


def test_serve_runs_pages_and_schedule_and_stops_cleanly(team):
    bug = team.file()
    with started("--config", team.config, "serve", "--port", 0, until="Listening") as (
        process,
        out,
    ):
        port = re.search(r"127\.0\.0\.1:(\d+),", out)[1]
        assert "Sign in" in requests.get(f"http://127.0.0.1:{port}/", timeout=30).text
        eventually(lambda: team.shown(bug)[1] == ALICE)
    assert process.returncode == 0


def test_worker_runs_the_schedule_alone(team):
    bug = team.file()
    with started("--config", team.config, "worker", until="Running") as (process, _):
        eventually(lambda: team.shown(bug)[1] == ALICE)
    assert process.returncode == 0


def test_serve_refuses_a_taken_port_and_the_examples_secret(team):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        result = command("--config", team.config, "serve", "--port", taken.getsockname()[1])
    assert (result.returncode, "Choose another with --port" in result.stderr) == (1, True)
    team.configure(app={"secret_key": "replace-me"})
    assert command("--config", team.config, "serve").returncode == 2


@pytest.mark.parametrize(
    ("options", "version"), [((), "5.2"), (("--mozilla",), "2026"), (("--red-hat",), "5.0.4.rh")]
)
def test_sandbox_serves_the_bugs_of_a_file(tmp_path, options, version):
    (tmp_path / "bugs").write_text('{"id": 7, "summary": "Slow"}\n')
    with started("sandbox", "--port", 0, "--bugs", tmp_path / "bugs", *options, until="http") as (
        _,
        out,
    ):
        url = re.search(r"http://\S+", out)[0]
        assert requests.get(f"{url}rest/bug/7", timeout=30).json()["bugs"][0]["summary"] == "Slow"
        assert requests.get(f"{url}rest/version", timeout=30).json()["version"].startswith(version)


def test_the_demo_has_every_state_and_weeks_of_history_and_is_taken_up_again(demo_folder):
    def queue():
        return json.loads(
            command("--config", demo_folder / "config.toml", "queue", "--all", "--json").stdout
        )

    first = queue()
    with running_demo("--dir", demo_folder) as (_, bugzilla):
        assert queue() == first
        comments = requests.get(f"{bugzilla}/rest/bug/1001/comment", timeout=30).json()
    assert {row["state"] for row in first} == set(State)
    assert len({comment["time"][:10] for comment in comments["bugs"]["1001"]["comments"]}) >= 3


def test_the_demo_will_not_run_over_a_real_installation(team):
    before = team.config.read_text()
    result = command("demo", "--port", 0, "--dir", team.folder)
    assert (result.returncode, team.config.read_text()) == (2, before)


def test_importing_the_package_loads_no_framework():
    code = "import sys, triage; assert triage.create_app; sys.exit('flask' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0
