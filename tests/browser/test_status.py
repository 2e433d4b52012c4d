"""The status and the writes with every kind of trouble on them."""

from jobs.schedule import tick
from tests.browser.test_every_page import Inspector
from tests.support.team import ALICE, BOB, CORY, ERIN, ONE_BUG, REFUSED
from triage.core.outbox.pause import is_paused
from triage.operations.heartbeat import Heartbeat


def test_an_admin_sees_the_trouble_and_pauses(team, mailbox, dashboard):
    mailbox.refusals = {ALICE: "550 No such user", BOB: "451 Try again later"}
    overtaken, refused = team.assigned_bug(), team.assigned_bug()
    for bug in (overtaken, refused):
        team.analyze(bug)
    team.edit(overtaken, ERIN, status="RESOLVED", resolution="FIXED")
    team.sandbox.intercept("PUT", ONE_BUG, respond=REFUSED)
    team.file()
    team.assigned_bug()
    team.wait(minutes=20)
    team.sandbox.intercept("GET", ".*", respond=(502, ""))
    heartbeat, inspect = Heartbeat(), Inspector(dashboard.page)
    for job in ("sync", "notices", "delivery.mail"):
        tick(team.app, job, heartbeat)
    heartbeat.beat()

    dashboard.sign_in(CORY)
    dashboard.open("/status")
    inspect("status-in-trouble")
    dashboard.fill({"Reason": "Bugzilla is being upgraded"})
    dashboard.send("Pause")
    assert is_paused()
    inspect("status-paused")
    dashboard.open("/writes")
    inspect("writes-paused")
    assert inspect.faults == []
