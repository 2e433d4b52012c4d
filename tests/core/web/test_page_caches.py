"""What a process remembers of a page never outlives a change, whichever process made it."""

import sys

import pytest

from tests.support.team import ALICE, BOB, CORY, RITA, TESS
from tests.support.visitor import Visitor
from triage.core.web import template_cache
from triage.lib.text import DIRECTION_CONTROLS, utf8_without_direction_controls
from triage.people.pool.roster.roster_file import RosterEntry

pytestmark = pytest.mark.postgresql


def test_a_row_follows_each_step_and_the_time(team):
    bug, tess = team.assigned_bug(), Visitor(team, TESS)

    def row():
        return tess.open("/bugs?state=all").text_of(".row")

    assert row().startswith(f"Assigned {bug} Scrolling is slow Core::Performance · Alice Due ")
    assert row().endswith("just now")
    team.wait(days=30)
    tess.sign_in(TESS)
    assert "Was due" in row()
    assert row().endswith("30 days ago")
    team.analyze(bug)
    assert row().endswith("Core::Layout · Alice On its way to Bugzilla p1 suggested just now")
    team.edit(bug, RITA, summary="Typing is slow")
    team.sync()
    assert row().endswith("Typing is slow Core::Layout · Alice p1 suggested just now")


def test_no_page_shows_a_bug_s_text_after_its_restriction(team):
    first, bug = (team.assigned_bug(assigned_to=ALICE, summary=s) for s in ("Slow", "A secret"))
    visits = [(Visitor(team, ALICE), "/"), (Visitor(team, CORY), "/bugs?state=all")]
    assert all("A secret" in visitor.open(path).text for visitor, path in visits)
    team.site.restrict(bug)
    team.sync()
    queue, everything = (visitor.open(path) for visitor, path in visits)
    assert (queue.bugs, everything.bugs) == ([first], [first, bug])
    assert "A secret" not in queue.text + everything.text


def test_one_process_shows_each_member_their_own_links_and_counts(team):
    team.assigned_bug(assigned_to=ALICE)
    browser, menus = Visitor(team), {}
    for email in (ALICE, BOB, CORY):
        browser.sign_in(email)
        menus[email] = browser.open("/bugs").text_of("nav[aria-label=Main]")
    assert menus[ALICE].startswith("My queue 1 All bugs")
    assert menus[BOB].startswith("My queue All bugs")
    assert ["Backlog" in menu for menu in menus.values()] == [False, False, True]
    assert browser.open("/pool/absences").text_of("#menu [aria-current=page]") == "Pool"


def test_the_filters_follow_the_pool_and_the_components(team):
    team.sync()
    tess = Visitor(team, TESS)

    def offered(path="/bugs"):
        page = tess.open(path)
        return {tag["value"] for tag in page.html.select("#components option, #profiler option")}

    before = offered()
    assert tess.open("/bugs?component=Core::Audio").bugs == []
    team.site.add_component("Core", "Audio")
    team.add_members(RosterEntry("Dana", "dana@example.org", capacity=0))
    bug = team.file(component="Core::Audio")
    assert team.run("sync").exit_code == 0
    assert offered() - before == {"Core::Audio", "dana@example.org"}
    assert tess.open("/bugs?component=Core::Audio").bugs == [bug]


def test_a_full_cache_starts_again(monkeypatch):
    monkeypatch.setattr(template_cache, "_MAX_CHARACTERS", 10)
    cache, calls = template_cache._FragmentCache(), []

    def macro(text):
        calls.append(text)
        return text * 4

    assert [cache.call(macro, text) for text in "abacca"] == [text * 4 for text in "abacca"]
    assert calls == list("abca")


def test_the_same_direction_controls_are_dropped_from_text_and_from_its_bytes():
    text = "".join(chr(code) for code in range(sys.maxunicode) if not 0xD800 <= code <= 0xDFFF)
    kept = utf8_without_direction_controls(text.encode()).decode()
    assert kept == DIRECTION_CONTROLS.sub("", text)
    assert len(text) - len(kept) == 9
