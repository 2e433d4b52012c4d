"""However events and replies come or go missing, nothing is done twice and nothing is lost."""

import json

import pytest

from jobs import pulls as job
from jobs.outcome import Idle, JobFailure
from tests.support.pulls import AUTHOR, MAINTAINER, measured
from tests.support.team import CORY
from triage.core.db import db
from triage.operations import outbox_actions, pausing
from triage.people.accounts.members import require_member
from triage.pulls.queries import find_pull

COMMENTS, STATUSES = r".*/issues/\d+/comments", r".*/statuses/\w+"


def deliver(team, headers, body):
    status = team.app.test_client().post("/hooks/forge", headers=headers, data=body).status_code
    db.session.rollback()
    return status


def test_a_webhook_has_a_pull_request_read_at_once_and_its_repeats_change_nothing(team, forge):
    number = forge.repository.open_pull(AUTHOR, ["src/a.c"])
    opened = forge.repository.delivery(number)
    assert job.run() == Idle()
    forge.repository.comment(number, MAINTAINER, f"@{forge.bot} perf run")
    commented = forge.repository.delivery(number, "issue_comment")
    assert deliver(team, *commented) == 202
    job.run()
    assert forge.state(number) == "pending"
    written = len(forge.writes())
    for delivery in (opened, commented, commented):
        assert deliver(team, *delivery) == 202
        job.run()
    assert (len(forge.writes()), len(forge.repository.dispatches)) == (written, 1)

    forge.upload(forge.repository.head(number), measured(1))
    job.run()
    assert (forge.state(number), job.run()) == ("success", Idle())


def test_a_delivery_that_is_not_signed_or_not_ours_is_not_acted_on(team, forge):
    headers, body = forge.repository.delivery(forge.repository.open_pull(AUTHOR, ["src/a.c"]))
    assert deliver(team, headers, body + b" ") == deliver(team, {}, body) == 403
    other = forge.hub.add_repository("example/other")
    assert deliver(team, *other.delivery(other.open_pull(AUTHOR, ["src/a.c"]))) == 200
    assert job.run() == Idle()


def test_the_poll_catches_up_on_what_no_webhook_told(team, forge):
    number = forge.open()
    team.wait(minutes=10)
    job.run()
    forge.repository.comment(number, MAINTAINER, f"@{forge.bot} perf run")
    team.wait(days=3)
    job.run()
    assert forge.state(number) == "pending"


def test_a_quiet_repository_costs_three_requests_with_our_token_a_poll(team, forge):
    forge.open()
    for _ in range(3):
        forge.hub.requests.clear()
        team.wait(minutes=5)
        job.run()
    # Its visibility, its pull requests and its merge queue; and whether strangers see it.
    signed = ["Authorization" in each.headers for each in forge.hub.requests]
    assert (signed.count(True), signed.count(False)) == (3, 1)


def test_an_edit_gives_no_command(forge):
    number = forge.open()
    comment = forge.repository.comment(number, MAINTAINER, "Nice.")
    forge.sync()
    forge.repository.edit_comment(comment, f"@{forge.bot} perf run")
    forge.sync()
    assert forge.repository.dispatches == []


@pytest.mark.parametrize("skip", [0, 1, 2])
def test_a_lost_reply_doubles_no_comment(forge, skip):
    lost = forge.hub.intercept("POST", COMMENTS, skip=skip, lose_reply=True)
    number = forge.blocked()
    forge.sync()
    assert (lost.hits, len(forge.comments(number))) == (1, 3)
    assert "Merging is blocked" in forge.main(number)


def test_the_main_comment_comes_back_if_deleted_and_a_copy_of_its_mark_is_not_taken_for_it(forge):
    number = forge.open()
    main = forge.repository.comments(number)[0]
    forge.repository.delete_comment(main.id)
    copy = forge.repository.comment(number, AUTHOR, main.body)
    forge.run(number)
    assert "Merging is not blocked" in forge.main(number)
    assert "Merging" not in forge.repository.find_comment(copy)[1].body


def test_a_restored_backup_repeats_no_comment(team, forge):
    number, backup = forge.repository.open_pull(AUTHOR, ["src/a.c"]), team.folder / "backup"
    team.run("backup", backup)
    forge.say(number, "help")
    before = forge.comments(number)
    assert team.run("restore", backup, "--force").exit_code == 0
    forge.sync()
    assert forge.comments(number) == before


def test_a_rate_limit_stops_every_request_until_its_end(team, forge):
    number = forge.repository.open_pull(AUTHOR, ["src/a.c"])
    forge.hub.intercept("POST", STATUSES, respond=(429, "{}", {"Retry-After": "900"}))
    forge.sync()
    forge.hub.requests.clear()
    team.wait(minutes=14)
    assert (job.run(), team.run("pulls", "sync").exit_code) == (Idle(), 1)
    assert not forge.hub.requests
    team.wait(minutes=1)
    job.run()
    assert (forge.state(number), len(forge.comments(number))) == ("success", 1)


def test_one_pull_request_that_cannot_be_read_holds_up_no_other(team, forge):
    broken, fine = (forge.repository.open_pull(AUTHOR, ["src/a.c"]) for _ in range(2))
    forge.hub.intercept("GET", f".*/pulls/{broken}/files", respond=(500, ""))
    team.wait(minutes=5)
    assert isinstance(job.run(), JobFailure)
    assert (forge.state(broken), forge.state(fine)) == (None, "success")
    team.wait(minutes=2)
    assert (job.run(), forge.state(broken)) == (None, "success")


def test_comments_that_are_refused_do_not_hold_up_the_gate(forge):
    forge.hub.intercept("POST", COMMENTS, times=None, respond=(403, '{"message": "Locked"}'))
    number = forge.open()
    forge.repository.comment(number, MAINTAINER, f"@{forge.bot} perf run")
    forge.sync()
    forge.upload(forge.repository.head(number), measured(1, startup=2))
    forge.sync()
    assert (forge.state(number), forge.comments(number)) == ("failure", [])


def test_a_refused_status_waits_for_an_admin_and_then_says_what_is_true(team, forge):
    forge.hub.intercept("POST", STATUSES, respond=(403, '{"message": "No right"}'))
    number = forge.open()
    assert "1 write to a pull request was refused." in team.run("status").output
    (stuck,) = outbox_actions.message_records(
        db.session.scalars(outbox_actions.select_messages()).all()
    )
    assert (stuck.title, stuck.recipient) == ("Status", "example/app#1")
    outbox_actions.retry_message(stuck.id, require_member(CORY))
    forge.sync()
    assert forge.state(number) == "success"


def test_nothing_is_written_during_a_pause(forge):
    pausing.pause("Someone")
    number = forge.open()
    assert forge.writes() == []
    pausing.resume("Someone")
    forge.sync()
    assert forge.state(number) == "success"


def test_a_closed_pull_request_is_erased_with_the_reports_of_its_time(team, forge):
    forge.repository.close(forge.blocked())
    forge.blocked()
    team.wait(days=731)
    job.run_upkeep()
    assert find_pull("example/app", 1) is None
    (record,) = json.loads(team.run("pulls", "list", "--json").stdout)
    assert (record["number"], record["is_blocked"], len(record["runs"])) == (2, True, 1)
