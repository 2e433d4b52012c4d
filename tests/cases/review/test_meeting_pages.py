import pytest

from tests.support.team import ALICE, BOB, CORY, ERIN, TESS
from tests.support.visitor import Visitor
from triage.people.pool.roster.roster_file import RosterEntry


@pytest.fixture
def bugs(team):
    team.catch_up()  # So that none of them is inherited.
    return [team.analyzed_bug(summary=f"Slow *{number}*") for number in range(4)]


def start(team):
    return Visitor(team, TESS).open("/meeting").submit("Start the meeting")


def test_a_meeting_goes_from_bug_to_bug_and_ends_in_minutes(team, bugs):
    page = start(team).submit("Approve with", priority="p3", note="Rare.\n# Very")
    page = page.submit("Send back to", reason="Where?").submit("Defer")
    assert page.bugs == [bugs[3]]
    team.catch_up()
    page = page.submit("Approve as p1")
    assert "Approved as p3 Written to Bugzilla" in page.text_of(f"[data-bug='{bugs[0]}']")
    assert "On its way to Bugzilla" in page.text_of(f"[data-bug='{bugs[3]}']")

    page = page.submit("End the meeting")
    team.approve(bugs[2])  # Afterwards, so not in these minutes.
    link = f"{team.sandbox.url}/show_bug.cgi?id="
    assert page.visitor.open(f"{page.path}.md").response.text == (
        "# Performance triage, 2026-03-04\n\nChair: Tess\n\n## Approved\n\n"
        f"- [Bug 1]({link}1): Slow \\*0\\*\n  - **p3** (suggested: p1)\n"
        "  - Analyzed by Alice, in Core::Layout\n  - Decided by Tess: Rare. \\# Very\n"
        f"- [Bug 4]({link}4): Slow \\*3\\*\n  - **p1**\n  - Analyzed by Bob, in Core::Layout\n"
        "  - Decided by Tess\n\n## Sent back\n\n"
        f"- [Bug 2]({link}2): Slow \\*1\\*\n"
        "  - Analyzed by Bob, in Core::Layout\n  - Decided by Tess: Where?\n\n"
        f"## Deferred\n\n- [Bug 3]({link}3): Slow \\*2\\*\n  - Deferred by Tess\n"
    )


def test_the_agenda_keeps_its_order_and_newcomers_go_last(team):
    low = team.assigned_bug()
    team.analyze(low, priority="p5")
    tess = start(team).visitor
    high = team.analyzed_bug()
    page = tess.open("/meeting")
    assert page.bugs == [low]
    page.submit("Add 1 new analysis")
    assert tess.open("/meeting").bugs == [low, high]


def test_undo_on_the_next_screen_goes_back_to_the_slip(team, bugs):
    page = start(team).submit("Approve as p1").submit(f"Undo the decision on {bugs[0]}")
    assert (page.bugs, team.case(bugs[0]).state) == ([bugs[0]], "analyzed")


def test_a_second_decision_is_refused_and_its_text_is_shown(team, bugs):
    page = start(team)
    team.approve(bugs[0])
    page = page.submit("Send back to", reason="Too vague.")
    assert (page.status, team.case(bugs[0]).state) == (422, "approved")
    assert "has been approved" in page.text_of("[role=alert]")
    assert "not saved Too vague." in page.text


def test_what_happened_since_the_analysis_is_shown(team, bugs):
    tess = start(team).visitor
    team.edit(bugs[0], ERIN, "It is the paint.", component="Graphics")
    team.edit(bugs[1], status="RESOLVED", resolution="FIXED")
    team.site.restrict(bugs[2])
    team.catch_up()
    warning = "Since its analysis, this bug got 1 comment and was moved to Core::Graphics."
    assert tess.open("/review").text_of(".notice.warning") == warning
    page = tess.open(f"/meeting/bugs/{bugs[0]}")
    assert warning in page.text
    assert page.submit("Approve as p1").bugs == [bugs[3]]
    assert "Resolved as FIXED. It needs no decision." in tess.open(f"/meeting/bugs/{bugs[1]}").text
    for address in ("/meeting", f"/meeting/bugs/{bugs[2]}", "/meeting/1/minutes"):
        assert "2\\*" not in (text := tess.open(address).text)
        assert "*2*" not in text


def test_the_selected_are_approved_together_or_not_at_all(team, bugs):
    page = Visitor(team, TESS).open("/review")
    values = [box["value"] for box in page.html.select("[form=bulk]")]
    team.send_back(bugs[3])
    assert "Nothing was approved" in page.submit("Approve the selected", bug=values).text
    assert team.case(bugs[0]).state == "analyzed"
    assert page.submit("Approve the selected", bug=values[:2]).bugs == [bugs[2]]


def test_anyone_nominates_and_a_triager_decides(team):
    bug = team.file("", comments=[{"text": "It crawls."}])
    page = Visitor(team, BOB).open("/intake").submit("Nominate", reference="nonsense")
    assert "not a bug's number" in page.text_of(".field-error")
    assert "being looked up" in page.submit("Nominate", reference=f"bug {bug}").text
    page.submit("Nominate", reference="404")
    team.catch_up()
    page = Visitor(team, TESS).open("/intake")
    assert all(
        text in page.text for text in ("It crawls.", "404 was nominated but cannot be added")
    )
    assert page.submit("Send for analysis").bugs == []
    assert team.case(bug).state == "waiting"


def test_a_measure_on_the_backlog_is_previewed_first(team):
    team.add_members(RosterEntry("Alice", ALICE, capacity=0), RosterEntry("Bob", BOB, capacity=0))
    first, second = team.assigned_bug(), team.assigned_bug()
    cory = Visitor(team, CORY)
    cory.open(f"/bugs/{second}").submit("Mark urgent")
    page = cory.open("/backlog")
    assert page.bugs == [second, first]
    page = page.submit("Decline the selected", bug=[first])
    assert (page.text_of(".field-error"), len(page.html.select("[checked]"))) == (
        "Enter the reason.",
        1,
    )
    page = page.submit("Decline the selected", bug=[first], reason="Stale.")
    assert (page.bugs, team.case(first).state) == ([first], "waiting")
    assert page.submit("Decline 1 bug").bugs == [second]
