import json
from base64 import b64encode

import pytest

from jobs import pulls as job
from tests.support.benchmarks import PROJECT
from tests.support.program import Program
from tests.support.pulls import measured
from tests.support.team import ALICE
from tests.support.visitor import Visitor
from triage.benchmarks.projects.actions import change_project


def profiled(seed, lexing, **values):
    steps = [{"name": "lex", "self_seconds": lexing}, {"name": "emit", "self_seconds": 0.5}]
    folded = f"main;lex {round(lexing * 100)}\nmain;emit 50\n".encode()
    parts = {
        "self_profiles": [{"benchmark": "startup", "steps": steps}],
        "profiles": [{"benchmark": "startup", "name": "p", "content": b64encode(folded).decode()}],
    }
    return measured(seed, parts, **values)


@pytest.fixture
def link(forge):
    """To a blocked pull request, as its status has it."""
    forge.configure(
        build_url="https://example.org/{commit}.zip", benchmark_command="./b {benchmark}"
    )
    for seed in range(3):
        forge.upload(forge.repository.commit(), profiled(seed, 0.5, idle=1), branch="main")
    number = forge.open(title="Lex <b>twice</b>")
    forge.run(number, profiled(9, 0.8, startup=1.3, paint=1.6, idle=1))
    return forge.status(number).address


def case_page(visitor, link, name="startup"):
    return visitor.open(visitor.open(link).html.find("a", string=name)["href"])


def test_the_comparison_has_every_metric_and_a_box_for_each_regression_largest_first(team, link):
    page = Visitor(team, ALICE).open(link)
    assert page.text_of("h1") == "Lex <b>twice</b>"
    assert "Merging is blocked. 2 severe regressions" in page.text
    assert page.text_of('[aria-label="The metrics"] tbody').startswith("time Regressed +")
    assert [box.a.text for box in page.html.select(".regressed")] == ["paint", "startup"]
    assert page.text_of('[aria-label="The other test cases"] tbody').startswith("idle")
    assert "Blocked Lex <b>twice</b>" in Visitor(team, ALICE).open("/pulls").text


def test_a_test_case_leads_with_next_steps_and_shows_its_history_and_its_deltas(team, forge, link):
    alice = Visitor(team, ALICE)
    assert "still being read" in case_page(alice, link).text
    job.run_deltas()
    page = case_page(alice, link)
    assert page.html.select_one("main h2").text == "Next steps"
    commands = page.text_of("#next-steps [data-copy]")
    assert "triage investigate" in commands
    assert forge.repository.head(1) in commands
    assert page.text_of(".legend").startswith("Usual range Before it This pull request")
    assert len(page.html.select(".chart circle")) == 5
    self_profile, profile = page.html.select("#deltas tbody")
    assert self_profile.get_text(" ").split() == ["lex", "500", "ms", "800", "ms", "+300", "ms"]
    assert profile.td.text == "lex"
    assert "carry no profile" in case_page(alice, link, "paint").text


def test_a_member_posts_findings_once(team, forge, link):
    job.run_deltas()
    page, before = case_page(Visitor(team, ALICE), link), len(forge.comments(1))
    assert page.submit("Post the findings", note="x" * 10_001).status == 422
    for _ in range(2):
        assert "on their way" in page.submit("Post the findings", note="It lexes twice, @all.").text
    forge.sync()
    (posted,) = forge.comments(1)[before:]
    assert posted.startswith("Findings by `Alice`.\n\n```")
    assert "| `lex` | `500 ms` | `800 ms` | `+300 ms` |" in posted


def test_the_signed_link_opens_one_pull_request_s_pages_for_reading(team, forge, link):
    stranger = Visitor(team)
    page = case_page(stranger, link)
    assert (page.status, page.html.select("main form")) == (200, [])
    assert "| Metric | Before |" in page.text_of("#findings")
    key, other = link.partition("?")[2], forge.blocked()
    closed = [
        "/pulls/1",
        "/pulls/1?key=%ff",
        f"/pulls/{other}?{key}",
        f"/pulls/99?{key}",
        f"/pulls?{key}",
    ]
    assert {stranger.open(each).path for each in [*closed, f"/projects/app?{key}"]} == {"/sign-in"}
    assert stranger.open(f"/pulls/1?verdict=2&{key}").status == 404

    forge.configure(signed_links=False)
    assert Visitor(team).open(link).path == "/sign-in"
    change_project(PROJECT, is_public=True)
    assert Visitor(team).open("/pulls/1").path == "/pulls/1"


@pytest.mark.parametrize("is_signed_first", [True, False])
def test_links_carry_the_key_of_their_own_visitor_alone(team, link, is_signed_first):
    path, _, key = link.partition("?")
    browser = Visitor(team, ALICE)
    for is_signed in (is_signed_first, not is_signed_first):
        page = browser.open(link if is_signed else path)
        assert (key in page.html.find("a", string="startup")["href"]) is is_signed


def test_earlier_runs_and_the_reason_stay_on_show_also_without_their_reports(team, forge, link):
    forge.say(1, "justify-performance It fixes <i>a crash</i>.")
    forge.run(1)
    team.run("system", "remove", PROJECT, "linux", "--yes")
    alice = Visitor(team, ALICE)
    page = alice.open(link)
    assert "Justified by maintainer, just now It fixes <i>a crash</i>." in page.text_of("#runs")
    assert "0 regressions" in page.text
    earlier = page.html.select("#runs a")[-1]["href"]
    assert "This is an earlier run." in alice.open(earlier).text
    assert case_page(alice, earlier).status == 200
    (record,) = Program(team, ALICE).items("/pulls")
    assert [run["justified_by"] for run in record["runs"]] == ["maintainer", None]
    assert record == json.loads(team.run("pulls", "list", "--json").stdout)[0]
