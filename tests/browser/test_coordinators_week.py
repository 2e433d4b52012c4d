"""A roster arrives, one member is away, another leaves, and the term comes to its end."""

import re

from playwright.sync_api import expect

from tests.support.team import ALICE, BOB, CORY, ERIN
from triage.people.accounts.members import member_by_email

ROSTER = f"""name,email,components,capacity
Alice,{ALICE},Core::Graphics,1
Bob,{BOB},Core::Layout,2
Erin,{ERIN},Firefox::Menus,1
"""


def test_a_coordinators_week(team, dashboard, page):
    def coverage(component):
        row = page.get_by_role("region", name="Key components").get_by_role("row", name=component)
        return row.get_by_role("cell")

    # Monday: the spreadsheet has a slip in it, and the graphics representative is away.
    dashboard.sign_in(CORY)
    dashboard.go_to("Pool")
    dashboard.follow("Import")
    dashboard.upload("Roster file", "pool.csv", ROSTER.replace(ERIN, "erin"))
    dashboard.send("Preview")
    dashboard.shows("Row 4: 'erin' is not a valid email")
    dashboard.upload("Roster file", "pool.csv", ROSTER)
    dashboard.send("Preview")
    expect(page.get_by_role("row", name="Erin")).to_contain_text("Added")
    assert member_by_email(ERIN) is None
    dashboard.send("Import 3 changes")

    dashboard.follow("Absences")
    dashboard.choose("Who", "Alice")
    dashboard.choose("Stand-in", "Erin")
    dashboard.fill({"First day": "2026-03-04", "Last day": "2026-03-14"})
    dashboard.send("Add absence")
    dashboard.follow("Members")
    dashboard.shows("Away until 14 Mar 2026")
    expect(coverage("Core::Graphics").nth(1)).to_contain_text("Away")

    graphics = team.file(component="Core::Graphics")
    layout = [team.file(component="Core::Layout") for _ in range(4)]
    dashboard.sync()
    assert team.state(graphics) == ("assigned", ERIN)

    # Two bugs find nobody free. One can wait, and the other is not for us.
    dashboard.go_to("Backlog")
    for bug, measure in zip(layout[2:], ("Park", "Decline"), strict=True):
        dashboard.tick(f"Select bug {bug}")
        dashboard.fill({"Reason": "That code is being replaced."})
        dashboard.send(re.compile(f"^{measure} the selected"))
        expect(dashboard.bug(bug)).to_be_visible()
        assert team.state(bug) == ("waiting", None)
        dashboard.send(f"{measure} 1 bug")
    expect(dashboard.main.locator("[data-bug]")).to_contain_text(["Parked"])

    # Wednesday: Bob leaves the company.
    dashboard.go_to("Pool")
    dashboard.follow("Bob")
    dashboard.field("Give them to").select_option(ERIN)
    dashboard.fill({"Reason": "Bob is leaving."})
    dashboard.send("Reassign 2 bugs")
    dashboard.says("2 bugs went to Erin")
    dashboard.unfold("Remove them from the pool")
    dashboard.send("Deactivate")
    dashboard.go_to("Pool")
    expect(coverage("Core::Layout").nth(1)).to_have_text("No representative")
    dashboard.sync()
    assert [team.shown(bug)[1] for bug in layout[:2]] == [ERIN, ERIN]
    assert team.shown(layout[3])[0] == "[qf-]"

    # The absence ends by itself, and the next iteration closes the gap.
    team.wait(weeks=2)
    dashboard.sync()
    dashboard.follow("Absences")
    dashboard.shows("Nobody is away")
    dashboard.follow("Iterations")
    dashboard.follow("Plan the next iteration")
    dashboard.fill({"Name": "Summer", "Releases": "Firefox 153 and 154"})
    seat = page.get_by_role("group", name="Core::Layout")
    dashboard.unfold("Someone else", seat)
    dashboard.tick("Alice", seat)
    dashboard.send("Save the plan")
    dashboard.go_to("Pool")
    expect(coverage("Core::Layout").nth(2)).to_have_text("Alice")

    dashboard.follow("Iterations")
    dashboard.follow("Start it")
    for bug in (graphics, *layout[:2]):
        dashboard.field(f"Hand over bug {bug}").set_checked(bug == layout[0])
    dashboard.send("Start the iteration")
    expect(page.get_by_role("row", name="Summer")).to_contain_text("Current")
    dashboard.sync()
    assert [team.state(bug)[1] for bug in (graphics, *layout[:2])] == [ERIN, ALICE, ERIN]
