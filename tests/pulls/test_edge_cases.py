"""Settings change, and pull requests share commits, close or vanish. The status stays our gate."""

from datetime import timedelta

import pytest

from jobs import pulls as job
from jobs.outcome import Idle
from tests.support.pulls import MAINTAINER, REPOSITORY, measured
from triage.pulls.queries import find_pull

NOT_FOUND = (404, '{"message": "Not Found"}')


def settle(team):
    """Until no poll looks at any pull request again."""
    for _ in range(4):
        team.wait(minutes=10)
        job.run()


def move(forge, number, commit):
    forge.repository.push(number, [])
    forge.repository.contents.pulls[number].head = commit
    forge.sync()


def test_changed_settings_reach_the_pull_requests_that_are_quiet(team, forge):
    inside, outside = forge.open(), forge.open(["lib/a.c"])
    settle(team)
    forge.configure(require_run=True)
    settle(team)
    assert (forge.state(inside), forge.state(outside)) == ("pending", "success")
    forge.configure(require_run=True, paths=["lib"])
    settle(team)
    assert (forge.state(inside), forge.state(outside)) == ("success", "pending")
    team.configure(forge={"status_context": "speed"})
    settle(team)
    assert forge.repository.status(forge.repository.head(outside), "speed").state == "pending"


def test_a_twin_is_let_go_when_the_blocked_pull_request_moves_on(team, forge):
    first, second = forge.blocked(), forge.open()
    move(forge, second, forge.push(first))
    settle(team)
    assert forge.state(second) == "failure"
    forge.push(first)
    assert forge.state(second) == "success"


def test_a_commit_that_was_found_slow_stays_blocked_when_its_pull_request_moves_on(team, forge):
    first, second = forge.blocked(), forge.open()
    slow = forge.repository.head(first)
    forge.push(first)
    move(forge, second, slow)
    settle(team)
    assert forge.state(second) == "failure"
    forge.say(first, "justify-performance It fixes a crash.")
    assert forge.state(second) == "success"


def test_a_clean_run_of_another_commit_does_not_let_a_blocked_one_through(forge):
    first, second = forge.blocked(), forge.open()
    forge.run(second)
    forge.repository.close(first)
    move(forge, second, forge.repository.head(first))
    assert forge.state(second) == "failure"


def test_a_reopened_pull_request_has_its_block_again(forge):
    first, second = forge.blocked(), forge.open()
    forge.repository.close(first)
    move(forge, second, forge.repository.head(first))
    forge.run(second)
    forge.repository.close(second)
    forge.sync()
    forge.repository.reopen(first)
    forge.sync()
    assert forge.state(first) == "failure"


def test_a_justification_written_while_a_run_is_judged_does_not_fall_to_it(team, forge):
    number = forge.blocked()
    forge.say(number, "perf run")
    forge.upload(forge.repository.head(number), measured(2, startup=2))

    def justify():
        forge.repository.comment(number, MAINTAINER, f"@{forge.bot} justify-performance Fine.")
        team.clock.sleep(timedelta(seconds=2))

    forge.hub.intercept("GET", f".*/pulls/{number}", before=justify)
    forge.sync()
    forge.sync()
    assert forge.state(number) == "failure"
    assert "ended after you wrote" in forge.comments(number)[-1]


def test_a_run_without_a_merge_base_is_refused_and_holds_up_no_later_command(forge):
    number = forge.blocked()
    forge.hub.intercept("GET", ".*/compare/.*", times=None, respond=NOT_FOUND)
    assert "there is no baseline" in forge.say(number, "perf run")
    forge.say(number, "justify-performance It fixes a crash.")
    assert forge.state(number) == "success"


@pytest.mark.parametrize("is_closed", [False, True])
def test_a_deleted_pull_request_is_closed_and_asked_for_no_more(team, forge, is_closed):
    number = forge.open()
    forge.say(number, "perf run")
    if is_closed:
        forge.repository.close(number)
    settle(team)
    gone = forge.hub.intercept(
        "GET", f".*/(pulls|issues)/{number}.*", times=None, respond=NOT_FOUND
    )
    team.wait(hours=3)
    settle(team)
    asked, pull = gone.hits, find_pull(REPOSITORY, number)
    assert (pull.state, pull.running) == ("closed", None)
    settle(team)
    assert (gone.hits, job.run()) == (asked, Idle())


def test_a_hidden_repository_is_asked_at_leisure_and_loses_no_block(team, forge):
    blocked, closed = forge.blocked(), forge.open()
    forge.say(closed, "perf run")
    forge.repository.close(closed)
    forge.sync()
    forge.repository.push(blocked, ["src/b.c"])
    forge.hub.intercept("GET", ".*/repos/.*", times=None, respond=NOT_FOUND)
    team.wait(hours=3)
    job.run()
    assert job.run() == Idle()
    forge.hub.clear_intercepts()
    settle(team)
    assert forge.state(blocked) == "failure"


def test_the_commands_of_an_erased_pull_request_are_not_carried_out_again(team, forge):
    number = forge.blocked()
    forge.repository.close(number)
    forge.sync()
    team.wait(days=731)
    job.run_upkeep()
    forge.repository.reopen(number)
    forge.push(number)
    assert len(forge.repository.dispatches) == 1


def test_a_merge_past_a_block_is_not_put_down_to_an_older_justification(team, forge):
    team.configure(reports={"component": "Core::Performance"})
    forge.configure(file_justified=True)
    team.catch_up()
    number = forge.blocked()
    forge.say(number, "justify-performance It fixes a crash.")
    forge.run(number, startup=2)
    forge.repository.merge(number, override=True)
    forge.sync()
    team.catch_up()
    (bug,) = team.site.bug_ids()
    assert "It was merged while blocked." in team.site.comments(bug)[0]["text"]
