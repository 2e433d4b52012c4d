from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, date, datetime, time, timedelta
from zoneinfo import ZoneInfo

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.support.digests import mails_to, prefer, tick_mail
from tests.support.team import ALICE, BOB, CORY, ERIN
from triage.notifications.digests.schedule import Schedule
from triage.people.accounts.members import require_member
from triage.people.accounts.models import Role
from triage.people.pool.absences import add_absence
from triage.people.pool.roster.roster_file import RosterEntry

MONDAY, FRIDAY, SUNDAY = 0, 4, 6


def utc(text):
    return datetime.fromisoformat(f"2026-{text}").replace(tzinfo=UTC)


def tick_at(team, *times):
    for text in times:
        team.clock.sleep(utc(text) - team.clock.now())
        tick_mail()


def sent_to(mailbox, address=ALICE):
    return [f"{mail['Date'].datetime:%m-%dT%H:%M}" for mail in mails_to(mailbox, address)]


@pytest.mark.postgresql
def test_r18_four_workers_mail_each_person_once_and_a_retry_only_the_refused(team, mailbox):
    team.sync()
    team.file()
    team.assigned_bug()
    apps = [team.another_process() for _ in range(4)]

    def work(app):
        with app.app_context():
            tick_mail()

    mailbox.refusals[ALICE] = "450 Mailbox busy"
    team.clock.sleep(utc("03-09T09:00") - team.clock.now())
    with ThreadPoolExecutor(4) as workers:
        list(workers.map(work, apps))
        list(workers.map(work, apps))
        assert mailbox.recipients == [BOB, CORY]
        mailbox.refusals.clear()
        team.wait(minutes=5)
        list(workers.map(work, apps))
    assert mailbox.recipients == [ALICE, BOB, CORY]


def test_r19_a_digest_due_while_we_are_down_goes_out_once_on_return(team, mailbox):
    team.assigned_bug()
    tick_at(team, "03-09T08:55", "03-09T09:20", "03-09T09:21", "03-10T09:00")
    assert sent_to(mailbox) == ["03-09T09:20"]


@pytest.mark.parametrize("back", ["03-30T08:00", "03-30T10:00", "04-02T12:00"])
def test_r19_after_three_weeks_down_one_goes_out(team, mailbox, back):
    team.assigned_bug()
    tick_at(team, "03-09T09:00", back, back, "04-03T09:00", "04-06T09:00")
    assert sent_to(mailbox) == ["03-09T09:00", back, "04-06T09:00"]


def test_an_hour_that_the_clocks_skip_still_has_its_digest(team, mailbox):
    team.assigned_bug()
    prefer(ALICE, weekday=SUNDAY, hour=2, zone="America/New_York")  # 8 March has no 02:00.
    tick_at(team, "03-08T06:00", "03-08T06:59", "03-08T07:00", "03-08T08:00")
    tick_at(team, "03-15T05:59", "03-15T06:00", "03-15T07:00")
    assert sent_to(mailbox) == ["03-08T07:00", "03-15T06:00"]


def test_an_hour_that_the_clocks_repeat_has_one_digest(team, mailbox):
    team.assigned_bug()
    team.clock.sleep(utc("10-28T12:00") - team.clock.now())
    prefer(ALICE, weekday=SUNDAY, hour=1, zone="America/New_York")  # 1 November has two 01:00.
    tick_at(team, "11-01T04:59", "11-01T05:00", "11-01T06:00", "11-01T07:00")
    tick_at(team, "11-08T05:00", "11-08T06:00")
    assert sent_to(mailbox) == ["11-01T05:00", "11-08T06:00"]


def test_each_person_has_their_own_time(team, mailbox):
    team.file()
    team.assigned_bug()
    prefer(BOB, hour=8, zone="Asia/Tokyo")
    tick_at(team, "03-08T22:59", "03-08T23:00", "03-09T09:00")
    assert (sent_to(mailbox, BOB), sent_to(mailbox)) == (["03-08T23:00"], ["03-09T09:00"])


def test_a_later_day_gives_no_second_digest_and_an_earlier_one_skips_none(team, mailbox):
    team.assigned_bug()
    tick_at(team, "03-09T09:00")
    prefer(ALICE, weekday=FRIDAY)
    tick_at(team, "03-13T09:00", "03-16T09:00", "03-18T12:00")
    prefer(ALICE, weekday=MONDAY)
    tick_at(team, "03-18T12:01", "03-20T09:00", "03-23T09:00")
    assert sent_to(mailbox) == ["03-09T09:00", "03-18T12:01", "03-23T09:00"]


schedules = st.builds(
    Schedule,
    st.integers(0, 6),
    st.integers(0, 23).map(time),
    st.sampled_from(["UTC", "Pacific/Kiritimati", "Pacific/Pago_Pago", "Europe/Berlin"]).map(
        ZoneInfo
    ),
)


@given(st.dictionaries(st.integers(0, 24 * 28), schedules, max_size=8))
def test_however_the_schedule_changes_each_week_has_one_digest(changes):
    schedule, weeks = Schedule(MONDAY, time(9), ZoneInfo("UTC")), [date(2026, 3, 9)]
    start = schedule.time_in(weeks[0])
    for hour in range(24 * 42):
        schedule, now = changes.get(hour, schedule), start + timedelta(hours=hour)
        if week := schedule.due_week(now, since=start, last_week=weeks[-1]):
            weeks.append(week)
    assert weeks[:5] == [date(2026, 3, 9) + timedelta(weeks=n) for n in range(5)]


def test_the_command_takes_the_place_of_that_weeks_scheduled_digest(team, mailbox):
    team.assigned_bug()
    prefer(ALICE, weekday=FRIDAY)
    team.run("digest")
    tick_at(team, "03-06T09:00", "03-13T09:00")
    assert sent_to(mailbox) == ["03-04T12:00", "03-13T09:00"]


def test_joining_or_turning_it_on_sets_off_no_mail(team, mailbox):
    team.catch_up()
    team.assigned_bug()
    prefer(ALICE, is_on=False)
    tick_at(team, "03-09T09:00", "03-10T09:00")
    prefer(ALICE)
    team.add_members(RosterEntry("Erin", ERIN, roles=(Role.ADMIN,)))
    team.assigned_bug()
    tick_at(team, "03-10T09:01", "03-16T09:00")
    assert sent_to(mailbox) == sent_to(mailbox, ERIN) == ["03-16T09:00"]


def test_whoever_is_away_gets_theirs_on_their_return(team, mailbox):
    team.assigned_bug()
    alice = require_member(ALICE)
    add_absence(alice, alice, date(2026, 3, 9), date(2026, 3, 17))
    tick_at(team, "03-09T09:00", "03-16T09:00", "03-18T00:00", "03-18T09:00")
    assert sent_to(mailbox) == ["03-18T00:00"]
