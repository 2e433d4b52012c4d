"""The impact score through each door: the form without JavaScript, the API and the command."""

from dataclasses import replace
from decimal import Decimal

import pytest

from tests.support.program import Program
from tests.support.team import ALICE, TESS
from tests.support.visitor import Visitor
from triage.cases.analysis.impact.answers import CALCULATOR
from triage.cases.analysis.impact.weights import VERSIONS, current_weights

LINK = f"{CALCULATOR}?platform-android=true&pageload-impact=some&pages-affected=major"
TICKS = {"scored": "y", "platform-linux": "true", "pageload-impact": "severe"}
TEXT = {"component": "Core::Layout", "next_steps": "Cache the style."}
TIMES = "\N{MULTIPLICATION SIGN}"


@pytest.fixture
def bug(team):
    team.site.add_keyword("perf:pageload")
    return team.assigned_bug()


@pytest.fixture
def form(team, bug):
    return Visitor(team, ALICE).open(f"/bugs/{bug}")


def ticked(page):
    fields = page.html.select("#analysis-form [checked]")
    return {field["name"]: field["value"] for field in fields}


def test_answers_count_only_once_scoring_is_ticked(team, bug, form):
    form.submit("Submit analysis", **TEXT, priority="p5", chrome="true", impact=LINK)
    assert team.case(bug).analysis.impact is None


def test_the_priority_may_be_left_to_the_answers_but_not_to_nothing(team, bug, form):
    assert "Choose a priority" in form.submit("Submit analysis", **TEXT).text
    for _click in range(2):
        page = form.submit("Submit analysis", **TEXT, **TICKS)
        assert page.status == 200
    assert page.text_of("#analysis .impact") == (
        "Impact 10, medium perf:pageload Page load: much slower +10"
    )
    assert team.case(bug).suggested_priority == "p3"


def test_a_pasted_link_fills_in_the_answers_and_the_draft_keeps_them(bug, form):
    updated = form.submit("Update the score", **TICKS, impact=LINK)
    for page in (updated, form.visitor.open(f"/bugs/{bug}")):
        assert ticked(page) == {"scored": "y", "platform-android": "true", "priority": ""}
        assert page.html.select_one("#impact-link")["value"] == ""
        assert "Impact 75, high implies p1 perf:pageload top50" in page.text_of("#impact-score")
        assert "This Bugzilla has no keyword top50." in page.text_of("#impact-score")


@pytest.mark.parametrize("button", ["Update the score", "Preview", "Submit analysis"])
def test_a_bad_link_is_refused_and_loses_no_answer(team, bug, form, button):
    page = form.submit(button, **TEXT, **TICKS, impact="<b>oops")
    assert (page.status, team.case(bug).analysis) == (422, None)
    assert "no impact question '<b>oops'" in page.text_of("#impact-score")
    assert "Impact 10" in page.submit("Update the score", impact="").text


def test_the_preview_has_the_comment_that_bugzilla_gets(team, bug, form):
    page = form.submit("Preview", **TEXT, scored="y", impact=LINK, priority="p3")
    shown = page.html.select_one("#preview .prose").get_text()
    page.submit("Submit analysis")
    team.catch_up()
    assert team.our_comments(bug)[-1].startswith(shown)
    assert (
        "Impact score: 75 (high), by the weights of 2025-03. "
        "It implies p1, which the profiler overrules.\n"
        f"What moved it: Page load: slower +5; Android {TIMES}3; Websites: major ones {TIMES}5\n"
        f"Suggested keywords: perf:pageload, top50\nAnswers: {CALCULATOR}?platform-android=true&"
    ) in shown


@pytest.mark.parametrize("priority", ["", "p3"], ids=["as scored", "overruled"])
def test_a_send_back_brings_the_answers_back(team, bug, form, priority):
    team.analyze(bug, impact=LINK, priority=priority)
    team.send_back(bug)
    page = form.visitor.open(f"/bugs/{bug}")
    assert ticked(page) == {"scored": "y", "platform-android": "true", "priority": priority}
    assert "Impact 75" in page.text_of("#impact-score")


def test_every_page_with_the_analysis_shows_the_score_and_the_overruling(team, bug):
    team.analyze(bug, impact=LINK, priority="p3")
    tess = Visitor(team, TESS)
    pages = [tess.open(f"/bugs/{bug}"), tess.open("/review")]
    pages.append(tess.open("/meeting").submit("Start the meeting"))
    team.approve(bug)
    for page in (*pages, tess.open("/examples")):
        text = page.text_of(".impact")
        assert "Impact 75, high Implies p1; the profiler chose p3" in text, page.path
        assert f"Android {TIMES}3" in text


def test_the_score_orders_the_agenda_within_a_priority(team):
    bugs = [team.assigned_bug() for _ in range(4)]
    ratings = [("p3", None), ("p3", "pageload-impact=some"), ("p3", LINK), ("p1", "animation")]
    for bug, (priority, impact) in zip(bugs, ratings, strict=True):
        team.analyze(bug, priority=priority, impact=impact)
    assert Visitor(team, TESS).open("/review").bugs == bugs[::-1]


def test_an_old_analysis_keeps_its_score_under_new_weights_and_settings(team, bug, monkeypatch):
    team.analyze(bug, impact=LINK, priority="")
    stricter = replace(current_weights(), questions=current_weights().questions[1:])
    monkeypatch.setitem(VERSIONS, "next", replace(stricter, high_from=Decimal(100)))
    team.configure(impact={"high": "P3", "medium": "p5"})
    newer = team.assigned_bug()
    team.analyze(newer, impact="pageload-impact=some,pages-affected=major", priority="")

    program = Program(team, TESS)
    scores = [program.get(f"/cases/{each}/analysis")["impact"] for each in (bug, newer)]
    assert [(s["version"], s["score"], s["band"], s["priority"]) for s in scores] == [
        ("2025-03", 75, "high", "p1"),
        ("next", 25, "medium", "p5"),
    ]


def test_a_setting_that_names_no_priority_stops_the_start(team, monkeypatch):
    monkeypatch.setenv("TRIAGE_IMPACT__LOW", "p4")
    result = team.run("queue")
    assert result.exit_code == 2
    assert "impact.low must be p1, p3 or p5" in result.stderr


def test_the_api_takes_answers_and_returns_them(team, bug):
    program, address = Program(team, ALICE), f"/cases/{bug}/analysis"
    program.answer("PUT", f"{address}/draft", 204, impact=LINK)
    assert program.get(f"{address}/draft")["impact"] == LINK
    assert "no answer to chrome" in str(program.post(address, 422, **TEXT, impact={"chrome": "y"}))

    answers = {"platform-linux": True, "pageload-impact": "severe"}
    assert program.post(address, **TEXT, impact=answers)["suggested_priority"] == "p3"
    impact = program.get(address)["impact"]
    assert impact["answers"].items() >= {("platform-linux", "true"), ("affects-site", "minor")}
    assert impact["moved_by"] == ["Page load: much slower +10"]
    assert impact["keywords"] == ["perf:pageload"]


def test_the_command_takes_a_link(team, bug):
    call = ("analyze", bug, "--as", ALICE, "--component", "Core::Layout", "--next-steps", "Cache.")
    assert team.run(*call).exit_code == team.run(*call, "--impact", "slow").exit_code == 2
    assert "Impact 75, high, implies p1." in team.run(*call, "--impact", LINK).stdout
    assert team.case(bug).suggested_priority == "p1"
