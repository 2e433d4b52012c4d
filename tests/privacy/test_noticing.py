"""How soon a restriction or a private comment is noticed, and what follows."""

import pytest
import sqlalchemy as sa

from jobs import insights
from tests.privacy.onlooker import markers_in, stored
from tests.support.follow_up import tick
from tests.support.program import Program
from tests.support.team import ALICE, BOB, BOT, CORY, ONE_BUG, TAG, on_both_sites
from tests.support.visitor import Visitor
from triage.cases.queries import profiler_loads
from triage.cases.sync.pull import closed_cases
from triage.core.db import db
from triage.insights.models import BugContribution
from triage.notifications.dispatch import queue_notifications
from triage.people.pool.roster.roster_file import RosterEntry

either_key = pytest.mark.parametrize("groups", [[], ["core-security", "insiders"]])


def closed_bugs(team, count, **fields):
    """Resolved and without a tag, so that no search for tags finds them."""
    bugs = [team.file(**fields) for _ in range(count)]
    team.sync()
    for bug in bugs:
        team.edit(bug, status="RESOLVED", resolution="FIXED", whiteboard="")
    team.sync()
    team.wait(hours=1)
    team.sync()
    return bugs


@either_key
def test_r10_a_restricted_bug_frees_its_profiler_and_leaves_only_its_number(team, mailbox, groups):
    team.site.add_user(BOT, groups=["editbugs", *groups])
    team.add_members(RosterEntry("Alice", ALICE, capacity=1), RosterEntry("Bob", BOB, capacity=0))
    bug, waiting = team.file(summary="hushsummary"), team.file(summary="The next one")
    team.sync()
    queue_notifications()
    alice, cory = Visitor(team, ALICE), Visitor(team, CORY)
    assert "hushsummary" in alice.open("/").text
    assert "hushsummary" in team.run("digest", "--dry-run").output
    assert team.state(waiting) == ("waiting", None)

    team.site.restrict(bug)
    team.sync()
    assert (team.state(waiting), list(profiler_loads().values())) == (("assigned", ALICE), [1])
    assert alice.open("/").bugs == [waiting]
    assert alice.open(f"/bugs/{bug}").status == 404

    tick()
    team.run("digest")
    team.wait(days=30)  # Long past its due date.
    tick()
    mails = "".join(mail.as_string() for mail in mailbox.mails)
    assert "The next one" in mails
    assert "hushsummary" not in mails
    assert f"/bugs/{bug}" not in mails

    cory = Visitor(team, CORY)  # The earlier session has run out.
    listed, page = cory.open("/bugs?state=closed"), cory.open(f"/bugs/{bug}")
    assert listed.bugs == [bug]
    for text in (listed.text_of("[data-bug]"), page.text_of("main")):
        assert str(bug) in text
        assert not any(word in text for word in ("hushsummary", "Alice", "Performance"))


@on_both_sites
@either_key
def test_a_closed_bug_is_hidden_by_the_next_sync_and_leaves_the_insights(team, groups):
    team.site.add_user(BOT, groups=["editbugs", *groups])
    (bug,) = closed_bugs(team, 1, summary="hushsummary")
    insights.run()
    assert db.session.get(BugContribution, bug).facts

    team.site.restrict(bug)
    team.sync()
    insights.run()
    assert (team.case(bug).bug, db.session.get(BugContribution, bug).facts) == (None, [])
    assert "hushsummary" not in stored()
    team.sync(sweep=True)
    assert [kind for kind, _ in team.events(bug)].count("hidden") == 1

    team.site.unrestrict(bug)
    team.sync()
    assert team.case(bug).state_reason == "Resolved as FIXED."


def test_closed_bugs_that_the_key_cannot_see_are_found_in_turn(team, monkeypatch):
    monkeypatch.setattr(closed_cases, "CLOSED_CASES_PER_PULL", 2)
    bugs = closed_bugs(team, 5)
    for bug in bugs:
        team.site.restrict(bug)
    hidden = []
    for _ in range(3):
        team.sync()
        hidden.append(sum(team.case(bug).bug is None for bug in bugs))
    assert hidden == [2, 4, 5]


@either_key
def test_a_private_comment_on_a_closed_bug_does_not_wait_for_its_turn(team, monkeypatch, groups):
    team.site.add_user(BOT, groups=["editbugs", *groups])
    monkeypatch.setattr(closed_cases, "CLOSED_CASES_PER_PULL", 1)
    bugs = closed_bugs(team, 3, comments=[{"text": "hushcomment"}])
    assert "hushcomment" in stored()
    for bug in bugs:
        team.site.set_private(bug, team.site.comments(bug)[0]["id"])
    team.sync()
    assert "hushcomment" not in stored()


def test_closed_cases_cost_a_quiet_sync_two_requests(team):
    def requests_of_a_sync():
        team.sandbox.requests.clear()
        team.sync()
        return len(team.sandbox.requests)

    team.sync()
    without = requests_of_a_sync()
    bugs = closed_bugs(team, 4)
    team.site.restrict(bugs[-1])
    team.sync()
    assert requests_of_a_sync() == without + 2


def test_a_restricted_bug_that_cannot_be_read_is_hidden_and_not_skipped(team):
    def drop_a_field(reply):
        for each in reply["bugs"]:
            each.pop("status", None)

    team.site.add_user(BOT, groups=["editbugs", "core-security"])
    bug = team.assigned_bug()
    team.site.restrict(bug)
    team.sandbox.intercept("GET", "/rest/bug", rewrite=drop_a_field, times=None)
    assert (team.sync().warnings, team.case(bug).bug) == ([], None)


def test_sync_prints_no_step_of_a_bug_that_its_write_found_restricted(team):
    team.site.add_component("Core", "hushcomponent")
    team.add_members(RosterEntry("Alice", ALICE, components=("Core::hushcomponent",)))
    bug = team.file(TAG, "Core::hushcomponent")
    team.sandbox.intercept("GET", ONE_BUG, before=lambda: team.site.restrict(bug))
    team.wait(seconds=2)
    output = team.run("sync").output
    assert "Restricted" in output
    assert (markers_in(output), "Alice" in output) == (set(), False)


def test_no_order_of_a_list_tells_a_restricted_bugs_priority(team):
    lower, urgent = team.file("[qf:p5]"), team.file("[qf:p1]")
    team.sync()
    for bug in (lower, urgent):
        team.site.restrict(bug)
    team.sync()
    cory = Program(team, CORY)
    assert [case["bug"] for case in cory.items("/cases?state=all")] == [lower, urgent]
    assert cory.items("/cases?state=all&sort=priority") == []


def test_sqlite_overwrites_what_is_deleted_whatever_its_build_defaults_to(team):
    if db.engine.dialect.name != "sqlite":
        pytest.skip("This is SQLite's.")
    assert db.session.scalar(sa.text("PRAGMA secure_delete")) == 1
