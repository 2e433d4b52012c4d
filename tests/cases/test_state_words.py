"""A preview is not called an assignment, nor an open bug closed."""

import json
import re

import pytest

from tests.support.program import Program
from tests.support.team import ALICE, BOB, CORY, TESS
from tests.support.visitor import Visitor
from triage.cases.analysis.actions import submit_outcome
from triage.cases.enums import Source
from triage.cases.review.meeting import actions
from triage.notifications.digests.rendering import digest_for
from triage.people.accounts.members import require_member
from triage.people.accounts.models import Role
from triage.people.pool.roster.roster_file import RosterEntry


def test_a_preview_is_marked_everywhere_until_it_is_real(team):
    team.add_members(RosterEntry("Alice", ALICE, roles=(Role.PROFILER, Role.ADMIN)))
    team.configure(bugzilla={"write": False})
    bug = team.file()
    assert "Preview: it would go to Alice" in " ".join(team.run("sync").stdout.split())
    queue = team.run("queue").stdout
    assert ("preview" in queue, "assigned" in queue) == (True, False)
    assert "preview" in team.run("pool", "show").stdout
    assert json.loads(team.run("queue", "--json").stdout)[0]["preview"]
    assert Program(team, CORY).get(f"/cases/{bug}")["preview"]
    alice = Visitor(team, ALICE)
    assert re.match("Preview .* would go to Alice", alice.open("/bugs").text_of(".row"))
    assert ",preview," in alice.open("/bugs.csv").response.text
    assert "Next up Preview" in alice.open("/").text
    page = alice.open(f"/bugs/{bug}")
    assert "State Preview Would go to Alice" in page.text_of(".properties")
    assert "previewed an assignment" in page.text_of("#history")
    letter = digest_for(require_member(ALICE))
    assert ("[Preview]" in letter.body, "to analyze" in letter.subject) == (True, False)
    team.wait(minutes=10)
    team.assigned_bug()
    assert "Now 2 waiting, 0 with profilers" in digest_for(require_member(CORY)).body
    moved = team.run("reassign", bug, "--as", CORY, "--to", BOB, "--reason", "Knows it.")
    assert "would go to Bob" in moved.stdout

    team.configure(bugzilla={"write": True})
    assert "preview" in team.run("queue").stdout
    team.catch_up()
    assert "preview" not in team.run("queue").stdout
    assert Visitor(team, ALICE).open("/bugs").text_of(".row .state") == "Assigned Assigned"


@pytest.mark.parametrize("ending", ["confirmed", "untagged"])
def test_an_open_bug_is_not_called_closed(team, ending):
    bug, tess = team.assigned_bug(), require_member(TESS)
    said, cory = [], Visitor(team, CORY)
    if ending == "confirmed":
        outcome = {"outcome": "cannot_reproduce", "explanation": "It is quick here."}
        submit_outcome(bug, require_member(ALICE), Source.WEB, **outcome)
        meeting = actions.start_meeting(tess)
        said.append(Visitor(team, TESS).open("/review").submit("Confirm").text)
        actions.end_meeting(tess)
        said.append(cory.open(f"/meeting/{meeting.id}/minutes").text)
        said.append(digest_for(require_member(ALICE)).body)
    else:
        team.mark(bug, "")
    said.append(team.run("sync").output)
    assert (team.site.bug(bug)["is_open"], team.case(bug).state) == (True, "closed")
    said += [cory.open(path).text for path in (f"/bugs/{bug}", "/bugs?state=closed", "/insights")]
    said += [team.run("queue", "--all").output, team.run("approve", bug, "--as", TESS).output]
    assert [text for text in said if "closed" in text.lower()] == []
    assert cory.open(f"/bugs/{bug}").text_of(".state") == "Ended"
