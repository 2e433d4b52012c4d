from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.sandbox.rig import ALICE, BOB, OTTO, START, Rig, needinfo, refusal
from triage.sandbox.bugzilla import BugzillaError, BugzillaSite, Code


def test_a_bug_needs_no_fields() -> None:
    site = BugzillaSite()
    bug = site.bug(site.add_bug(source="ignored", whiteboard=None))
    assert (bug["id"], bug["is_open"], bug["assigned_to"]) == (1, True, "nobody@mozilla.org")
    assert (bug["whiteboard"], "source" in bug) == ("", False)
    assert len(site.comments(1)) == 1


def test_what_a_seed_names_comes_to_exist(stock: Rig) -> None:
    named = {"product": "Mail", "component": "Send", "version": "9", "status": "NEW"}
    named |= {"priority": "P1", "assigned_to": "new@example.org", "cf_team": "Blue"}
    stock.site.add_bug(**named, keywords=["jank"])
    changes = stock.change(stock.seed(), **named, keywords={"add": ["jank"]})
    assert set(changes) == {*named, "keywords"}


def test_a_seed_keeps_its_times_and_comments_and_has_no_history() -> None:
    site = BugzillaSite()
    comment = {"creator": BOB, "creation_time": "2018-01-02T03:04:05Z", "text": "Hi"}
    site.add_bug(id=7, last_change_time="2019-01-01T02:00:00+02:00", comments=[comment])
    assert site.bug(7)["last_change_time"] == "2019-01-01T00:00:00Z"
    assert comment.items() <= site.comments(7)[0].items()
    assert site.history(7) == []


def test_the_product_may_be_a_guess_from_the_component() -> None:
    site = BugzillaSite()
    assert site.bug(site.add_bug(product_from_component="Mail"))["product"] == "Mail"


def test_seeded_links_show_on_both_bugs_in_either_order() -> None:
    site = BugzillaSite()
    site.add_bug(id=1, blocks=[2])
    site.add_bug(id=2)
    site.add_bug(id=3, blocks=[2])
    assert site.bug(2)["depends_on"] == [1, 3]


def test_an_id_cannot_be_seeded_twice() -> None:
    site = BugzillaSite()
    with pytest.raises(ValueError, match="bug 1 already"):
        site.add_bug(id=site.add_bug())


def test_an_edit_follows_the_rules_of_an_update(stock: Rig) -> None:
    reply = stock.site.edit(stock.seed(), by="new@example.org", whiteboard="x")
    assert reply["changes"] == {"whiteboard": {"removed": "", "added": "x"}}
    with pytest.raises(BugzillaError) as refused:
        stock.site.edit(1, by=OTTO, whiteboard="y")
    assert refused.value.code is Code.CHANGE_REFUSED


def test_whoever_restricts_a_bug_joins_its_group(stock: Rig) -> None:
    stock.site.edit(stock.seed(), by=ALICE, groups={"add": ["core-security"]})
    assert stock.get("bug/1", ALICE).ok
    assert refusal(stock.get("bug/1")) == (401, 102)


def test_restricting_moves_the_time_and_leaves_history(stock: Rig) -> None:
    stock.seed()
    stock.tick()
    stock.site.restrict(1, "legal")
    assert (stock.find(), stock.site.bug(1)["last_change_time"] > START) == ([], True)
    stock.tick()
    stock.site.unrestrict(1)
    assert stock.find() == [1]
    assert [entry["changes"][0]["added"] for entry in stock.site.history(1)] == ["legal", ""]


def test_renaming_a_component_does_not_move_the_time(stock: Rig) -> None:
    stock.seed()
    stock.tick()
    stock.site.rename_component("Engine", "Speed", "Pace")
    assert (stock.find(component="Pace"), stock.site.bug(1)["last_change_time"]) == ([1], START)
    assert refusal(stock.put(1, component="Speed")) == (404, 51)
    with pytest.raises(ValueError, match="already"):
        stock.site.rename_component("Engine", "Pace", "Paint")


def test_a_restored_site_carries_on_where_it_stopped(bmo: Rig) -> None:
    bmo.put(bmo.seed(cf_team="Blue"), whiteboard="🐢", comment={"body": "a"}, flags=needinfo(BOB))
    restored = BugzillaSite.restore(bmo.site.dump(), now=lambda: bmo.time)
    bmo.tick()
    for site in (bmo.site, restored):
        site.edit(1, by=ALICE, component="Paint", comment={"body": "b"})
    assert restored.store.mozilla
    assert restored.store.revision == bmo.site.store.revision
    for view in (BugzillaSite.bug, BugzillaSite.comments, BugzillaSite.history):
        assert view(restored, 1) == view(bmo.site, 1)


def test_only_a_dump_can_be_restored() -> None:
    with pytest.raises(ValueError, match="validation error"):
        BugzillaSite.restore("{}")


def test_the_revision_grows_with_changes_and_not_with_reads(stock: Rig) -> None:
    stock.seed()
    revision = stock.site.store.revision
    stock.get("bug/1")
    stock.put(1, whiteboard="")
    assert stock.site.store.revision == revision
    stock.put(1, whiteboard="x")
    assert stock.site.store.revision > revision


def test_edits_from_many_threads_are_all_kept() -> None:
    site = BugzillaSite()
    site.add_bug()
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(lambda number: site.edit(1, comment={"body": str(number)}), range(200)))
    assert [comment["id"] for comment in site.comments(1)] == list(range(1, 202))
