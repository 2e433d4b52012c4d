import re

import pytest

from tests.support.program import Program
from tests.support.schemes import under, under_both_schemes
from tests.support.team import ALICE, CORY, ERIN, LAYOUT_OWNER, NOBODY, ONE_BUG, REFUSED, TESS
from tests.support.visitor import Visitor
from triage.cases import queries
from triage.cases.enums import Source
from triage.cases.follow_up.unowned import INHERITED_PER_WEEK, reconsider
from triage.cases.review.undo import undo
from triage.cases.sync.held_writes import discard_writes
from triage.core.db import db
from triage.lib.errors import InputError
from triage.notifications.digests.rendering import digest_for, team_summary
from triage.people.accounts.members import require_member


def approved_bug(team, *arguments, priority=None, **fields):
    bug = team.analyzed_bug(*arguments, **fields)
    team.approve(bug, priority=priority)
    team.catch_up()
    return bug


def returned_after(team, **duration):
    team.wait(**duration)
    team.catch_up()
    return [case.bug_id for case in db.session.scalars(queries.select_returned())]


def decide(bug, by=TESS, **fields):
    return reconsider(bug, require_member(by), Source.WEB, **fields)


@pytest.fixture
def bug(team):
    bug = approved_bug(team)
    assert returned_after(team, days=14) == [bug]
    return bug


def test_only_an_urgent_bug_without_an_owner_returns_and_nothing_is_written(team):
    unowned = approved_bug(team)
    approved_bug(team, priority="p3")
    approved_bug(team, assigned_to=ERIN)
    approved_bug(team, "[qf:needs-analysis][No-Nag]")
    since, writes = team.case(unowned).state_since, len(team.requests("PUT"))
    assert team.shown(unowned)[1] == LAYOUT_OWNER  # The component's default is no owner.
    assert returned_after(team, days=13) == []
    assert returned_after(team, days=1) == returned_after(team, days=1) == [unowned]
    assert (team.state(unowned)[0], team.case(unowned).state_since) == ("approved", since)
    assert team.events(unowned).count(("returned", "Perf Triage")) == 1
    assert len(team.requests("PUT")) == writes


@pytest.mark.parametrize(
    "edit",
    [
        {"assigned_to": ERIN},
        {"whiteboard": "[qf:p1][no-nag]"},
        {"whiteboard": "[qf:p3]"},
        {"status": "RESOLVED", "resolution": "FIXED"},
        {"groups": {"add": ["core-security"]}},
    ],
)
def test_it_leaves_by_itself(team, bug, edit):
    team.site.add_user(TESS, groups=["editbugs", "core-security"])
    team.edit(bug, TESS, **edit)
    assert returned_after(team, seconds=1) == []
    assert queries.count_returned() == 0


def test_it_comes_back_when_its_owner_lets_go(team, bug):
    team.edit(bug, assigned_to=ERIN)
    assert returned_after(team, days=1) == []
    team.edit(bug, assigned_to=NOBODY)
    assert returned_after(team, days=1) == [bug]


def test_a_bug_that_is_raised_later_gets_its_two_weeks(team):
    bug = approved_bug(team, priority="p3")
    team.wait(days=30)
    team.edit(bug, TESS, whiteboard="[qf:p1]")
    assert returned_after(team, days=0) == []
    assert returned_after(team, days=14) == [bug]


def test_a_bug_whose_approval_has_not_reached_bugzilla_stays_away(team):
    bug = team.analyzed_bug()
    team.configure(bugzilla={"write": False})
    team.approve(bug)
    assert returned_after(team, days=20) == []


def test_a_kept_bug_returns_after_another_period_and_stays_an_example(team, bug):
    writes, since = len(team.writes(bug)), team.case(bug).state_since
    decide(bug, note="Planned for May.")
    assert Visitor(team, ALICE).open("/examples").text.count("Cache the style.") == 1
    assert returned_after(team, days=13) == []
    assert returned_after(team, days=1) == [bug]
    assert (len(team.writes(bug)), team.case(bug).state_since) == (writes, since)


def test_another_priority_is_written_once_and_ends_the_matter(team, bug):
    decide(bug, priority="p3", note="Nobody misses it.")
    assert returned_after(team, days=30) == []
    assert (team.shown(bug)[0], team.case(bug).priority) == ("[qf:p3]", "p3")
    assert "Changed from [qf:p1] to [qf:p3] by Tess" in team.our_comments(bug)[-1]


@under_both_schemes
@pytest.mark.parametrize("is_delivered", [False, True])
@pytest.mark.parametrize("verdict", ["top", "lower", "send back"])
def test_each_decision_can_be_undone(team, words, verdict, is_delivered):
    team.site.add_keyword("perf:pageload")
    bug = team.assigned_bug()
    team.analyze(bug, impact="pageload-impact=some")
    team.approve(bug)
    team.catch_up()
    assert returned_after(team, days=14) == [bug]
    shown, since = team.shown(bug), team.case(bug).state_since
    team.send_back(bug) if verdict == "send back" else decide(bug, priority=getattr(words, verdict))
    if is_delivered:
        assert returned_after(team, seconds=1) == []
    undo(bug, require_member(TESS), Source.WEB)
    assert returned_after(team, seconds=1) == returned_after(team, seconds=1) == [bug]
    case = team.case(bug)
    assert (team.shown(bug), case.priority, case.state_since) == (shown, words.top, since)
    assert team.site.bug(bug)["keywords"] == ["perf:pageload"]
    assert "Cache the style." in Visitor(team, ALICE).open("/examples").text


@under("impact")
def test_under_the_field_no_page_or_mail_speaks_of_tags(team, bug):
    tess = Visitor(team, TESS)
    item = tess.open("/meeting").submit("Start the meeting")
    texts = [item.text, tess.open("/review").text, digest_for(require_member(TESS)).body]
    item.submit("Give it this priority", priority="medium", note="Rare.")
    team.analyzed_bug()
    assert team.shown(bug)[0] == "medium"
    assert Program(team, TESS).items("/meetings/1/agenda")[0]["decision"]["unowned"]
    pages = ("/intake/lingering", "/insights", "/approved", "/meeting/1/minutes", f"/bugs/{bug}")
    texts += [tess.open(page).text for page in pages]
    texts += [digest_for(require_member(ALICE)).body, team_summary().body, *team.our_comments(bug)]
    assert (
        re.findall(r"\b(?:(?:un)?tag(?:s|ged)?|p[1-5]|qf)\b", " ".join(texts), re.IGNORECASE) == []
    )


def test_an_undone_send_back_does_not_excuse_a_later_one(team, bug):
    team.send_back(bug)
    undo(bug, require_member(TESS), Source.WEB)
    team.catch_up()
    team.send_back(bug)
    assert "Cache the style." not in Visitor(team, ALICE).open("/examples").text


def test_a_discarded_change_of_priority_puts_it_back(team, bug):
    decide(bug, priority="p3")
    team.sandbox.intercept("PUT", ONE_BUG, respond=REFUSED)
    team.sync()
    discard_writes(bug, require_member(CORY), Source.WEB)
    assert (returned_after(team, seconds=1), team.case(bug).priority) == ([bug], "p1")


@pytest.mark.parametrize(
    ("fields", "words"),
    [({"by": ALICE}, "triager"), ({"priority": "p9"}, "not a priority"), ({"seen": 1}, "changed")],
)
def test_a_wrong_decision_changes_nothing(team, bug, fields, words):
    with pytest.raises(InputError, match=words):
        decide(bug, **fields)
    assert team.case(bug).is_returned


def test_an_approved_bug_that_has_not_returned_takes_no_decision(team):
    bug = approved_bug(team)
    with pytest.raises(InputError, match="not on the agenda"):
        decide(bug)
    with pytest.raises(InputError, match="has been approved"):
        team.send_back(bug)


def test_inherited_bugs_return_a_few_a_week(team):
    bugs = [team.file("[qf:p1]") for _ in range(INHERITED_PER_WEEK + 2)]
    team.catch_up()
    ours = approved_bug(team)
    first = bugs[:INHERITED_PER_WEEK]
    assert returned_after(team, days=14) == [*first, ours]
    for bug in first:
        decide(bug, priority="p3")
    assert returned_after(team, days=6) == [ours]
    assert returned_after(team, days=1) == [*bugs[INHERITED_PER_WEEK:], ours]


def test_the_meeting_has_a_section_for_them_and_so_have_its_minutes(team):
    kept, lowered, sent_back, taken = (approved_bug(team) for _ in range(4))
    returned_after(team, days=14)
    analyzed, tess = team.analyzed_bug(), Visitor(team, TESS)
    review = tess.open("/review")
    assert review.bugs == [kept, lowered, sent_back, taken, analyzed]
    assert review.text_of("h2.section") == "Urgent bugs without an owner Analyses"

    page = tess.open("/meeting").submit("Start the meeting").submit("Keep as p1")
    refused = page.submit("Give it this priority", note="Rare.")
    assert (refused.status, refused.text_of("textarea")) == (422, "Rare.")
    page = refused.submit("Give it this priority", priority="p3")
    team.edit(taken, assigned_to=ERIN)
    team.catch_up()
    assert page.submit("Send back to", reason="Still slow?").bugs == [analyzed]
    assert team.state(sent_back)[0] == "assigned"
    agenda = tess.open("/meeting")
    assert agenda.text_of(".row-end").startswith("Kept as p1 Changed to p3")
    assert "Settled meanwhile" in agenda.text_of(f"[data-bug='{taken}']")

    minutes = tess.open("/meeting/1/minutes.md").response.text
    section = minutes.partition("## Urgent bugs without an owner")[2].partition("## ")[0]
    outcomes = [part.splitlines()[1] for part in section.split("- [Bug ")[1:]]
    assert outcomes == ["  - Kept", "  - Priority changed", "  - Sent back", "  - Not decided"]


def test_programs_and_commands_decide_too(team, bug):
    tess = Program(team, TESS)
    assert [item["bug"] for item in tess.items("/review/unowned")] == [bug]
    assert tess.post(f"/cases/{bug}/reconsideration", note="Soon.")["priority"] == "p1"
    assert tess.items("/review/unowned") == []
    returned_after(team, days=14)
    assert "no owner" in team.run("queue", "--all").stdout
    assert "is p5 now" in team.run("reconsider", bug, "--as", TESS, "--priority", "p5").stdout
    assert team.run("reconsider", bug, "--as", TESS).exit_code == 2
