"""What is particular to Mozilla's field: its three queries, and the stages that it cannot show."""

import re

import pytest

from tests.support.schemes import under
from tests.support.team import ALICE, BOB, CORY, ERIN, NOBODY, ONE_BUG, RITA, TESS, on_both_sites
from tests.support.visitor import Visitor
from triage.cases.analysis import actions, questions
from triage.cases.enums import Source
from triage.notifications.digests.rendering import digest_for
from triage.people.accounts.members import require_member
from triage.people.pool.roster.roster_file import RosterEntry

pytestmark = under("impact")

FIELD, PENDING = "cf_performance_impact", "pending-needinfo"
ASK_RITA = [{"name": "needinfo", "status": "?", "requestee": RITA}]
CLEAR = [{"name": "needinfo", "status": "X"}]


def confirmed(team, outcome):
    bug = team.assigned_bug()
    alice = require_member(ALICE)
    team.file("", id=9)
    actions.submit_outcome(
        bug, alice, Source.WEB, outcome=outcome, explanation="So.", duplicate_of="9"
    )
    team.approve(bug)
    team.sync()
    return bug


@on_both_sites
def test_the_queue_is_what_mozillas_three_queries_find(team):
    found = [
        team.file("", "Core::Graphics", **{FIELD: "?"}),
        team.file("", "Core::Performance"),
        team.file("", "Core::Performance: Memory", keywords=["metabolism"]),
        team.file("", "Core::Graphics", **{FIELD: PENDING}),
    ]
    others = [
        team.file("[qf:needs-analysis]", "Core::Graphics"),
        team.file("", "Core::Performance", keywords=["meta"]),
        team.file("", "Core::Performance Monitoring"),
        team.file("", "Firefox::Performance"),
        team.file("", "Core::Graphics", flags=ASK_RITA, **{FIELD: PENDING}),
        team.file(resolution="FIXED"),
    ]
    team.sync()
    assert [(team.case(bug).state, team.shown(bug)[0]) for bug in found] == [("assigned", "?")] * 4
    assert [team.case(bug) for bug in others] == [None] * 6


@pytest.mark.parametrize(
    ("fields", "edit"),
    [({FIELD: PENDING, "flags": ASK_RITA}, {"flags": CLEAR}), ({}, {"component": "Performance"})],
    ids=["answered", "moved"],
)
def test_an_old_bug_arrives_when_a_query_first_finds_it(team, fields, edit):
    bug = team.assigned_bug("", "Core::Graphics", **fields)
    team.wait(hours=5)
    team.edit(bug, RITA, **edit)
    moment = team.clock.now()
    team.sync()
    assert (team.events(bug)[0], team.case(bug).tagged_at) == (("tagged", RITA), moment)


def test_a_flagged_bug_may_leave_the_component_but_an_unflagged_one_then_drops_out(team):
    team.add_members(RosterEntry("Alice", ALICE, capacity=1), RosterEntry("Bob", BOB, capacity=0))
    bugs = [team.assigned_bug(""), team.assigned_bug("")]
    for bug in bugs:
        team.edit(bug, ERIN, component="Graphics")
    team.sync()
    assert [team.case(bug).state for bug in bugs] == ["assigned", "closed"]
    assert team.events(bugs[1])[-1] == ("closed", ERIN)


def test_a_waiting_bug_is_passed_over_while_someone_elses_question_is_open(team):
    team.add_members(RosterEntry("Alice", ALICE, capacity=0), RosterEntry("Bob", BOB, capacity=0))
    bug = team.assigned_bug()
    team.mark(bug, PENDING, flags=ASK_RITA)
    team.add_members(RosterEntry("Alice", ALICE, capacity=1))
    team.sync()
    assert team.case(bug).state_reason.startswith("For an answer")
    team.edit(bug, RITA, flags=CLEAR)
    team.sync()
    assert team.shown(bug) == ("?", ALICE, [])


def test_an_analysis_ends_our_question_but_not_someone_elses(team):
    ours, theirs = team.assigned_bug(), team.assigned_bug()
    questions.ask(ours, require_member(ALICE), Source.WEB, question="Which page?")
    team.mark(theirs, PENDING, flags=ASK_RITA)
    team.sync()
    team.analyze(ours)
    team.analyze(theirs)
    team.sync()
    assert [team.shown(bug)[::2] for bug in (ours, theirs)] == [("?", []), (PENDING, [RITA])]
    team.mark(theirs, "?", flags=CLEAR)
    assert (team.sync().happenings, team.case(theirs).state) == ([], "analyzed")


def test_setting_the_flag_anew_between_two_syncs_sends_an_analysis_back(team):
    bug = team.analyzed_bug()
    team.mark(bug, "---", TESS)
    team.mark(bug, "?", TESS)
    team.sync()
    assert (team.state(bug), ("sent_back", "Tess") in team.events(bug)) == (
        ("assigned", ALICE),
        True,
    )


@pytest.mark.parametrize(("outcome", "value"), [("duplicate", "---"), ("not_performance", "none")])
def test_a_confirmed_bug_stays_out_of_the_queue_until_it_is_flagged(team, outcome, value):
    bug = confirmed(team, outcome)
    team.edit(bug, RITA, "Thanks.")
    assert (team.sync(sweep=True).happenings, team.shown(bug)) == ([], (value, NOBODY, []))
    team.mark(bug, "?")
    team.sync()
    assert (team.case(bug).state, team.case(bug).round) == ("assigned", 2)


def test_a_confirmed_bug_that_is_reopened_in_a_performance_component_returns(team):
    bug = confirmed(team, "cannot_reproduce")
    for edit in ({"status": "RESOLVED", "resolution": "WORKSFORME"}, {"status": "CONFIRMED"}):
        team.edit(bug, **edit)
        team.sync(sweep=True)
    assert team.case(bug).state == "assigned"


def test_a_profilers_own_rating_is_their_analysis_for_the_team_to_confirm(team):
    bug = team.assigned_bug()
    team.mark(bug, "low", ALICE, comment="It is all reflow.")
    team.sync()
    case = team.case(bug)
    assert (case.analysis.text, case.analysis.priority) == ("It is all reflow.", "low")
    assert (case.state, case.unconfirmed_priority) == ("analyzed", "low")


def test_a_profiler_may_take_a_bug_and_analyze_it_in_one_edit(team):
    team.add_members(RosterEntry("Alice", ALICE, capacity=0), RosterEntry("Bob", BOB, capacity=0))
    bug = team.assigned_bug()
    team.edit(bug, BOB, "It is all reflow. I suggest low.", assigned_to=BOB)
    team.sync()
    assert (team.state(bug), team.case(bug).suggested_priority) == (("analyzed", BOB), "low")


@pytest.mark.parametrize(("by", "text"), [(ERIN, "I suggest high."), (ALICE, "CPU use is high.")])
def test_other_comments_are_no_analysis(team, by, text):
    bug = team.assigned_bug()
    team.edit(bug, by, text)
    assert (team.sync().happenings, team.case(bug).state) == ([], "assigned")


def test_a_rating_that_our_write_undid_without_sending_the_field_is_put_back(team):
    bug = team.assigned_bug()
    team.analyze(bug)
    team.sandbox.intercept(
        "PUT", ONE_BUG, overlap=lambda: team.site.edit(bug, TESS, **{FIELD: "low"})
    )
    team.sync()
    assert (team.shown(bug)[0], team.case(bug).priority) == ("low", "low")


def test_a_refused_rating_names_the_group_on_the_write_and_in_the_check(team):
    team.site.reserve_field(FIELD, "perf-triage-team")
    bug = team.analyzed_bug()
    team.approve(bug)
    (write,) = team.sync().open_writes
    assert (write.state, "group perf-triage-team" in write.reason) == ("failed", True)
    result = team.run("check")
    assert (result.exit_code, "refused 1 write" in result.stdout) == (1, True)


def test_nothing_that_people_read_speaks_of_tags(team):
    bugs = [team.analyzed_bug(), team.analyzed_bug(), team.assigned_bug()]
    team.approve(bugs[0])
    team.send_back(bugs[1])
    team.analyze(bugs[2])
    team.sync()
    paths = ["/", "/bugs", "/bugs?state=declined", "/review", "/intake", "/guide", "/examples"]
    paths += [f"/bugs/{bug}" for bug in bugs]
    texts = [comment for bug in bugs for comment in team.our_comments(bug)]
    for email in (ALICE, TESS, CORY):
        visitor, digest = Visitor(team, email), digest_for(require_member(email))
        pages = [visitor.open(path) for path in paths]
        assert {page.status for page in pages} == {200}
        texts += [*(page.text for page in pages), digest.body if digest else ""]
    assert re.findall(r"(?i)\b(?:p[1-5]|qf|tag(?:s|ged)?|whiteboard)\b", "\n".join(texts)) == []
