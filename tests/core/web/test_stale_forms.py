"""A form that has stood open overwrites nothing newer, and keeps what was typed."""

import pytest

from tests.support.program import Program
from tests.support.team import ALICE, BOB, CORY, ERIN
from tests.support.visitor import Visitor
from triage.cases.analysis import drafts
from triage.people.accounts.members import require_member
from triage.people.pool import planning
from triage.people.pool.membership import details_of
from triage.people.pool.roster.roster_file import RosterEntry
from triage.people.pool.terms import open_terms

LAYOUT, GRAPHICS = "Core::Layout", "Core::Graphics"
PLAN, START = "/pool/iterations/next", "/pool/iterations/next/start"


def draft(bug):
    return drafts.find_draft(bug, require_member(ALICE)).fields["next_steps"]


def represented():
    return {term.member.email: term.components for term in open_terms() if term.components}


def ticked(page):
    """`submit` sends one value for each name."""
    boxes = page.html.select("[type=checkbox][checked]")
    return {a["name"]: [b["value"] for b in boxes if b["name"] == a["name"]] for a in boxes}


@pytest.mark.parametrize("button", ["Save draft", "Preview", "Submit analysis", "Update the score"])
def test_an_older_tab_sees_the_newer_draft_before_it_may_replace_it(team, button):
    bug, alice = team.assigned_bug(), Visitor(team, ALICE)
    older = alice.open(f"/bugs/{bug}")
    alice.open(f"/bugs/{bug}").submit("Save draft", next_steps="Newer.")
    page = older.submit(button, next_steps="Older.", priority="p3")
    assert (page.status, draft(bug), page.text_of("#next_steps")) == (409, "Newer.", "Older.")
    assert "Newer." in page.text_of("#newer-draft")
    page.submit("Save draft")
    assert draft(bug) == "Older."


def test_an_older_tab_does_not_displace_an_analysis_that_was_sent_back(team):
    bug, alice = team.assigned_bug(), Visitor(team, ALICE)
    older = alice.open(f"/bugs/{bug}")
    team.analyze(bug)
    team.send_back(bug)
    assert older.submit("Save draft", next_steps="Older.").status == 409
    assert alice.open(f"/bugs/{bug}").text_of("#next_steps") == "Cache the style."


@pytest.mark.parametrize("button", ["Save draft", "Preview", "Submit analysis"])
def test_a_draft_outlasts_the_bug_leaving_the_queue(team, button):
    bug, alice = team.assigned_bug(), Visitor(team, ALICE)
    page = alice.open(f"/bugs/{bug}")
    team.reassign(bug, BOB)
    page.submit(button, next_steps="Half done.", priority="p3")
    assert "Half done." in alice.open(f"/bugs/{bug}").text_of("#left-draft")
    assert "Half done." not in Visitor(team, BOB).open(f"/bugs/{bug}").text
    team.reassign(bug, ALICE)
    assert alice.open(f"/bugs/{bug}").text_of("#next_steps") == "Half done."


def test_an_outcome_leaves_the_draft(team):
    bug = team.assigned_bug()
    page = Visitor(team, ALICE).open(f"/bugs/{bug}").submit("Save draft", next_steps="Half done.")
    page.submit("Submit the outcome", outcome="already_fixed", explanation="It is quick.")
    assert draft(bug) == "Half done."


def test_a_members_form_takes_the_newer_values_and_keeps_the_typed_ones(team):
    page = Visitor(team, CORY).open(f"/pool/members/{require_member(ALICE).id}")
    team.add_members(RosterEntry("Alice Import", ALICE, (LAYOUT, GRAPHICS), capacity=7))
    page = page.submit("Save", capacity="1")
    assert (page.status, details_of(require_member(ALICE)).capacity) == (409, "7")
    assert "Capacity is now “7”" in page.text_of("[role=alert]")
    page.submit("Save")
    saved = details_of(require_member(ALICE))
    assert (saved.name, saved.capacity) == ("Alice Import", "1")
    assert represented() == {ALICE: [LAYOUT, GRAPHICS]}


def test_a_queue_that_has_grown_is_not_passed_on_unseen(team):
    team.add_members(RosterEntry("Bob", BOB, capacity=0))
    team.assigned_bug()
    page = Visitor(team, CORY).open(f"/pool/members/{require_member(ALICE).id}")
    newer = team.assigned_bug()
    page = page.submit("Reassign", reason="On leave.")
    assert (page.status, page.holds("On leave."), team.state(newer)[1]) == (409, True, ALICE)


def test_a_stale_button_leaves_a_newer_token_subscriber_feed_or_pause_alone(team):
    cory = Visitor(team, CORY)
    for address, make, first, second, undo in (
        ("/account", "Make a token", {"name": "Old"}, {"name": "New"}, "Revoke"),
        ("/account", "Turn on", {}, {}, "Turn off"),
        ("/digest/subscribers", "Add", {"address": ERIN}, {"address": "x@example.org"}, "Remove"),
        ("/status", "Pause", {}, {}, "Resume"),
    ):
        stale = cory.open(address).submit(make, **first)
        cory.open(address).submit(undo).submit(make, **second)
        page = stale.submit(undo)
        assert page.text_of(".danger[role=status]")
        assert any(button.startswith(undo) for button in page.buttons)


@pytest.fixture
def planned(team):
    """A plan that moves Layout from Alice to Bob, and leaves Graphics with her."""
    team.add_members(RosterEntry("Alice", ALICE, (LAYOUT, GRAPHICS)))
    cory = Visitor(team, CORY)
    cory.open(PLAN).submit("Save the plan", **{f"seat:{LAYOUT}": require_member(BOB).id})
    return cory


def import_a_newcomer(team):
    team.add_members(
        RosterEntry("Erin", ERIN, (LAYOUT, GRAPHICS)), RosterEntry("Alice", ALICE, (LAYOUT,))
    )


AFTERWARDS = {BOB: [LAYOUT], ERIN: [GRAPHICS, LAYOUT]}


def test_a_plan_follows_a_later_import_and_says_so(team, planned):
    page = planned.open(START)
    import_a_newcomer(team)
    page = page.submit("Start")
    assert (page.path, "Nothing was done" in page.text) == (START, True)
    assert f"the plan follows it for: {GRAPHICS}; {LAYOUT}." in page.text
    page.submit("Start")
    assert represented() == AFTERWARDS


def test_so_it_does_when_a_command_starts_it(team, planned):
    import_a_newcomer(team)
    assert "follows the roster" in team.run("pool", "iteration", "--start").stderr
    assert represented() == AFTERWARDS


def test_a_plans_form_from_before_an_import_keeps_the_newcomer(team, planned):
    page = planned.open(PLAN)
    import_a_newcomer(team)
    assert "Nothing was done" in page.submit("Discard").text
    page = page.submit("Save the plan", name="Summer")
    assert f"{GRAPHICS} is now “Erin”" in page.text_of("[role=alert]")
    page.submit("Save the plan", **ticked(page))
    assert (planning.start_planned().name, represented()) == ("Summer", AFTERWARDS)


def test_a_newcomer_can_still_be_planned_out(team, planned):
    import_a_newcomer(team)
    planned.open(PLAN).submit("Save the plan", **{f"seat:{LAYOUT}": require_member(BOB).id})
    planning.start_planned()
    assert represented() == {BOB: [LAYOUT], ERIN: [GRAPHICS]}


def test_a_program_that_names_a_version_overwrites_nothing_newer(team, planned):
    address = f"/cases/{team.assigned_bug(component=LAYOUT)}/analysis/draft"
    alice, cory = Program(team, ALICE), Program(team, CORY)
    alice.answer("PUT", address, 204, next_steps="First.")
    version = alice.get(address)["version"]
    alice.answer("PUT", address, 204, next_steps="Second.", version=version)
    alice.answer("PUT", address, 422, next_steps="Third.", version=version)
    assert alice.get(address)["next_steps"] == "Second."

    version, plan = cory.get("/iterations/next")["version"], {"ends_on": "2026-09-01"}
    cory.answer("PUT", "/iterations/next", name="One", version=version, **plan)
    cory.answer("PUT", "/iterations/next", 422, name="Two", version=version, **plan)
    cory.post("/iterations/next/start", 422, version=version)
