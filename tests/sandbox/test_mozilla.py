"""Where bugzilla.mozilla.org differs from stock Bugzilla."""

from datetime import timedelta
from typing import Any

from tests.sandbox.rig import ALICE, BOB, BOT, OTTO, RITA, START, Rig, needinfo, refusal


def test_the_key_may_be_in_a_header_but_the_query_wins(bmo: Rig) -> None:
    headers = {"X-Bugzilla-API-Key": f"sandbox-{BOT}"}
    me = bmo.send("GET", "/rest/whoami", headers=headers).json()
    assert (me["name"], me["nick"], me["groups"]) == (BOT, "bot", ["editbugs", "canconfirm"])
    other = bmo.send("GET", f"/rest/whoami?api_key=sandbox-{BOB}", headers=headers).json()
    assert other["name"] == BOB
    assert refusal(bmo.get("whoami", None)) == (401, 410)


def test_the_version_is_a_date_and_there_is_no_xmlrpc(bmo: Rig) -> None:
    assert bmo.get("version").json() == {"version": "20260820.1"}
    assert bmo.send("HEAD", "/xmlrpc.cgi").status_code == 404


def test_shapes_have_mozillas_fields(bmo: Rig) -> None:
    bmo.seed(dupe_of=bmo.seed(description="Why"))
    bug, comment = bmo.site.bug(1), bmo.site.comments(1)[0]
    assert (bug["alias"], bug["type"], bug["duplicates"]) == (None, "defect", [2])
    assert (comment["author"], comment["raw_text"]) == (RITA, "Why")
    assert "triage_owner" in bmo.get("product/Shell").json()["products"][0]["components"][0]


def test_a_search_can_bring_new_comments_and_history(bmo: Rig) -> None:
    bmo.seed()
    bmo.tick()
    bmo.put(1, whiteboard="x", comment={"body": "New"})
    fields = "comments,history,attachments"
    (bug,) = bmo.get("bug", include_fields=fields, new_since=START).json()["bugs"]
    assert [comment["text"] for comment in bug["comments"]] == ["New"]
    assert (len(bug["history"]), bug["attachments"]) == (1, [])
    assert "comments" not in bmo.get("bug").json()["bugs"][0]


def test_a_search_can_be_counted(bmo: Rig) -> None:
    bmo.seed()
    assert bmo.get("bug", count_only=1).json() == {"bug_count": 1}


def test_skip_private_skips_bad_ids(bmo: Rig) -> None:
    bmo.seed()
    bmo.site.restrict(bmo.seed())
    assert list(bmo.get("bug/1/comment", ids=[2, 9], skip_private=1).json()["bugs"]) == ["1"]
    assert len(bmo.get("bug/2/history", ids=[1], skip_private=1).json()["bugs"]) == 1
    assert refusal(bmo.get("bug/1/comment", ids=[2])) == (401, 102)


def test_a_permissive_lookup_reports_faults_and_blocked_needinfo(bmo: Rig) -> None:
    bmo.site.add_user(BOB, blocks_needinfo=True)
    reply = bmo.get("user", names=[BOB, "who@example.org"], permissive=1).json()
    assert reply["users"][0]["requests"]["needinfo"]["blocked"] is True
    assert [fault["name"] for fault in reply["faults"]] == ["who@example.org"]


def test_a_new_bug_needs_a_type(bmo: Rig) -> None:
    body: dict[str, Any] = {"product": "Shell", "component": "Tabs", "version": "unspecified"}
    assert refusal(bmo.post("bug", **body, summary="Slow")) == (400, 135)
    assert bmo.post("bug", **body, summary="Slow", type="task").json() == {"id": 1}
    assert bmo.site.bug(1)["status"] == "NEW"


def test_the_reporter_cannot_change_the_priority(bmo: Rig) -> None:
    assert refusal(bmo.put(bmo.seed(), RITA, priority="P1")) == (401, 115)


def test_a_second_needinfo_is_refused_unless_the_first_is_cleared(bmo: Rig) -> None:
    bmo.seed(flags=needinfo(ALICE))
    second = needinfo(BOB, new=True)
    assert refusal(bmo.put(1, flags=second)) == (400, 32000)
    assert bmo.put(1, flags=[*second, {"id": 1, "status": "X"}]).ok


def test_the_site_can_be_set_to_allow_several_needinfos(bmo: Rig) -> None:
    bmo.site.store.needinfo_is_multiplicable = True
    assert bmo.put(bmo.seed(flags=needinfo(ALICE)), flags=needinfo(BOB, new=True)).ok


def test_clearing_a_needinfo_between_others_needs_canconfirm(bmo: Rig) -> None:
    bmo.seed(flags=needinfo(ALICE))
    assert refusal(bmo.put(1, OTTO, flags=[{"id": 1, "status": "X"}])) == (400, 32000)
    assert bmo.put(1, flags=[{"id": 1, "status": "X"}]).ok


def test_a_granted_needinfo_is_cleared(bmo: Rig) -> None:
    bmo.put(bmo.seed(flags=needinfo(ALICE)), ALICE, flags=[{"id": 1, "status": "+"}])
    assert bmo.site.bug(1)["flags"] == []


def test_asking_the_reporter_does_not_put_them_on_cc(bmo: Rig) -> None:
    assert set(bmo.change(bmo.seed(), flags=needinfo(RITA))) == {"flagtypes.name"}


def test_an_unassigned_bug_cannot_be_assigned(bmo: Rig) -> None:
    bug = bmo.seed(status="ASSIGNED", assigned_to=BOB)
    assert bmo.change(bug, reset_assigned_to=True)["status"] == ("ASSIGNED", "NEW")
    assert refusal(bmo.put(bug, status="ASSIGNED")) == (400, 32000)


def test_wrong_keys_earn_a_ban_that_every_request_renews(bmo: Rig) -> None:
    codes = [refusal(bmo.get("time", None, api_key="wrong"))[1] for _ in range(6)]
    assert codes == [306] * 5 + [32000]
    for _ in range(2):
        bmo.tick(3599)
        banned = bmo.get("time")
        assert banned.status_code == 429
        assert banned.headers["Content-Type"].startswith("text/html")
        assert "Retry-After" not in banned.headers
    bmo.tick(3600)
    assert bmo.get("time").ok


def test_wrong_keys_are_forgotten_after_a_minute(bmo: Rig) -> None:
    for _ in range(8):
        assert refusal(bmo.get("time", None, api_key="wrong")) == (400, 306)
        bmo.tick(15)


def test_only_anonymous_reads_are_rate_limited(bmo: Rig) -> None:
    bmo.seed()
    assert all(bmo.get("bug/1", None).ok for _ in range(75))
    assert bmo.get("bug/1").ok
    assert refusal(bmo.get("bug/1", None)) == (400, 32000)


def test_a_long_address_is_refused_in_plain_text(bmo: Rig) -> None:
    response = bmo.get("bug", whiteboard="x" * 9000)
    assert response.status_code == 414
    assert response.headers["Content-Type"].startswith("text/plain")


def test_searches_lag_behind_but_reads_by_id_do_not(bmo: Rig) -> None:
    bmo.seed(whiteboard="old")
    bmo.site.store.replica_lag = timedelta(seconds=60)
    bmo.put(1, whiteboard="new")
    bmo.seed(whiteboard="new")
    bmo.tick(59)
    assert (bmo.find(whiteboard="old"), bmo.find(whiteboard="new")) == ([1], [])
    assert bmo.get("bug/1").json()["bugs"][0]["whiteboard"] == "new"
    bmo.tick()
    assert bmo.find(whiteboard="new") == [1, 2]
