import pytest

from tests.support.team import ALICE, TESS
from triage.cases.analysis.actions import submit_outcome
from triage.cases.enums import Source
from triage.cases.review.meeting import actions
from triage.cases.review.meeting.minutes import minutes_markdown
from triage.cases.review.meeting.queries import (
    agenda_entries,
    agenda_outline,
    current_meeting,
    next_open,
)
from triage.cases.schemas import record_of
from triage.people.accounts.members import require_member


def test_an_item_that_awaits_a_decision_again_is_open_again(team):
    bug = team.analyzed_bug()
    meeting = actions.start_meeting(require_member(TESS))
    team.send_back(bug)
    assert next_open(agenda_outline(meeting), 0) is None
    team.analyze(bug)
    assert next_open(agenda_outline(meeting), 0).bug_id == bug


@pytest.fixture
def restricted(team):
    """Confirmed as a duplicate in the running meeting, and restricted since."""
    bug = team.assigned_bug()
    team.file("", id=4242)
    findings = {"outcome": "duplicate", "duplicate_of": "4242", "explanation": "The same leak."}
    submit_outcome(bug, require_member(ALICE), Source.WEB, **findings)
    actions.start_meeting(require_member(TESS))
    team.approve(bug)
    team.catch_up()
    team.edit(bug, groups={"add": ["core-security"]})
    team.sync(sweep=True)
    return bug


def test_nothing_tells_what_was_decided_on_a_restricted_bug(team, restricted):
    meeting = current_meeting()
    assert [point.decision for point in agenda_entries(meeting)] == [None]
    assert minutes_markdown(meeting).endswith("Chair: Tess\n\nLeft out: 1 restricted bug.\n")
    assert "4242" not in record_of(team.case(restricted), {}).model_dump_json()


def test_a_bug_that_is_public_again_is_not_called_restricted(team, restricted):
    team.edit(restricted, groups={"remove": ["core-security"]})
    team.sync(sweep=True)
    assert team.case(restricted).state_reason == "Our tag was removed."
    assert "Duplicate of bug 4242" in minutes_markdown(current_meeting())
