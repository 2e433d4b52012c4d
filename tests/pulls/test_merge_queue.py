"""GitHub's merge queue gets our status, and no blocked pull request gets through it."""

import sqlalchemy as sa

from jobs import pulls as job
from tests.pulls.test_events import STATUSES, deliver
from tests.support.database import unsent_messages
from tests.support.pulls import CONTEXT, MAINTAINER, measured
from triage.core.db import db
from triage.pulls.bot.writes import CHANNEL
from triage.pulls.models import MergeGroup


def states(forge, *commits):
    return [(status := forge.repository.status(each, CONTEXT)) and status.state for each in commits]


def test_the_webhook_brings_the_status_at_once_and_its_repeat_nothing(team, forge):
    number = forge.open()
    commit = forge.repository.enqueue(number)
    assert forge.repository.merge_from_queue() == []
    for _ in range(2):
        assert deliver(team, *forge.repository.delivery(number, "merge_group")) == 202
        job.run()
    assert len(forge.repository.statuses(commit, CONTEXT)) == 1
    assert forge.repository.merge_from_queue() == [number]


def test_the_poll_catches_up_on_any_base_branch(team, forge):
    forge.repository.add_branch(base := "release/pr-7-x")
    forge.repository.require_status(CONTEXT, base)
    numbers = [forge.open(base=base), forge.open(base=base)]
    for number in numbers:
        forge.repository.enqueue(number)
    team.wait(minutes=5)
    job.run()
    assert forge.repository.merge_from_queue(base) == numbers
    forge.sync()
    assert db.session.scalars(sa.select(MergeGroup)).all() == []


def test_one_that_is_blocked_while_it_waits_also_holds_those_behind_it(forge):
    first, slow, last = numbers = [forge.open() for _ in range(3)]
    commits = list(map(forge.repository.enqueue, numbers))
    forge.sync()
    assert states(forge, *commits) == ["success"] * 3
    forge.say(slow, "perf run")
    assert states(forge, *commits) == ["success", "pending", "pending"]
    forge.upload(forge.repository.head(slow), measured(1, startup=1.3))
    forge.sync()
    assert states(forge, *commits) == ["success", "failure", "failure"]
    assert forge.repository.status(commits[2], CONTEXT).description.startswith("#2: 1 severe")
    assert forge.repository.merge_from_queue() == [first]
    forge.say(slow, "justify-performance It fixes a crash.")
    assert forge.repository.merge_from_queue() == [slow, last]


def test_a_command_that_we_have_yet_to_read_keeps_it_from_passing(team, forge):
    number = forge.open()
    forge.repository.comment(number, MAINTAINER, f"@{forge.bot} perf run")
    commit = forge.repository.enqueue(number)
    forge.hub.intercept("GET", r".*/pulls/1", respond=(502, "{}"))
    for _ in range(2):
        forge.sync()
    assert {each.state for each in forge.repository.statuses(commit, CONTEXT)} == {"pending"}


def test_a_success_that_could_not_be_sent_is_not_sent_once_it_is_untrue(forge):
    number = forge.open()
    commit = forge.repository.enqueue(number)
    forge.hub.intercept("POST", STATUSES, respond=(502, "{}"))
    forge.sync()
    forge.say(number, "perf run")
    assert [each.state for each in forge.repository.statuses(commit, CONTEXT)] == ["pending"]
    assert unsent_messages(CHANNEL) == []


def test_a_branch_named_like_an_entry_does_not_clear_a_blocked_commit(forge):
    clean, blocked = forge.open(), forge.blocked()
    name = f"gh-readonly-queue/main/pr-{clean}-{forge.baseline}"
    forge.repository.contents.branches[name] = forge.repository.head(blocked)
    forge.sync()
    assert forge.state(blocked) == "failure"
