"""The whole flow on a real Gitea, with its webhooks. The test stands in for the CI runner."""

from datetime import UTC, datetime

import pytest
import requests
from click.testing import CliRunner

from jobs import pulls as job
from tests.browser.dashboard import serving
from tests.support.gitea import AUTHOR, BOT, MAINTAINER, Gitea
from tests.support.pulls import CONTEXT, REPOSITORY, SETTINGS, measured
from tests.support.waiting import eventually
from triage.cli import main
from triage.core.db import db

pytestmark = pytest.mark.slow


def test_the_merge_is_refused_and_then_allowed_after_the_justification(
    team, tmp_path_factory, monkeypatch
):
    def soon(condition):
        def after_the_job():
            db.session.rollback()
            team.clock.sleep(datetime.now(UTC) - team.clock.now())
            job.run()
            return condition()

        return eventually(after_the_job)

    def status_is(state):
        return (
            status := repository.status(repository.head(number), CONTEXT)
        ) and status.state == state

    def ours():
        return [each.body for each in repository.comments(number) if each.author == BOT]

    def upload(commit, branch, content):
        options = ["--server", server, "--token", token, "--commit", commit, "--branch", branch]
        assert CliRunner().invoke(main, ["report", "upload", "-", *options], content).exit_code == 0

    monkeypatch.chdir(folder := tmp_path_factory.mktemp("gitea"))
    team.clock.sleep(datetime.now(UTC) - team.clock.now())
    with Gitea(folder) as gitea, serving(team, "") as server:
        repository = gitea.add_repository(REPOSITORY)
        baseline = repository.add_workflow("performance.yml", ["pull", "commit"])
        repository.add_webhook(f"{server}/hooks/forge")
        # So that only the webhooks bring news.
        team.configure(forge=gitea.settings | {"poll_seconds": 86_400, "repositories": [SETTINGS]})
        token = team.run("system", "add", "app", "linux").stdout.strip()
        upload(baseline, "main", measured())
        repository.commit(["README.md"])
        assert "does not require our status" in team.run("check").output
        repository.require_status(CONTEXT)
        assert "has no branch perf-runs" in team.run("check").output
        repository.add_branch("perf-runs")
        assert team.run("check").exit_code == 0
        job.run()

        number = repository.open_pull(AUTHOR, ["src/main.c"])
        assert soon(ours)[0].startswith(f"@{AUTHOR} ")
        repository.comment(number, MAINTAINER, f"@{BOT} perf run")
        soon(lambda: repository.dispatches and status_is("pending"))
        assert repository.merge_is_refused(number)

        upload(repository.head(number), "pull/1", measured(1, startup=1.3))
        soon(lambda: status_is("failure") and len(ours()) == 3)
        assert (
            f"The baseline is {baseline}, the nearest with a report, 1 commit before" in ours()[0]
        )
        assert repository.merge_is_refused(number)
        page = requests.get(repository.status(repository.head(number), CONTEXT).address, timeout=60)
        assert "Regressed test cases" in page.text

        repository.push(number, ["src/more.c"])
        repository.comment(number, AUTHOR, f"@{BOT} justify-performance Trust me.")
        soon(lambda: status_is("failure") and "Only someone with write access" in ours()[-1])
        assert repository.merge_is_refused(number)

        repository.comment(number, MAINTAINER, f"@{BOT} justify-performance It fixes a crash.")
        soon(lambda: status_is("success") and "It fixes a crash." in ours()[0])
        assert not repository.merge_is_refused(number)
        soon(lambda: team.run("pulls", "list").stdout.startswith("No open pull request"))
        assert (len(ours()), [each.ref for each in repository.dispatches]) == (5, ["perf-runs"])
