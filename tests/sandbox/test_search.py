from typing import Any

import pytest

from tests.sandbox.rig import ALICE, BOB, START, Rig, needinfo, refusal

EVERY_BUG = [1, 2, 3, 4]


def chart(number: int, field: str, operator: str, value: object = "") -> dict[str, Any]:
    return {f"f{number}": field, f"o{number}": operator, f"v{number}": value}


def tagged(number: int, text: str) -> dict[str, Any]:
    return chart(number, "status_whiteboard", "substring", text)


@pytest.fixture
def four(stock: Rig) -> Rig:
    """Four visible bugs, changed a second apart, and a restricted fifth."""
    for fields in (
        {"whiteboard": "[Go:Fast] [x]", "keywords": ["perf"], "blocks": [4]},
        {"whiteboard": "[go:p1]", "assigned_to": ALICE, "component": "Paint"},
        {"whiteboard": "[go:p1:now] 5%", "flags": needinfo(BOB), "cf_performance_impact": "low"},
        {
            "resolution": "FIXED",
            "product": "Shell",
            "component": "Tabs",
            "creator": "bot@example.org",
        },
        {"whiteboard": "[go:fast]", "groups": ["secret"]},
    ):
        stock.seed(**fields)
        stock.tick()
    return stock


@pytest.mark.parametrize(
    ("query", "found"),
    [
        pytest.param({"whiteboard": "[go:fast]"}, [1], id="ignores case"),
        pytest.param({"status_whiteboard": "[go:p1]"}, [2], id="closed tag"),
        pytest.param({"whiteboard": "[go:p1"}, [2, 3], id="open tag"),
        pytest.param({"whiteboard": "x],[go"}, [1], id="every piece"),
        pytest.param({"whiteboard": "%"}, [3], id="percent is literal"),
        pytest.param({"whiteboard": ["[x]", "[go:p1]"]}, [], id="repeats are not OR"),
        pytest.param({"whiteboard": "[x] 5%", "status_whiteboard_type": "anywordssubstr"}, [1, 3]),
        pytest.param({"whiteboard": "[x] 5%", "whiteboard_type": "anywordssubstr"}, []),
        pytest.param({"id": [1, 5, 99, "2,3"]}, [1, 2, 3], id="bad ids are left out"),
        pytest.param({"component": ["paint", "Tabs"]}, [2, 4], id="repeated components"),
        pytest.param({"component": "Paint,Tabs"}, [], id="commas do not split names"),
        pytest.param({"product": "Nope"}, [], id="unknown product"),
        pytest.param({"keywords": "perf"}, [1], id="keyword"),
        pytest.param({"keywords": "per"}, [], id="part of a keyword"),
        pytest.param({"assigned_to": "lice@"}, [2], id="part of a login"),
        pytest.param({"creator": "%user%"}, [4], id="the caller"),
        pytest.param({"resolution": "---"}, [1, 2, 3], id="unresolved"),
        pytest.param({"status": "__open__"}, [1, 2, 3], id="open"),
        pytest.param({"blocks": 4}, [1], id="blocks"),
        pytest.param({"cf_performance_impact": "---"}, [1, 2, 4], id="unset select"),
    ],
)
def test_plain_filters(four: Rig, query: dict[str, Any], found: list[int]) -> None:
    assert four.find(**query) == found


@pytest.mark.parametrize(
    "query",
    [
        {"whitebord": "zzz"},
        {"ids": 1},
        {"is_open": 1},
        {"status": "NO_SUCH"},
        {"id": "", "whiteboard": "", "resolution": ""},
        tagged(1, ""),
        {"f1": "status_whiteboard", "v1": "zzz"},
    ],
    ids=str,
)
def test_an_unusable_filter_vanishes(four: Rig, query: dict[str, Any]) -> None:
    assert four.find(**query) == EVERY_BUG


@pytest.mark.parametrize(
    ("query", "found"),
    [
        (chart(1, "status_whiteboard", "casesubstring", "Go"), [1]),
        (chart(1, "status_whiteboard", "notsubstring", "p1"), [1, 4]),
        (chart(1, "status_whiteboard", "regexp", r"\[GO:p\d\]"), [2]),
        (chart(1, "status_whiteboard", "regexp", "[[][[:space:]]*x[]]"), [1]),
        (chart(1, "status_whiteboard", "isempty"), [4]),
        (chart(1, "flagtypes.name", "equals", "needinfo?"), [3]),
        (chart(1, "requestees.login_name", "equals", BOB), [3]),
        (chart(1, "bug_id", "anyexact", "2,4"), [2, 4]),
        (chart(1, "delta_ts", "greaterthan", "-1d"), EVERY_BUG),
        (chart(1, "resolution", "equals", "---"), []),
        (chart(1, "cf_performance_impact", "isnotempty"), EVERY_BUG),
        (tagged(1, "go") | tagged(2, "now"), [3]),
        (tagged(1, "fast") | tagged(2, "now") | {"j_top": "OR"}, [1, 3]),
        (tagged(1, "go") | {"n1": 1}, [4]),
        (
            {"f1": "OP", "j1": "OR", "f4": "CP"}
            | tagged(2, "x")
            | tagged(3, "%")
            | tagged(5, "p1"),
            [3],
        ),
        ({"field0-0-0": "status_whiteboard", "type0-0-0": "substring", "value0-0-0": "now"}, [3]),
    ],
    ids=str,
)
def test_charts(four: Rig, query: dict[str, Any], found: list[int]) -> None:
    assert four.find(**query) == found


def test_a_chart_can_search_the_history(four: Rig) -> None:
    four.site.edit(2, whiteboard="")
    assert four.find(**chart(1, "status_whiteboard", "changedafter", START)) == [2]


@pytest.mark.parametrize(
    ("query", "code"),
    [
        (chart(1, "whiteboard", "substring", "x"), 108),
        (chart(1, "status_whiteboard", "resembles", "x"), 68000),
        (chart(1, "status_whiteboard", "regexp", "("), 32000),
        ({"offset": 1}, 50),
        ({"limit": -1}, 52),
        ({"last_change_time": "yesterday"}, 56),
        ({"last_change_time": ""}, 56),
        ({"quicksearch": "slow"}, 32000),
    ],
    ids=str,
)
def test_bad_searches_are_refused(four: Rig, query: dict[str, Any], code: int) -> None:
    assert refusal(four.get("bug", **query)) == (400, code)


@pytest.mark.parametrize(
    "time", ["2030-01-07T09:00:02Z", "2030-01-07T10:00:02+01:00", "2030-01-07 09:00:02.900"]
)
def test_last_change_time_is_at_or_after(four: Rig, time: str) -> None:
    assert four.find(last_change_time=time) == [3, 4]


def test_an_impossible_date_gives_an_empty_success(four: Rig) -> None:
    response = four.get("bug", last_change_time="2030-13-01")
    assert (response.status_code, response.text) == (200, "")


def test_the_time_overwrites_a_chart_after_a_gap(four: Rig) -> None:
    assert four.find(last_change_time=START, **tagged(1, "zzz")) == []
    assert four.find(last_change_time=START, **tagged(2, "zzz")) == EVERY_BUG


def test_the_time_joins_an_or_instead_of_narrowing_it(four: Rig) -> None:
    query = tagged(1, "fast") | {"j_top": "OR", "last_change_time": "2030-01-07T09:00:03Z"}
    assert four.find(**query) == [1, 4]


@pytest.mark.parametrize("query", [{}, {"limit": 0, "offset": 1}, {"limit": 100}], ids=str)
def test_results_are_cut_without_a_sign(four: Rig, query: dict[str, Any]) -> None:
    four.site.store.max_search_results = 2
    reply = four.get("bug", include_fields="id", **query).json()
    assert reply == {"bugs": [{"id": 1}, {"id": 2}]}


def test_pages_by_offset_and_by_keyset(four: Rig) -> None:
    assert four.find(order="bug_id", limit=2, offset=1) == [2, 3]
    four.seed(id=10)
    assert four.find(order="bug_id", limit=2, **chart(1, "bug_id", "greaterthan", 3)) == [4, 10]


def test_only_column_names_sort(four: Rig) -> None:
    four.site.edit(2, whiteboard="")
    assert four.find(order="bug_id DESC") == [4, 3, 2, 1]
    assert four.find(order="changeddate DESC") == [2, 4, 3, 1]
    assert four.find(order="last_change_time DESC") == EVERY_BUG


def test_include_fields_ignores_unknown_names_and_does_not_imply_id(four: Rig) -> None:
    fields = "assigned_to,status_whiteboard,comments,creator_detail"
    (bug,) = four.get("bug", id=2, include_fields=fields).json()["bugs"]
    assert set(bug) == {"assigned_to", "assigned_to_detail"}


def test_a_long_address_is_refused_in_html(stock: Rig) -> None:
    assert stock.find(id=list(range(1_000_000, 1_000_700))) == []
    response = stock.get("bug", id=list(range(1_000_000, 1_000_800)))
    assert response.status_code == 414
    assert response.headers["Content-Type"].startswith("text/html")
