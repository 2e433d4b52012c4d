import pytest
import requests
from bs4 import BeautifulSoup

from tests.sandbox.rig import ALICE, BOB, GONE, OTTO, Rig, needinfo

BUG_PAGE = "/show_bug.cgi?id=1"


def texts(response: requests.Response, selector: str) -> list[str]:
    page = BeautifulSoup(response.text, "html.parser")
    return [" ".join(element.text.split()) for element in page.select(selector)]


def form_of(response: requests.Response) -> dict[str, str]:
    page = BeautifulSoup(response.text, "html.parser")
    return {str(field["name"]): str(field["value"]) for field in page.select("form input")}


def test_the_list_is_paged_with_the_newest_change_first(stock: Rig) -> None:
    for _ in range(52):
        stock.seed()
    stock.tick()
    stock.site.edit(7, whiteboard="x")
    first = stock.send("GET", "/")
    assert texts(first, "header a") == ["Fake Bugzilla"]
    assert texts(first, "td a")[:2] == ["7", "52"]
    assert texts(stock.send("GET", "/?page=2"), "td a") == ["2", "1"]
    assert texts(stock.send("GET", "/?page=junk"), "nav span") == ["Page 1 of 2"]


def test_a_bug_shows_its_needinfo_comments_and_history_escaped(stock: Rig) -> None:
    stock.seed(summary="<b>Slow</b>", description="<script>go()</script>")
    stock.site.edit(1, by=ALICE, whiteboard="[a]", flags=needinfo(BOB))
    response = stock.send("GET", BUG_PAGE)
    assert texts(response, "h1") == ["Bug 1: <b>Slow</b>"]
    assert texts(response, "article pre") == ["<script>go()</script>"]
    assert f"{BOB}, set by {ALICE}" in texts(response, "dd")
    assert {"whiteboard", "[a]"} <= set(texts(response, "td"))


def test_restricted_bugs_and_private_comments_are_not_shown(stock: Rig) -> None:
    stock.seed(comments=[{"text": "Open"}, {"text": "Hush", "is_private": True}])
    stock.seed(summary="Hush", groups=["secret"])
    responses = [stock.send("GET", path) for path in ("/", BUG_PAGE, "/show_bug.cgi?id=2")]
    assert [response.status_code for response in responses] == [200, 200, 403]
    assert not any("Hush" in response.text for response in responses)


@pytest.mark.parametrize("query", ["", "?id=9", "?id=junk"])
def test_a_missing_bug_is_not_found(stock: Rig, query: str) -> None:
    assert stock.send("GET", f"/show_bug.cgi{query}").status_code == 404


def test_the_form_edits_as_the_given_address(stock: Rig) -> None:
    stock.seed(whiteboard="old")
    form = form_of(stock.send("GET", BUG_PAGE)) | {
        "login": ALICE,
        "whiteboard": "",
        "comment": "Hi",
    }
    response = stock.send("POST", BUG_PAGE, data=form, headers={"Origin": stock.server.url})
    assert texts(response, "article pre")[-1] == "Hi"
    assert (stock.site.bug(1)["whiteboard"], stock.site.history(1)[0]["who"]) == ("", ALICE)


def test_an_untouched_whiteboard_does_not_undo_a_newer_one(stock: Rig) -> None:
    stock.seed(whiteboard="old")
    form = form_of(stock.send("GET", BUG_PAGE)) | {"login": ALICE, "comment": "Hi"}
    stock.site.edit(1, whiteboard="newer")
    stock.send("POST", BUG_PAGE, data=form)
    assert (stock.site.bug(1)["whiteboard"], len(stock.site.comments(1))) == ("newer", 2)


@pytest.mark.parametrize(
    ("login", "cause"), [(OTTO, "permissions"), (GONE, "disabled"), ("junk", "email address")]
)
def test_a_refusal_is_shown_and_keeps_what_was_typed(stock: Rig, login: str, cause: str) -> None:
    stock.seed()
    response = stock.send(
        "POST", BUG_PAGE, data={"login": login, "whiteboard": "x", "comment": "Hi"}
    )
    assert response.status_code == 400
    assert cause in texts(response, "[role=alert]")[0]
    assert (form_of(response)["whiteboard"], texts(response, "textarea")) == ("x", ["Hi"])


@pytest.mark.parametrize(
    "headers",
    [{"Origin": "https://example.org"}, {"Origin": "null"}, {"Sec-Fetch-Site": "cross-site"}],
)
def test_a_form_from_another_origin_is_refused(stock: Rig, headers: dict[str, str]) -> None:
    stock.seed()
    response = stock.send("POST", BUG_PAGE, data={"login": BOB, "whiteboard": "x"}, headers=headers)
    assert (response.status_code, stock.site.bug(1)["whiteboard"]) == (403, "")
