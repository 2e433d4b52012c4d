"""A restored outbox holds messages that have gone out since."""

import pytest

from jobs import delivery, notifications
from tests.support.chat import Room
from tests.support.schemes import under
from tests.support.team import ALICE, ERIN, NOBODY, on_both_sites
from triage.cases.sync.service import sync_if_due


@pytest.fixture
def go_back(team):
    """Back up, let `meanwhile` happen, and restore."""

    def go_back(meanwhile):
        assert team.run("backup", team.folder / "backup").exit_code == 0
        meanwhile()
        team.wait(hours=2)
        assert team.run("restore", team.folder / "backup", "--force").exit_code == 0

    return go_back


@on_both_sites
@pytest.mark.parametrize("owner", [NOBODY, ERIN], ids=["as assignee", "by needinfo"])
def test_an_assignment_is_not_posted_again_and_is_still_ours_to_release(team, go_back, owner):
    bug = team.file(assigned_to=owner)
    sync_if_due()
    go_back(delivery.run_writes)
    delivery.run_writes()
    assert (team.write_states(bug), len(team.our_comments(bug))) == ([("assign", "sent")], 1)
    team.analyze(bug, component="Core::Graphics")
    team.approve(bug)
    team.sync()
    assert team.shown(bug) == ("[qf:p1]", owner, [])


@under("tags", "impact")
def test_an_analysis_and_its_approval_are_neither_posted_nor_recorded_again(team, go_back):
    bug = team.assigned_bug()
    team.analyze(bug)
    team.approve(bug)
    events = team.events(bug)
    go_back(team.sync)
    updates = len(team.requests("PUT"))
    assert team.sync().is_complete
    assert (len(team.requests("PUT")), team.events(bug)) == (updates, events)
    assert {state for _, state in team.write_states(bug)} == {"sent"}


def test_a_write_that_had_not_gone_out_still_does(team, go_back):
    bug = team.assigned_bug()
    team.analyze(bug)
    go_back(lambda: None)
    delivery.run_writes()
    assert (team.shown(bug)[0], len(team.our_comments(bug))) == ("[qf:analyzed]", 2)


def test_steps_taken_after_the_backup_are_read_from_bugzilla(team, go_back):
    bug = team.assigned_bug()
    go_back(lambda: (team.analyze(bug), team.sync()))
    team.sync()
    assert (team.state(bug), len(team.our_comments(bug))) == (("analyzed", ALICE), 2)


def test_chat_is_not_posted_again_and_mail_keeps_its_message_id(team, mailbox, go_back):
    def send():
        delivery.run_emails()
        delivery.run_chat()

    with Room() as room:
        team.configure(chat={"webhook_url": room.url, "notices": ["assignment"]})
        team.assigned_bug()
        notifications.run()
        go_back(send)
        send()
    first, second = mailbox.mails
    assert (len(room.posts), first["Message-ID"]) == (1, second["Message-ID"])
