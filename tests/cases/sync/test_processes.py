"""Real processes that die or overlap."""

import subprocess
import threading

import pytest

from tests.support.process import COMMAND, in_real_time
from tests.support.team import ERIN, ONE_BUG

pytestmark = [pytest.mark.slow, pytest.mark.postgresql, in_real_time]


def start_sync(team):
    return subprocess.Popen([COMMAND, "--config", team.config, "sync"], stdout=subprocess.DEVNULL)


@pytest.mark.parametrize("moment", ["before", "rewrite"], ids=["before the write", "after it"])
def test_after_kill_9_the_next_run_carries_on_and_comments_once(team, moment):
    bug = team.assigned_bug(assigned_to=ERIN)
    team.analyze(bug)
    team.wait(minutes=1)
    started = threading.Event()

    def kill(*_reply):
        started.wait()
        process.kill()
        process.wait()

    refusal = {"respond": (503, "")} if moment == "before" else {}
    team.sandbox.intercept("PUT", ONE_BUG, **{moment: kill}, **refusal)
    process = start_sync(team)
    started.set()
    assert process.wait() == -9

    assert team.sync().is_complete
    assert team.shown(bug) == ("[qf:analyzed]", ERIN, [])
    assert len(team.our_comments(bug)) == 2


def test_overlapping_syncs_write_each_step_once(team):
    bugs = [team.file() for _ in range(4)]
    processes = [start_sync(team) for _ in range(3)]
    assert [process.wait() for process in processes] == [0, 0, 0]
    assert [len(team.our_comments(bug)) for bug in bugs] == [1] * 4
