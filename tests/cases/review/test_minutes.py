import pytest

from tests.support.program import Program
from tests.support.team import ALICE, RITA, TESS
from tests.support.visitor import Visitor
from triage.cases.analysis import questions
from triage.cases.enums import Source
from triage.cases.review.meeting.models import Meeting, MinutesSummary
from triage.core.db import db, transaction
from triage.people.accounts.members import require_member
from triage.people.accounts.models import Role
from triage.people.pool.roster.roster_file import RosterEntry

MINUTES = "/meeting/1/minutes"


@pytest.fixture
def tess(team):
    """She sent back and then approved bug 2, approved 3 and deferred 4. Bug 1 is unanswered."""
    team.catch_up()
    asked = team.assigned_bug(summary="Unanswered")
    questions.ask(asked, require_member(ALICE), Source.WEB, question="Which page?")
    team.catch_up()
    team.wait(days=15)
    bugs = [team.analyzed_bug(summary=f"<b>Slow</b> {name}") for name in ("one", "two", "three")]
    page = Visitor(team, TESS).open("/meeting").submit("Start the meeting")
    page = page.submit("Send back to", reason="Where?")
    team.analyze(bugs[0])
    page = page.submit("Approve as p1").submit("Defer").submit("Approve as p1")
    return page.submit("End the meeting").visitor


def all_forms(team, tess):
    from_api = Program(team, TESS).get("/meetings/1/minutes")["markdown"]
    return (
        tess.open(MINUTES).text_of("#minutes"),
        tess.open(f"{MINUTES}.md").response.text,
        from_api,
    )


def test_minutes_are_rendered_with_every_send_back_and_who_decided(tess):
    page = tess.open(MINUTES)
    headings = [tag.get_text() for tag in page.html.select("#minutes h2")]
    assert headings == ["Approved", "Sent back", "Deferred", "Questions without an answer"]
    text = page.text_of("#minutes")
    assert (text.count("Decided by Tess"), text.count("<b>Slow</b> one")) == (3, 2)
    assert "Decided by Tess: Where?" in text
    assert "Deferred by Tess" in text


def test_ended_minutes_do_not_change(team, tess):
    before = all_forms(team, tess)
    tess.open("/bugs/3").submit("Undo")
    team.edit(2, summary="Renamed", whiteboard="[qf:p5]")
    team.edit(1, RITA, "The front page.", summary="Answered")
    team.edit(4, status="RESOLVED", resolution="FIXED")
    team.add_members(
        RosterEntry("Teresa", TESS, roles=(Role.TRIAGER,)), RosterEntry("Alicia", ALICE)
    )
    team.catch_up()
    assert all_forms(team, tess) == before
    since = tess.open(MINUTES).text_of("#since")
    assert "bug 3 was undone" in since
    assert "bug 2 is not in Bugzilla" in since


def test_the_minutes_of_a_meeting_that_an_earlier_version_ended_open_and_stay(team, tess):
    before = all_forms(team, tess)
    with transaction():
        db.session.get_one(Meeting, 1).minutes = None  # As the upgrade leaves them.
    team.wait(minutes=1)
    tess.open("/bugs/3").submit("Undo")
    team.edit(2, summary="Renamed", whiteboard="[qf:p5]")
    team.catch_up()
    assert all_forms(team, tess) == before


def test_a_restriction_erases_a_bug_from_ended_minutes(team, tess):
    team.site.restrict(2)
    team.sync(sweep=True)
    for text in all_forms(team, tess):
        assert "Left out: 1 restricted bug." in text
        assert not any(word in text for word in (" one", "Where?", "Bug 2"))
    assert db.session.get(MinutesSummary, (1, 2)) is None
