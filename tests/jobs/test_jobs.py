from jobs import delivery, sync
from jobs.schedule import running_schedule
from tests.support.digests import tick_mail
from tests.support.team import ALICE, CORY, TAG
from tests.support.waiting import eventually


def test_sync_runs_every_five_minutes_whatever_the_ticks(team):
    sync.run()
    bug = team.file()
    team.wait(minutes=4, seconds=58)
    sync.run()
    assert team.case(bug) is None
    team.wait(seconds=1)
    sync.run()
    delivery.run_writes()
    assert team.shown(bug) == (TAG, ALICE, [])


def test_a_failed_sync_is_logged_and_not_retried_at_once(team, caplog):
    outage = team.sandbox.intercept("GET", ".*", respond=(502, ""), times=None)
    sync.run()
    sync.run()
    assert outage.hits == 1
    assert "Sync failed. Bugzilla answered with HTTP 502." in caplog.text


def test_the_first_digest_goes_out_on_the_first_monday_after_installation(team, mailbox):
    team.configure(app={"timezone": "Europe/Berlin"})
    team.assigned_bug()
    tick_mail()
    team.wait(days=4, hours=19, minutes=59)  # Monday, 08:59 in Berlin.
    tick_mail()
    assert mailbox.recipients == []
    team.wait(minutes=1)
    tick_mail()
    team.assigned_bug()
    tick_mail()
    # Cory is the admin, and is told that Bugzilla has not been read for days.
    assert mailbox.recipients == [ALICE, CORY]


def test_the_schedule_pulls_and_delivers_by_itself(team):
    bug = team.file()
    with running_schedule(team.another_process()):
        eventually(lambda: team.shown(bug)[1] == ALICE)
        team.analyze(bug)
        eventually(lambda: team.shown(bug)[0] == "[qf:analyzed]")
    assert len(team.our_comments(bug)) == 2
