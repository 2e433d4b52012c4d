"""What Bugzilla sends for one bug."""

import pytest

from tests.support.team import TAG
from triage.trackers.bugzilla import replies
from triage.trackers.bugzilla.replies import MAX_TEXT_LENGTH

pytestmark = pytest.mark.postgresql


def test_a_bug_with_an_oversized_field_is_skipped_and_stops_no_other(team):
    padding = "x" * (MAX_TEXT_LENGTH - len(TAG))
    fitting, too_long = team.file(TAG + padding), team.file(f"{TAG} {padding}")
    reason = "Its whiteboard is longer than the limit of 100,000 characters."
    assert team.sync().warnings == [f"Bug {too_long} was skipped. {reason}"]
    assert (team.case(fitting).state, team.case(too_long)) == ("assigned", None)


@pytest.mark.parametrize(
    ("field", "entries"), [("comments", [{"text": "Me too."}] * 4), ("keywords", list("abcd"))]
)
def test_a_bug_with_too_many_entries_is_skipped(team, monkeypatch, field, entries):
    monkeypatch.setattr(replies, "MAX_ENTRIES", 3)
    team.file(**{field: entries})
    (warning,) = team.sync().warnings
    assert warning.endswith(f"Its list of {field} is longer than the limit of 3 entries.")


def test_an_oversized_comment_is_cut_and_says_so(team):
    bug = team.assigned_bug(comments=[{"text": "x" * 3 * MAX_TEXT_LENGTH}])
    kept, note = team.case(bug).bug.comments[0].text.split("\n")
    assert (len(kept), note) == (100_000, "[Cut at 100,000 characters; Bugzilla has the rest.]")
