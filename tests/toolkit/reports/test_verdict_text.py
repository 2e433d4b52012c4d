import re
from random import Random

import pytest
from msgspec.structs import replace

from tests.lib.test_markdown import rendered
from tests.support.results import exact, result
from triage.lib.markdown import code_span
from triage.toolkit.reports.comparison import compare
from triage.toolkit.reports.comparison.regression_clusters import (
    describe_clusters,
    describe_label_counts,
)
from triage.toolkit.reports.comparison.verdict_text import (
    actions_markdown,
    headline,
    metric_summaries,
    summary_markdown,
)
from triage.toolkit.reports.metric_kinds import guide_for, is_steady_count
from triage.toolkit.reports.model import Failure


def changed(*sizes):
    """Each is a result, and what its value is multiplied by."""
    head = [
        replace(each, value=each.value * by, samples=tuple(x * by for x in each.samples))
        for each, by in sizes
    ]
    return compare([each for each, _ in sizes], head)


def actions(*sizes):
    text = actions_markdown([changed(*sizes)], "/guides/{}".format)
    return [
        re.search(r"\*\*(\w+ \w+|Check).*/guides/(.*)\)", line).groups()
        for line in text.split("\n")
    ]


def test_every_metric_has_a_summary_and_a_row():
    comparison = changed(
        (exact("a", 100, "size"), 1),
        (exact("a", 100, "cycles"), 0.8),
        (exact("a", 100), 0.5),
        (exact("b", 100), 1.0505),
        (exact("c", 100), 1.01),
    )
    assert [
        (s.metric, s.effect, s.magnitude, s.regressions, s.improvements, s.total)
        for s in metric_summaries(comparison)
    ] == [
        ("instructions", "regression", "medium", 2, 1, 3),
        ("cycles", "improvement", "large", 0, 1, 1),
        ("size", None, "small", 0, 0, 1),
    ]
    page = rendered(summary_markdown(comparison))
    assert [cell.text for cell in page("td")[1:7]] == [
        *("medium regression", "2", "1", "3", "+5.0% in b", "50.4x")
    ]
    assert [item.text.endswith("blocking") for item in page("li")] == [True, False]


def test_the_list_of_regressions_is_bounded():
    items = rendered(summary_markdown(changed(*((exact(str(n), 1), 2) for n in range(500)))))("li")
    assert (len(items), items[-1].text) == (11, "and 490 more")


def test_all_text_from_a_report_is_in_code_spans():
    text = "@all | <b>#1</b> `x"
    cases = [
        result(f"{text}{n}", 1, metric=text, unit=text, labels={text: f"{text}{n < 8}"})
        for n in range(16)
    ]
    head = [replace(each, value=2.0) for each in cases[:8]] + cases[8:] + [result(text, 1)]
    head[8:10] = [replace(cases[8], value=1.15), replace(cases[9], unit=f"{text}!")]
    comparison = compare(cases, head, head_failures=[Failure(f"{text}10", text)])
    page = rendered(
        f"{headline(comparison, code_span)}\n\n{summary_markdown(comparison)}\n\n"
        f"{actions_markdown([comparison], str)}"
    )
    assert "Regressions gather" in page.text
    assert "Only in the head" in page.text
    for span in page("code"):
        span.decompose()
    assert (re.findall("[@#|`]", page.text), page("b")) == ([], [])


def labelled(has_regressed, metrics=("instructions",), count=36):
    def labels(n):
        kind = "stress" if n % 4 == 0 else "real-world"
        return {"kind": kind, "scenario": ("full", "incr", "noop")[n % 3], "os": "linux"}

    regressed = set(filter(has_regressed, range(count)))
    return changed(
        *(
            (exact(str(n), 100, metric, labels=labels(n)), 1.1 if n in regressed else 1)
            for n in range(count)
            for metric in metrics
        )
    )


def test_a_sentence_says_where_regressions_gather():
    assert describe_clusters(labelled(lambda n: n % 3 == 1 and n > 5)) == [
        "Regressions gather in the scenario “incr”: 10 of 12 test cases there got worse, "
        "against none of the other 24."
    ]
    assert describe_clusters(labelled(lambda n: n % 4 == 0 or n == 1)) == [
        "Regressions gather in stress tests: 9 of 9 test cases there got worse, "
        "against 1 of the other 27."
    ]


def test_nothing_is_said_of_regressions_that_are_few_everywhere_or_strewn():
    assert describe_clusters(labelled(lambda n: n == 0, metrics="abcdefgh")) == []
    assert describe_clusters(labelled(lambda n: True)) == []
    chance = Random(0)
    assert (
        sum(bool(describe_clusters(labelled(lambda n: chance.random() < 0.3))) for _ in range(100))
        < 10
    )


@pytest.mark.parametrize(
    ("benchmark", "metric", "unit", "guide"),
    [
        ("a", "instructions:u", "", "instructions"),
        ("a", "cachegrind_instructions", "", "instructions"),
        ("a", "cycles", "", "time"),
        ("memcpy", "throughput", "MB/s", "time"),
        ("a", "alloc_time", "s", "time"),
        ("a", "max-rss", "", "memory"),
        ("a", "malloc.usedSize", "B", "memory"),
        ("size/10", "value", "B/op", "memory"),
        ("a", "size:linked_artifact", "B", "code-size"),
        ("a", "binarySize", "", "code-size"),
        ("installer size", "value", "bytes", "code-size"),
        ("a", "score", "", "time"),
    ],
)
def test_each_result_has_a_guide(benchmark, metric, unit, guide):
    assert guide_for(result(benchmark, 1, metric=metric, unit=unit)) == guide


@pytest.mark.parametrize(
    ("benchmark", "metric", "unit", "is_steady"),
    [
        ("a", "instructions:u", "", True),
        ("a", "value", "instructions", True),
        ("parse instructions", "value", "", True),
        ("a", "Ir", "", True),
        ("a", "allocs_per_iter", "", True),
        ("a", "memory", "B/op", True),
        ("a", "gc.alloc.rate.norm", "B/op", True),
        ("a", "code_size", "", True),
        ("bundle", "size", "KB", True),
        ("installer size", "value", "bytes", True),
        ("dist/cache.js", "value", "kB", True),
        ("heap", "binary_size", "B", True),
        ("instructions", "time", "s", False),
        ("a", "instructions per cycle", "", False),
        ("a", "instructions", "1/s", False),
        ("a", "branch-misses", "", False),
        ("a", "gc.alloc.rate", "MB/sec", False),
        ("a", "peak_allocated", "B", False),
        ("a", "max_rss", "kB", False),
        ("a", "malloc.usedSize", "B", False),
        ("a", "heap_size", "B", False),
        ("heap", "size", "B", False),
        ("leakedAfterOverview", "value", "B", False),
        ("a", "memory", "MB", False),
        ("a", "score", "", False),
    ],
)
def test_which_counts_hardly_vary(benchmark, metric, unit, is_steady):
    assert is_steady_count(result(benchmark, 1, metric=metric, unit=unit)) == is_steady


@pytest.mark.parametrize(
    ("head", "expected"),
    [
        ({"a": 1, "b": 1}, "No severe regression"),
        ({"a": 1}, "No severe regression, but 1 result gone"),
        ({"a": 2}, "Found 1 severe regression. Also 1 result gone"),
        (
            {"a": 1.15, "b": 0.5},
            "Unsure: cannot tell +15.0% in a (time) from noise. "
            "To settle it, take five or more samples of both sides",
        ),
    ],
)
def test_the_headline_and_the_actions_call_only_a_clean_comparison_clean(head, expected):
    comparison = compare([result("a", 1), result("b", 1)], [result(*each) for each in head.items()])
    assert headline(comparison) == expected
    is_clean = expected == "No severe regression"
    assert ("Nothing to do" in actions_markdown([comparison], str)) == is_clean
    assert ("**unsure**" in summary_markdown(comparison)) == expected.startswith("Unsure")


def test_the_actions_fit_what_regressed():
    assert actions((exact("a", 100), 0.9)) == [("Nothing to", "noise")]
    assert actions((exact("a", 100), 1.005)) == [("Small enough", "noise")]
    assert actions((exact("a", 100, "score", better=None), 2)) == [("Check", "time")]
    assert actions((exact("a", 100), 1.1), (exact("a", 100, "peak_memory"), 1.5)) == [
        ("Find what", "memory"),
        ("Find the", "instructions"),
        ("Run both", "cachegrind"),
    ]
    assert actions((result("a", 1), 1.25)) == [
        ("Run it", "noise"),
        ("Profile both", "time"),
        ("Record several", "noise"),
    ]


def test_the_counts_by_label_are_told_also_where_nothing_stands_out():
    told = describe_label_counts(labelled(lambda n: n == 0))
    assert told
    assert all(
        re.fullmatch(r"By \w+, 1 of \d+ in “.+”.* 0 of \d+ in “.+” got worse\.", s) for s in told
    )
    assert describe_label_counts(labelled(lambda n: False)) == []
