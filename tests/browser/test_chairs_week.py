"""Fourteen analyses on one shared screen. Once the chair is signed in, nothing uses a mouse."""

import pytest
from playwright.sync_api import expect

from tests.support.team import ALICE, BOB, TESS
from triage.people.pool.roster.roster_file import RosterEntry


class Keyboard:
    def __init__(self, page):
        self.page, self.press, self.type = page, page.keyboard.press, page.keyboard.type

    def go(self, key):
        """Press a key that leads to another page."""
        with self.page.expect_navigation():
            self.press(key)

    def give_reason(self, key, reason):
        self.press(key)
        self.type(reason)
        self.go("Enter")

    def tab_to(self, target):
        for _ in range(60):
            if target.evaluate("element => element === document.activeElement"):
                return
            self.press("Tab")
        pytest.fail(f"Tab never reaches {target}.")

    def use(self, role, name, within=None):
        self.tab_to((within or self.page).get_by_role(role, name=name))
        self.go("Enter")


@pytest.fixture
def keys(page):
    return Keyboard(page)


def analyzed_bugs(team, priorities):
    team.add_members(RosterEntry("Alice", ALICE, capacity=10), RosterEntry("Bob", BOB, capacity=10))
    bugs = [team.file() for _ in priorities]
    team.catch_up()
    for bug, priority in zip(bugs, priorities, strict=True):
        team.wait(seconds=1)
        team.analyze(bug, priority=priority)
    team.catch_up()
    return bugs


def test_a_chair_gets_through_fourteen_analyses_by_keyboard(team, dashboard, page, keys):
    bugs = analyzed_bugs(team, ["p1"] * 4 + ["p3"] * 6 + ["p5"] * 4)

    def is_at(position):
        dashboard.shows(f"Item {position} of 14")
        expect(dashboard.bug(bugs[position - 1])).to_be_visible()

    dashboard.sign_in(TESS)
    keys.use("link", "Meeting")
    expect(page.get_by_role("button", name="Start the meeting")).to_be_focused()
    keys.go("Enter")
    is_at(1)
    keys.press("?")
    expect(page.get_by_text("Approve as suggested")).to_be_visible()
    keys.press("Escape")
    expect(page.get_by_text("Approve as suggested")).to_be_hidden()

    keys.go("a")
    keys.go("1")  # The suggested priority needs no reason.
    is_at(3)
    keys.press("3")
    keys.press("Enter")  # Another one does.
    expect(page.locator("textarea:focus:invalid")).to_be_visible()
    keys.type("Only 1 page; a rare case.")  # Its letters are no commands here.
    keys.go("Enter")
    keys.give_reason("s", "Which function?")
    keys.give_reason("1", "On every start.")
    keys.give_reason("5", "Nobody has met it.")
    is_at(7)
    keys.go("d")

    # A slip, and a change of mind.
    keys.go("a")
    is_at(9)
    keys.go("u")
    is_at(8)
    dashboard.says("awaits a decision again")
    keys.press("s")
    keys.press("Escape")
    keys.give_reason("5", "An old driver.")

    # Meanwhile one bug is fixed, and another moves.
    team.edit(bugs[9], status="RESOLVED", resolution="FIXED")
    team.edit(bugs[10], component="Graphics")
    dashboard.sync()
    keys.go("n")
    is_at(10)
    dashboard.shows("It needs no decision.")
    keys.go("p")
    keys.go("3")
    is_at(11)
    dashboard.shows("Graphics", "[data-bug] .notice")
    for key in "aa55":
        keys.go(key)

    dashboard.shows("0 of 14 still open")
    expect(dashboard.bug(bugs[13])).to_contain_text("On its way to Bugzilla")
    dashboard.sync()
    page.reload()
    expect(dashboard.bug(bugs[13])).to_contain_text("Written to Bugzilla")
    tags = "p1 p1 p3 needs-analysis p1 p5 analyzed p5 p3 analyzed p5 p5 p5 p5"
    assert [team.shown(bug)[0] for bug in bugs] == [f"[qf:{tag}]" for tag in tags.split()]

    keys.use("button", "End the meeting")
    minutes = dashboard.field("In Markdown, to paste").input_value()
    assert minutes.count("- [Bug ") == 14
    for part in ("**p3** (suggested: p1)", "Only 1 page", "## Sent back", "## Deferred"):
        assert part in minutes
    keys.tab_to(page.get_by_role("link", name="Download"))
    with page.expect_download() as download:
        keys.press("Enter")
    assert download.value.path().read_text() == minutes


def test_u_undoes_a_deferral_and_the_last_item(team, dashboard, page, keys):
    first, second, third = analyzed_bugs(team, ["p1", "p3", "p5"])
    dashboard.sign_in(TESS)
    dashboard.open("/meeting")
    keys.use("button", "Start the meeting")
    keys.go("a")
    keys.go("d")
    dashboard.says(f"Bug {second} is deferred.")
    dashboard.shows(f"Undo the deferral of {second}")
    keys.go("u")
    dashboard.shows("Item 2 of 3")
    keys.go("a")
    keys.go("a")
    dashboard.shows("0 of 3 still open")
    keys.go("u")
    dashboard.shows("Item 3 of 3")
    dashboard.sync()
    shown = [team.shown(bug)[0] for bug in (first, second, third)]
    assert (shown, len(team.our_comments(third))) == (["[qf:p1]", "[qf:p3]", "[qf:analyzed]"], 2)


def test_a_held_or_doubled_key_decides_one_bug(team, dashboard, page, keys):
    first, second = analyzed_bugs(team, ["p1", "p3"])
    dashboard.sign_in(TESS)
    dashboard.open("/meeting")
    keys.use("button", "Start the meeting")
    # Holds the page back, as a slow network would.
    page.evaluate("sent = 0; addEventListener('submit', e => { sent++; e.preventDefault(); })")
    keys.type("aad")
    assert page.evaluate("sent") == 1

    page.reload()
    with page.expect_navigation():
        page.keyboard.down("a")
    page.keyboard.down("a")
    page.keyboard.up("a")
    keys.go("g")
    assert (team.state(first)[0], team.state(second)[0]) == ("approved", "analyzed")


def test_a_chair_clears_the_intake_by_keyboard(team, dashboard, keys):
    wanted, plain, unwanted = team.file("[qf]"), team.file("[qf:?]"), team.file("")
    dashboard.sync()
    dashboard.sign_in(TESS)
    keys.use("link", "Intake")
    keys.tab_to(dashboard.field("Nominate a bug"))
    keys.type(str(unwanted))
    keys.go("Enter")
    dashboard.shows("is being looked up")
    dashboard.sync()

    keys.use("button", "Rate p1", dashboard.bug(wanted))
    keys.use("button", "Undo")
    keys.use("button", "Send for analysis", dashboard.bug(wanted))
    keys.use("button", "Rate p3", dashboard.bug(plain))
    keys.tab_to(dashboard.bug(unwanted).locator("summary"))
    keys.press("Enter")
    keys.give_reason("Tab", "It is a crash.")
    dashboard.shows("Nothing is nominated")
    dashboard.sync()
    shown = [team.shown(bug)[0] for bug in (wanted, plain, unwanted)]
    assert shown == ["[qf:needs-analysis]", "[qf:p3]", "[qf-]"]
    assert "It is a crash." in team.our_comments(unwanted)[-1]
