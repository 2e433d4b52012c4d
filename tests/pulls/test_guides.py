from urllib.parse import urljoin

from tests.support.team import ALICE
from tests.support.visitor import Visitor
from triage.lib.assets import asset_path
from triage.pulls.guides import KEYS


def test_every_file_is_a_guide():
    assert {path.stem for path in asset_path("docs/guides").iterdir()} == set(KEYS)


def test_a_stranger_reads_every_guide_and_no_link_is_broken(team):
    stranger = Visitor(team)
    paths = [link["href"] for link in stranger.open("/guides").html.select("main a")]
    assert paths == [f"/guides/{key}" for key in KEYS]
    for path in paths:
        page = stranger.open(path).html
        assert page.select("article h2")
        assert page.select("article pre code")
        assert page.select("article table")
        targets = {urljoin(path, link["href"]) for link in page.select("main a")}
        assert {"/guides"} < targets <= {"/guides", *paths}


def test_a_member_keeps_the_menu(team):
    team.assigned_bug()
    page = Visitor(team, ALICE).open("/guides/memory")
    assert page.text_of("h1") == "More memory"
    assert page.html.select("nav[aria-label=Main]")


def test_no_other_file_is_served(team):
    client = Visitor(team).client
    for key in ("nothing", "noise.md", "..%2Fsettings"):
        assert client.get(f"/guides/{key}", base_url="http://127.0.0.1:5000").status_code == 404
