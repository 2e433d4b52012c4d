"""The arithmetic of the impact score, and the reading of answers."""

from decimal import Decimal

import pytest

from triage.cases.analysis.impact.answers import (
    CALCULATOR,
    default_priority,
    parse_impact,
    score_impact,
)
from triage.cases.analysis.impact.weights import VERSIONS, Band
from triage.lib.errors import InputError

ANDROID = "platform-android,pageload-impact=some,pages-affected=major"
TIMES = "\N{MULTIPLICATION SIGN}"


@pytest.mark.parametrize(
    ("answers", "figure", "band"),
    [
        ({}, "0", "none"),
        ("platform-windows,affects-site=noticeable", "6", "low"),
        ("platform-windows,resource-impact=some,affects-scenario=rare", "0.36", "low"),
        ("platform-linux,pageload-impact=severe", "10", "medium"),
        ("platform-windows,platform-macos,affects-browser=major", "40", "high"),
        (ANDROID, "75", "high"),
        (f"{ANDROID},chrome", "22.5", "medium"),
        # Just below the edge: 7.4 x 3 x 0.3 x 1.5, and that with more factors.
        (
            "platform-macos,affects-browser=jank,affects-site=noticeable,resource-impact=some,"
            "affects-scenario=rare,multiple-reporters",
            "9.99",
            "low",
        ),
        ("resource-impact=some,affects-scenario=rare,pages-affected=rare,chrome", "0.0108", "low"),
        ("platform-windows,pages-affected=major,reproducible", "0", "none"),
    ],
)
def test_the_check_cases(answers, figure, band):
    impact = parse_impact(answers)
    assert (impact.score, impact.figure, impact.band) == (Decimal(figure), figure, band)


def test_the_weights_of_march_2025_stay_as_they_are():
    """Stored analyses are scored by them. New weights need a new version."""
    weighed = {
        f"{o.parameter}={o.value}": f"+{o.points} x{o.factor} {o.keyword}".strip()
        for o in VERSIONS["2025-03"].options
        if o.points or o.factor != 1 or o.keyword
    }
    assert weighed == {
        "platform-windows=true": "+0 x3",
        "platform-macos=true": "+0 x3",
        "platform-android=true": "+0 x3",
        "affects-browser=startup": "+5 x1 perf:startup",
        "affects-browser=shutdown": "+2 x1",
        "affects-browser=jank": "+5 x1 perf:responsiveness",
        "affects-browser=major": "+10 x1 perf:responsiveness",
        "affects-site=noticeable": "+2 x1 perf:responsiveness",
        "affects-site=major": "+3 x1 perf:responsiveness",
        "pageload-impact=some": "+5 x1 perf:pageload",
        "pageload-impact=severe": "+10 x1 perf:pageload",
        "resource-impact=some": "+0.4 x1 perf:resource-use",
        "resource-impact=severe": "+2 x1 perf:resource-use",
        "affects-scenario=common": "+0 x0.5",
        "affects-scenario=rare": "+0 x0.3",
        "pages-affected=rare": "+0 x0.3",
        "pages-affected=major": "+0 x5 top50",
        "animation=true": "+1 x1 perf:animation",
        "reproducible=true": "+0 x2 reproducible",
        "multiple-sites=true": "+0 x2",
        "multiple-reporters=true": "+0 x1.5",
        "chrome=true": "+0 x0.3",
    }


def test_what_moved_the_score_has_points_first_and_the_platforms_as_one():
    impact = parse_impact(
        "platform-windows,platform-android,affects-site=major,affects-browser=jank"
    )
    assert list(map(str, impact.effects)) == [
        "Browser: janky +5",
        "Site: unusable +3",
        f"Windows and Android {TIMES}4",
    ]
    assert impact.keywords == ("perf:responsiveness",)


def test_neither_a_factor_of_one_nor_a_factor_of_nothing_moves_the_score():
    assert len(parse_impact("platform-linux,animation").effects) == 1
    assert parse_impact("platform-windows,reproducible").effects == ()


@pytest.mark.parametrize(
    "given",
    [
        f"{CALCULATOR}?platform-linux=true&affects-browser=minor&pageload-impact=severe",
        f"See [this]({CALCULATOR}?platform-linux=true&pageload-impact=severe), or ask?",
        f" <{CALCULATOR}?platform-linux=true&pageload-impact=severe#top>\n",
        "?platform-linux=true&pageload-impact=severe&chrome=false",
        "Platform-Linux, pageload-impact=SEVERE",
        {"platform-linux": True, "pageload-impact": "severe", "chrome": False},
    ],
)
def test_answers_are_read_from_a_link_a_list_or_a_mapping(given):
    impact = parse_impact(given)
    assert impact == score_impact(
        {"platform-linux": "true", "pageload-impact": "severe"}, "2025-03"
    )
    assert parse_impact(impact.link) == impact


@pytest.mark.parametrize("given", [None, "", " \n"])
def test_no_answers_are_no_score(given):
    assert parse_impact(given) is None


@pytest.mark.parametrize(
    ("given", "message"),
    [
        (CALCULATOR, "holds no answers"),
        ("platform-window", "did you mean platform-windows"),
        ("https://example.org/show_bug.cgi?id=4", "no impact question 'id'"),
        ("affects-site=huge", "use minor, noticeable or major"),
        ("chrome=", "use true or false"),
        ({"affects-site": True}, "'true' is no answer to affects-site"),
        ("affects-site=major,affects-site=minor", "two answers"),
        ("chrome," * 300, "up to 2,000 characters"),
    ],
)
def test_bad_answers_are_refused_with_their_cause(given, message):
    with pytest.raises(InputError, match=message) as refusal:
        parse_impact(given)
    assert refusal.value.field == "impact"


@pytest.mark.parametrize(
    ("choices", "implied"),
    [
        ("high medium low none", "high medium low none"),
        ("high medium low", "high medium low low"),
        ("p1 p3 p5", "p1 p3 p5 p5"),
        ("p1 p2 p3 p5", "p1 p3 p5 p5"),
        ("now", "now now now now"),
    ],
)
def test_a_band_implies_the_priority_of_its_name_or_else_of_its_place(choices, implied):
    assert [default_priority(band, choices.split()) for band in Band] == implied.split()
