"""The flow, on the fake GitHub."""

import pytest
from markdown_it import MarkdownIt

from tests.support.benchmarks import PROJECT
from tests.support.program import Program
from tests.support.pulls import AUTHOR, MAINTAINER, SETTINGS, measured
from tests.support.team import CORY
from triage.benchmarks.projects.systems import register_system
from triage.pulls import runs
from triage.pulls.bot import command_handlers, comment_text
from triage.sandbox.github import MergeRefusedError


@pytest.mark.parametrize("account", ["token", "app"])
def test_a_regression_blocks_the_merge_until_it_is_justified(team, forge, account):
    if account == "app":
        team.configure(forge=forge.hub.app_settings())
    number = forge.open(reviewers=["robin", "example/layout"])
    head = forge.repository.head(number)
    assert forge.main(number).startswith(f"@{AUTHOR} @robin @example/layout This pull request")
    assert forge.state(number) == "success"

    assert f"A performance run of {head} has begun." in forge.say(number, "perf run")
    (dispatch,) = forge.repository.dispatches
    assert (dispatch.ref, dispatch.inputs) == ("perf-runs", {"pull": "1", "commit": head})
    assert forge.state(number) == "pending"

    forge.upload(head, measured(1, startup=1.3))
    forge.sync()
    main, _begun, notice = forge.comments(number)
    for part in (
        "**Merging is blocked.** 1 severe regression",
        f"These are the results of {head}.",
        f"The baseline is {forge.baseline}, the merge base.",
        "large",
        "/guides/time",
        f"`@{forge.bot} perf run`",
        f"`@{forge.bot} justify-performance REASON`",
        forge.status(number).address,
    ):
        assert part in main
    assert notice.startswith(f"@{AUTHOR} The run of {head} is done, with 1 severe regression.")
    with pytest.raises(MergeRefusedError):
        forge.repository.merge(number)

    assert "It can be merged." in forge.say(number, "justify-performance It fixes a crash.")
    assert "It fixes a crash." in forge.main(number)
    assert forge.repository.merge(number)


def test_people_are_mentioned_once_and_only_when_it_is_ready_and_touches_the_paths(forge):
    docs, draft = forge.open(["docs/a.md"]), forge.open(draft=True)
    assert (forge.comments(docs), forge.comments(draft)) == ([], [])
    assert forge.status(docs).description == "It needs no run."
    forge.push(docs, [("src/old.c", "attic/old.c")])
    forge.repository.mark_ready(draft)
    for number in (docs, draft):
        forge.push(number)
        assert (len(forge.comments(number)), forge.state(number)) == (1, "success")


def test_those_that_were_open_before_get_a_status_and_no_comment(team, forge):
    other = forge.hub.add_repository("example/old")
    other.grant(MAINTAINER, "write")
    number = other.open_pull(AUTHOR, ["src/a.c"])
    other.comment(number, MAINTAINER, f"@{forge.bot} perf run")
    team.wait(days=1)
    forge.configure(name="example/old")
    forge.sync()
    assert other.status(other.head(number), "perf-triage").state == "success"
    assert (len(other.comments(number)), other.dispatches) == (1, [])


def test_a_setting_requires_a_run_of_each_commit_that_touches_the_paths(forge):
    forge.configure(require_run=True)
    number = forge.open()
    assert (forge.state(number), forge.state(forge.open(["README"]))) == ("pending", "success")
    forge.run(number)
    assert forge.state(number) == "success"
    forge.push(number)
    assert forge.state(number) == "pending"


def stacked_on_a_slow_branch(forge, **options):
    slow = forge.repository.commit(["src/slow.c"], branch="feature", parent=forge.baseline)
    forge.upload(slow, measured(2, startup=1.3), branch="feature")
    return forge.open(base="feature", **options)


@pytest.mark.parametrize(("require_run", "state"), [(True, "pending"), (False, "success")])
def test_a_verdict_does_not_speak_for_another_base_branch(forge, require_run, state):
    forge.configure(require_run=require_run)
    number = stacked_on_a_slow_branch(forge)
    forge.run(number, startup=1.3)
    assert forge.state(number) == "success"
    forge.repository.retarget(number, "main")
    forge.sync()
    assert forge.state(number) == state
    assert "base branch" in forge.status(number).description
    assert "That run was for another base branch." in forge.main(number)
    forge.run(number, startup=1.3)
    assert forge.state(number) == "failure"
    assert "base branch" not in forge.main(number)
    forge.repository.retarget(number, "feature")
    forge.sync()
    assert forge.state(number) == "failure"


def test_a_new_base_branch_starts_the_run_again(forge):
    forge.configure(start_runs=True, workflow_branch="main")
    number = stacked_on_a_slow_branch(forge, author=MAINTAINER)
    forge.repository.retarget(number, "main")
    forge.sync()
    forge.sync()
    assert len(forge.repository.dispatches) == 2
    forge.upload(forge.repository.head(number), measured(1, startup=1.3))
    forge.sync()
    assert forge.state(number) == "failure"


def test_a_setting_starts_runs_but_never_of_a_stranger_s_code(forge):
    forge.configure(start_runs=True, workflow_branch="bench")
    forge.repository.commit(branch="bench", parent=forge.baseline)
    stranger, own = forge.open(), forge.open(author=MAINTAINER, reviewers=["robin"])
    assert "is worth a run" in forge.main(stranger)
    assert forge.comments(own)[-1].startswith(f"@{MAINTAINER} @robin This touches")
    first, second = forge.repository.head(own), forge.push(own)
    started = [(each.ref, each.inputs["commit"]) for each in forge.repository.dispatches]
    assert started == [("bench", first), ("bench", second)]
    forge.upload(first, measured(1))
    forge.sync()
    assert forge.state(own) == "pending"


def test_commands_need_write_access_and_a_mistyped_one_gets_help(forge):
    number = forge.blocked()
    for words in ("perf run", "justify-performance Trust me.", "needs-analysis"):
        assert "Only someone with write access" in forge.say(number, words, by=AUTHOR)
    assert f"Did you mean `@{forge.bot} perf run`?" in forge.say(number, "pref run", by=AUTHOR)
    assert "Say why" in forge.say(number, "justify-performance")
    assert "to 2,000 or fewer" in forge.say(number, "justify-performance " + "x" * 2001)
    assert (forge.state(number), len(forge.repository.dispatches)) == ("failure", 1)


def test_a_push_never_clears_a_block_and_a_clean_run_does(forge):
    number = forge.blocked()
    forge.push(number, ["README"], rebase=True)
    assert forge.state(number) == "failure"
    assert "Later commits are not measured." in forge.main(number)
    forge.run(number)
    assert forge.state(number) == "success"
    assert "**Merging is not blocked.**" in forge.main(number)


def test_leaving_the_slow_benchmark_out_clears_no_block(forge):
    number = forge.blocked()
    forge.run(number, startup=None)
    assert forge.state(number) == "failure"
    assert "It lacks `startup`" in forge.main(number)
    forge.say(number, "justify-performance That benchmark is gone.")
    forge.run(number, startup=None, extra=1)
    assert forge.state(number) == "success"


def test_another_pull_request_of_the_same_commit_is_no_way_around_a_block(forge):
    first = forge.blocked()
    second = forge.repository.open_pull(AUTHOR, ["src/main.c"])
    forge.repository.contents.pulls[second].head = forge.repository.head(first)
    forge.repository.close(first)
    forge.sync()
    assert forge.status(second).description == "Pull request 1, of the same commit, is held."
    forge.run(second)
    assert forge.state(second) == "success"


def test_a_justification_covers_only_the_regression_that_it_was_given_for(forge):
    number = forge.open()
    assert "none to justify" in forge.say(number, "justify-performance In advance.")
    forge.run(number, startup=1.3)
    forge.say(number, "justify-performance It fixes a crash.")
    outcomes = []
    for values in ({"startup": 1.31}, {"startup": 1.6}, {"startup": 1.3, "paint": 1.3}):
        forge.push(number)
        forge.run(number, **values)
        outcomes.append(forge.state(number))
    assert outcomes == ["success", "failure", "failure"]


def test_a_justification_that_is_read_late_does_not_fall_to_a_newer_verdict(forge):
    number = forge.blocked()
    forge.say(number, "perf run")
    forge.repository.comment(number, MAINTAINER, f"@{forge.bot} justify-performance Fine.")
    forge.upload(forge.repository.head(number), measured(2, startup=2))
    forge.sync()
    assert forge.state(number) == "failure"


def test_a_rerun_needs_a_report_of_its_own_even_if_that_is_the_very_same(forge):
    number = forge.blocked()
    forge.say(number, "perf run")
    assert "under way already" in forge.say(number, "perf run")
    assert forge.state(number) == "pending"
    assert not forge.upload(forge.repository.head(number), measured(1, startup=1.3)).is_new
    forge.sync()
    assert forge.state(number) == "failure"


def test_the_baseline_is_the_nearest_measured_ancestor_of_the_merge_base_on_that_system(forge):
    register_system(PROJECT, "mac")
    forge.upload(forge.repository.commit(), measured(startup=9), "mac", "main")
    merge_base = forge.repository.commit()
    number = forge.open()
    forge.upload(forge.repository.commit(), measured(startup=0.5), branch="main")
    forge.run(number)
    assert forge.state(number) == "success"
    told = f"{forge.baseline}, the nearest with a report, 2 commits before the merge base"
    assert f"{told} {merge_base[:10]}." in forge.main(number)


def test_a_run_waits_for_each_system_and_fails_without_a_baseline(forge):
    register_system(PROJECT, "mac")
    forge.configure(systems=["linux", "mac"])
    number = forge.open()
    forge.run(number)
    assert forge.state(number) == "pending"
    forge.upload(forge.repository.head(number), measured(), "mac")
    forge.sync()
    assert forge.state(number) == "error"
    assert "mac has no report of the merge base" in forge.main(number)


def test_a_run_that_never_reports_says_so_and_does_not_pass(team, forge):
    number = forge.open()
    forge.say(number, "perf run")
    team.wait(minutes=121)
    forge.sync()
    assert "No report came from linux within 120 minutes." in forge.comments(number)[-1]
    forge.push(number)
    forge.say(number, "justify-performance Never mind.")
    assert forge.state(number) == "error"
    forge.run(number)
    assert forge.state(number) == "success"


def test_a_workflow_can_say_at_once_that_it_failed(team, forge):
    number = forge.open()
    forge.say(number, "perf run")
    failure = {"commit": forge.repository.head(number), "reason": "No build, @all"}
    other = Program(team, token=register_system("other", "linux"))
    assert other.post("/runs/failure", **failure) == {"count": 0}
    Program(team, CORY).post("/runs/failure", 403, **failure)
    assert Program(team, token=forge.token).post("/runs/failure", **failure) == {"count": 1}
    forge.sync()
    assert forge.state(number) == "error"
    assert "failed: `linux has no report. No build, @all`" in forge.comments(number)[-1]


def test_a_workflow_that_cannot_be_started_or_measures_something_else_fails_the_run(forge):
    number = forge.open()
    forge.run(number, startup=None, paint=None, other=1)
    assert (forge.state(number), "in common" in forge.main(number)) == ("error", True)
    forge.configure(workflow="missing.yml")
    forge.say(number, "perf run")
    assert forge.state(number) == "error"
    assert "The workflow could not be started." in forge.comments(number)[-1]


def test_names_and_reasons_mention_nobody_and_bring_no_markup(forge):
    name = "`@everyone` <img src=x> [a](//b) | #1"
    forge.upload(forge.baseline, measured(2, **{name: 1}), branch="main")
    number = forge.open()
    forge.run(number, **{name: 2})
    forge.say(number, f"justify-performance ```\n{name}")
    tokens = MarkdownIt("gfm-like", {"linkify": False}).parse(forge.main(number))
    parts = [part for token in tokens for part in token.children or [token]]
    assert any("@everyone" in part.content for part in parts)
    live = [part for part in parts if part.type not in ("code_inline", "fence")]
    assert not any(word in part.content for part in live for word in ("@everyone", "<img", "#1"))


def test_a_long_comment_is_cut_and_keeps_its_verdict_its_link_and_its_commands(forge, monkeypatch):
    monkeypatch.setattr(comment_text, "_ROOM", 900)
    main = forge.main(forge.blocked())
    assert len(main) < 1000
    for part in ("Merging is blocked", "This is cut short.", "/pulls/1?key=", "perf run"):
        assert part in main


def test_runs_and_answers_to_strangers_have_a_daily_limit(team, forge, monkeypatch):
    monkeypatch.setattr(runs, "MAX_RUNS_A_DAY", 1)
    monkeypatch.setattr(command_handlers, "MAX_ANSWERS_A_DAY", 3)
    number = forge.open()
    for _ in range(30):
        forge.repository.comment(number, AUTHOR, f"@{forge.bot} what?")
    forge.repository.comment(number, MAINTAINER, f"@{forge.bot} perf run")
    forge.sync()
    assert (len(forge.comments(number)), forge.repository.dispatches) == (3, [])
    forge.sync()
    forge.push(number)
    assert "may have 1 runs a day" in forge.say(number, "perf run")


def test_check_fails_unless_the_gate_would_hold(team, forge):
    assert "main of example/app requires the status" in team.run("check").output
    forge.hub.add_repository("example/open")
    settings = SETTINGS | {"name": "example/open", "systems": ["linux", "mac"]}
    team.configure(forge={"repositories": [settings]})
    result = team.run("check")
    assert result.exit_code == 1
    for cause in ("does not require our status", "has no workflow", "wait for mac"):
        assert cause in result.output
