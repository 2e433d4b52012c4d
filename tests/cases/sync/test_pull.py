import json
from datetime import timedelta

import pytest

from tests.support.database import everything_stored
from tests.support.team import (
    ALICE,
    BOB,
    BOT,
    NOBODY,
    TAG,
    on_both_sites,
    on_mozilla,
)
from triage.cases import queries
from triage.cases.sync.models import sync_status
from triage.cases.sync.pull.case_updates import CaseUpdater
from triage.cases.sync.service import preview_sync
from triage.people.pool.roster.roster_file import RosterEntry

SEARCH = "/rest/bug"


def test_a_bug_that_was_never_tagged_is_no_case(team):
    bugs = [team.file(""), team.file("[qf:meta]"), team.file("[qf:p10]")]
    team.sync()
    assert [team.case(bug) for bug in bugs] == [None] * 3


def test_tags_are_found_in_any_case_and_with_stray_spaces(team):
    assert team.state(team.assigned_bug("[ QF: Needs-Analysis ]")) == ("assigned", ALICE)


def test_the_products_setting_narrows_the_search(team):
    team.configure(bugzilla={"products": ["Firefox"]})
    core, firefox = team.file(), team.file(component="Firefox::Menus")
    team.sync()
    assert (team.case(core), team.case(firefox).state) == (None, "assigned")


@on_both_sites
def test_it_pages_past_a_silent_cut(team):
    team.site.store.max_search_results = 3
    for _ in range(11):
        team.file()
    team.sync()
    team.wait(hours=1)
    team.sync()
    team.sync()
    assert queries.state_counts() == {"assigned": 4, "waiting": 7}


def test_a_quiet_sync_is_incremental_and_rewrites_no_bug(team):
    for _ in range(30):
        team.file()
    team.sync()
    team.wait(hours=1)
    team.sync()
    team.sandbox.requests.clear()
    before = everything_stored()

    team.sync()
    searches = [request.query for request in team.sandbox.requests if request.path == SEARCH]
    assert all("last_change_time" in query or "id" in query for query in searches)
    assert len(team.sandbox.requests) <= 7
    after = everything_stored()
    assert [name for name in before if before[name] != after[name]] == ["sync_status"]


def test_a_comment_in_the_second_of_a_reading_is_not_missed(team):
    bug = team.file("[qf:p1]")
    team.wait(seconds=-2)
    team.sync()
    team.site.edit(bug, BOB, comment={"body": "Same second."})
    team.sync()
    assert team.case(bug).bug.comments[-1].text == "Same second."


def test_r11_a_renamed_component_is_noticed_although_no_time_moves(team):
    team.add_members(RosterEntry("Alice", ALICE, ("Core::Graphics",)))
    bug = team.assigned_bug(component="Core::Graphics")
    team.sync()
    team.site.rename_component("Core", "Graphics", "Painting")
    warnings = team.sync().warnings
    assert warnings == ["No component in Bugzilla matches the key component Core::Graphics."]
    assert str(team.case(bug).location) == "Core::Painting"


def test_the_daily_sweep_finds_a_bug_whose_time_did_not_move(team):
    team.sync()
    bug = team.file(creation_time="2020-01-01T00:00:00Z", last_change_time="2020-01-01T00:00:00Z")
    team.sync()
    assert team.case(bug) is None
    team.wait(days=1)
    team.sync()
    assert team.case(bug).is_inherited


def test_r13_closed_and_untagged_bugs_free_their_slots_and_a_reopened_one_returns(team):
    team.add_members(RosterEntry("Bob", BOB, capacity=0))
    duplicate, untagged, *waiting = [team.file() for _ in range(4)]
    team.sync()
    team.edit(duplicate, dupe_of=waiting[0])
    team.edit(untagged, whiteboard="[other]")

    team.sync()
    assert team.case(duplicate).state_reason == f"Resolved as a duplicate of bug {waiting[0]}."
    assert team.case(untagged).state_reason == "Our tag was removed."
    assert [team.state(bug) for bug in waiting] == [("assigned", ALICE)] * 2
    assert team.shown(untagged) == ("[other]", NOBODY, [])

    team.edit(duplicate, status="CONFIRMED")
    team.sync()
    assert (team.state(duplicate), team.shown(duplicate)[1]) == (("waiting", None), NOBODY)
    team.analyze(waiting[0])
    team.analyze(waiting[1])
    team.sync()
    assert (team.state(duplicate), team.case(duplicate).round) == (("assigned", ALICE), 2)
    kinds = [kind for kind, _ in team.events(duplicate)]
    assert kinds == ["inherited", "assigned", "closed", "reopened", "released", "assigned"]


@pytest.mark.parametrize("we_still_see_it", [False, True])
def test_a_restricted_bug_is_erased_and_comes_back_with_its_history(team, we_still_see_it):
    if we_still_see_it:
        team.site.add_user(BOT, groups=["editbugs", "core-security"])
    bug = team.analyzed_bug(f"{TAG} hush", summary="hush", comments=[{"text": "hush"}])
    team.approve(bug)
    team.wait(seconds=2)
    team.site.restrict(bug)

    team.sync()
    assert (team.case(bug).state, team.case(bug).bug) == ("closed", None)
    assert "hush" not in repr(everything_stored())
    assert team.write_states(bug)[-1] == ("approve", "set_aside")

    team.site.unrestrict(bug)
    team.sync()
    case = team.case(bug)
    assert (case.state, case.priority, case.analysis.text) == ("analyzed", None, "Cache the style.")


def test_a_private_comment_is_not_mirrored_even_if_we_may_read_it(team):
    team.site.add_user(BOT, groups=["editbugs", "insiders"])
    bug = team.assigned_bug(comments=[{"text": "public"}, {"text": "hush", "is_private": True}])
    assert [comment.text for comment in team.case(bug).bug.comments] == ["public"]


@pytest.mark.parametrize(
    "reply",
    [
        (502, "<html>Bad gateway</html>"),
        (200, "<html>Maintenance</html>"),
        (200, ""),
        (200, "{}"),
        (200, '{"bugs": []}'),
        (200, json.dumps({"error": True, "code": 100500, "message": "Deadlock"})),
    ],
)
def test_a_failed_or_partial_pull_closes_nothing(team, reply):
    bugs = [team.file() for _ in range(6)]
    team.sync()
    team.wait(hours=1)
    team.sync()
    last_good = sync_status().succeeded_at
    team.site.store.max_search_results = 2
    by_id = {"when": lambda request: "id" in request.query, "skip": 1, "times": None}
    team.sandbox.intercept("GET", SEARCH, respond=reply, **by_id)

    report = team.sync()
    assert report.error
    assert not report.is_complete
    assert "closed" not in [team.case(bug).state for bug in bugs]
    assert (sync_status().succeeded_at, sync_status().error) == (last_good, report.error)


def test_what_changed_during_an_outage_is_found_after_it(team):
    team.sync()
    bug = team.file()
    team.wait(hours=6)
    team.sandbox.intercept("GET", SEARCH, respond=(503, ""))
    assert team.sync().error
    team.sync()
    assert (team.case(bug).state, sync_status().error) == ("assigned", "")


@pytest.mark.parametrize("field", ["whiteboard", "component", "resolution", "groups"])
def test_r12_one_bug_that_lacks_a_field_stops_no_other(team, field):
    odd, *others = [team.file() for _ in range(50)]

    def drop_field(reply):
        for bug in reply["bugs"]:
            if bug["id"] == odd:
                del bug[field]

    fault = team.sandbox.intercept("GET", SEARCH, rewrite=drop_field, times=None)
    assert team.sync().warnings == [
        f"Bug {odd} was skipped. Bugzilla's reply lacks the field {field}."
    ]
    assert all(team.case(bug) for bug in others)

    fault.remove()
    team.wait(hours=1)
    assert team.sync().warnings == []
    assert team.case(odd).state == "waiting"

    team.sandbox.intercept("GET", SEARCH, rewrite=drop_field, times=None)
    team.sync()
    assert team.case(odd).state == "waiting"


def test_a_bug_restricted_in_mid_pull_does_not_fail_its_batch(team):
    bugs = [team.file() for _ in range(5)]
    team.sandbox.intercept("GET", r".*/comment", before=lambda: team.site.restrict(bugs[2]))
    assert team.sync().error == ""
    assert [team.case(bug) is not None for bug in bugs] == [True, True, False, True, True]
    assert team.sync().warnings == []


def test_a_fault_of_ours_on_one_bug_stops_no_other(team, monkeypatch):
    odd, other = team.file(), team.file()
    follow = CaseUpdater.follow

    def failing_late(follower):
        follow(follower)
        assert follower.bug.id != odd

    monkeypatch.setattr(CaseUpdater, "follow", failing_late)
    assert "was skipped" in team.sync().warnings[0]
    assert (team.case(odd), team.case(other).state) == (None, "assigned")


def test_text_that_a_database_would_refuse_is_stored(team):
    bug = team.assigned_bug(f"{TAG}\0", summary="a\0b", comments=[{"text": "c\0d"}])
    team.analyze(bug, next_steps="e\0f")
    team.sync()
    assert team.case(bug).bug.summary == "a\ufffdb"
    assert team.shown(bug)[0] == "[qf:analyzed]\0"


@on_mozilla
def test_a_lagging_replica_does_not_undo_an_analysis(team):
    bug = team.assigned_bug()
    team.site.store.replica_lag = timedelta(minutes=4)
    team.analyze(bug)
    for _ in range(3):
        team.sync()
    assert team.state(bug) == ("analyzed", ALICE)
    assert [kind for kind, _ in team.events(bug)] == ["inherited", "assigned", "analyzed"]


@on_mozilla
def test_a_tag_that_a_replica_shows_late_is_still_found(team):
    bug = team.file("")
    team.sync()
    team.site.store.replica_lag = timedelta(minutes=4)
    team.edit(bug, whiteboard=TAG)
    team.wait(minutes=3)
    team.sync()
    assert team.case(bug) is None
    team.wait(minutes=5)
    team.sync()
    assert team.case(bug).state == "assigned"


def test_a_dry_run_tells_what_would_happen_and_changes_nothing(team):
    team.file()
    before = everything_stored()
    report = preview_sync()
    assert [happening.kind for happening in report.happenings] == ["inherited", "assigned"]
    assert [write.title for write in report.open_writes] == ["Assignment"]
    assert (everything_stored(), team.requests("PUT")) == (before, [])


def test_a_bug_that_lost_its_tag_while_hidden_is_released_by_the_next_sweep(team):
    team.site.add_user(BOT, groups=["editbugs", "core-security"])
    bug = team.assigned_bug()
    team.site.restrict(bug)
    team.sync()
    team.edit(bug, ALICE, whiteboard="")
    team.site.unrestrict(bug)
    team.sync(sweep=True)
    assert (team.case(bug).state, team.shown(bug)) == ("closed", ("", NOBODY, []))


def test_a_bug_that_has_gone_back_in_time_for_good_is_listed(team):
    bug = team.assigned_bug()
    team.sync()
    team.wait(hours=2)

    def restore_backup(reply):
        for each in reply["bugs"]:
            each |= {"last_change_time": "2020-01-01T00:00:00Z", "whiteboard": ""}

    team.sandbox.intercept("GET", SEARCH, rewrite=restore_backup, times=None)
    assert "shows an older state" in team.sync().warnings[0]
    assert team.case(bug).state == "assigned"
