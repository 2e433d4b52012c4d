from dataclasses import replace
from datetime import date, timedelta

import pytest
from icalendar import Calendar

from tests.support.database import everything_stored
from tests.support.team import ALICE, CAST
from tests.support.visitor import Visitor
from triage.people.pool.terms import change_iteration, start_iteration


@pytest.fixture
def account(team):
    return Visitor(team, ALICE).open("/account").submit("Turn on")


def address_on(account):
    return account.text_of("#feed .secret")


def events(team, account):
    response = Visitor(team).open(address_on(account)).response
    assert response.content_type == "text/calendar; charset=utf-8"
    return Calendar.from_ical(response.data).events


def test_the_feed_has_ones_own_term_and_due_dates_as_whole_days(team, account):
    bug = team.assigned_bug(summary="Slow; très, slow \\ again")
    team.assigned_bug(summary="This is Bob's")
    term, due = events(team, account)
    assert (term.start, term.end) == (date(2026, 3, 4), date(2026, 3, 4) + timedelta(weeks=12))
    assert (due.start, due.end) == (date(2026, 3, 18), date(2026, 3, 19))
    assert due["summary"] == f"Bug {bug} is due: Slow; très, slow \\ again"
    assert due["url"] == f"http://127.0.0.1:5000/bugs/{bug}"


def test_events_keep_their_uid_through_changes(team, account):
    team.assigned_bug()
    before = [event.uid for event in events(team, account)]
    team.wait(days=1)
    team.add_members(replace(CAST[0], components=("Core::Layout",)))
    change_iteration("Spring", date(2026, 4, 30))
    after = events(team, account.submit("Renew"))
    assert [event.uid for event in after] == before
    assert (after[0]["summary"], after[0].end) == ("Profiling pool: Spring", date(2026, 5, 1))
    assert "Core::Layout" in after[0]["description"]


def test_each_iteration_is_an_event(team, account):
    team.wait(days=10)
    start_iteration(ends_on=date.max)
    first, second = events(team, account)
    assert first.end == second.start == date(2026, 3, 14)
    assert first.uid != second.uid


def test_an_analyzed_or_restricted_bug_leaves_the_feed(team, account):
    analyzed, _, restricted = (team.assigned_bug() for _ in range(3))
    assert len(events(team, account)) == 3
    team.analyze(analyzed)
    team.site.restrict(restricted)
    team.catch_up()
    assert [event["summary"] for event in events(team, account)] == ["Profiling pool: Iteration 1"]


def test_renewing_or_turning_off_ends_an_address(team, account):
    stranger, first = Visitor(team), address_on(account)
    assert address_on(account.visitor.open("/account")) == first
    account = account.submit("Renew")
    second = address_on(account)
    assert [stranger.open(each).status for each in (first, second)] == [404, 200]
    assert "Your feed is off" in account.submit("Turn off").text_of("#feed")
    assert stranger.open(second).status == 404


def test_what_the_database_holds_does_not_open_the_feed(team, account):
    ((_, key, *_),) = everything_stored()["calendar_feed"]
    for secret in (key, f"{key}.", f"{key}.é", "%00"):
        assert Visitor(team).open(f"/calendar/{secret}.ics").status == 404
