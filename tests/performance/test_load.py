import pytest

from benchmarks.load.audit import not_shown_once, not_stored_once
from benchmarks.load.client import Action
from benchmarks.load.run import run_load

pytestmark = pytest.mark.slow


def test_clients_meet_no_error_and_lose_no_action(database_url):
    outcomes = run_load(database_url, clients=3, seconds=1, bugs=20)
    assert [outcome.is_flawless for outcome in outcomes.values()] == [True, True], outcomes


def test_the_audit_misses_an_action_until_it_is_there(team):
    bug = team.assigned_bug()
    actions = [Action("analysis", bug, "Cache it.")]
    assert not_stored_once(actions) == 1
    team.analyze(bug, next_steps="Cache it.")
    assert (not_stored_once(actions), not_shown_once(team, actions)) == (0, 1)
    team.sync()
    assert not_shown_once(team, actions) == 0
