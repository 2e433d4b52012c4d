from collections import Counter

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.support import profiles as made
from tests.support.profiles import summary_of
from triage.toolkit.profiles.difference import IncomparableError, compare_profiles
from triage.toolkit.profiles.matching import match_functions
from triage.toolkit.profiles.summary import ProfileFunction


def rows(changes):
    return [(each.title, each.before, each.after) for each in changes]


def changed(base, head):
    """Each is a dictionary of stacks and their samples."""
    sides = (summary_of(made.cpuprofile(list(Counter(s).elements()))) for s in (base, head))
    return rows(compare_profiles(*sides).functions)


def perf(event):
    return made.perf_script(header=f"app 4 {{}}.5: 1000 {event}: ")


def test_it_is_in_time_whatever_the_formats_and_intervals():
    base = made.gecko(["main;run@a.js"] * 50 + ["main;gone"] * 10 + ["main;same"] * 5)
    base["meta"]["interval"] = 2
    head = made.cpuprofile(["main;run@a.js"] * 160 + ["main;same"] * 10)
    changes = compare_profiles(summary_of(base), summary_of(head))
    assert rows(changes.functions) == [("run", 100, 160), ("gone", 20, 0)]
    assert (
        changes.verdict
        == "The work went from 130 ms to 170 ms, 31% more. The largest change is in run: +60 ms."
    )


def test_threads_are_paired_by_name_or_else_it_says_so():
    def of_threads(**threads):
        each = [made.gecko(stacks, name=name) for name, stacks in threads.items()]
        return summary_of(each[0] | {"threads": [profile["threads"][0] for profile in each]})

    base, head = of_threads(A=["a"] * 9, B=["b"] * 5), of_threads(A=["a"] * 9, B=["b"] * 20)
    assert rows(compare_profiles(base, head).functions) == [("b", 5, 20)]
    assert compare_profiles(base, of_threads(C=["a"])).notes == ["C is compared with A."]


@pytest.mark.parametrize(
    ("base", "head"),
    [
        (made.folded(), made.callgrind()),
        (made.folded(), made.cpuprofile()),
        (perf("cycles"), perf("instructions")),
        (perf("cycles:u"), perf("cycles")),
        (made.pprof(types=["cpu/nanoseconds"]), made.pprof(types=["delay/nanoseconds"])),
    ],
    ids=range(5),
)
def test_profiles_of_different_things_have_no_difference(base, head):
    with pytest.raises(IncomparableError, match="count different things"):
        compare_profiles(summary_of(base), summary_of(head))


@pytest.mark.parametrize("events", [("cycles:ppp", "cycles:P"), ("cpu-clock", "task-clock")])
def test_two_spellings_of_an_event_compare(events):
    assert compare_profiles(*(summary_of(perf(each)) for each in events)).work.size == 0


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("/ci/1/src/a.js#5", "C:\\builds\\2\\src\\a.js#90"),
        ("http://h:1/app.3f9a1c22.js?v=1#1#20", "http://h:2/app.77b0e4d1.js?v=2#1#95"),
        ("/assets/index-BxQ_k9zT.js#1", "/assets/index-D4mWpL0a.js#1"),
        ("hg:h/repo:dom/a.js:3f9a#5", "hg:h/repo:dom/a.js:77b0#5"),
        ("", "a.js#5"),
    ],
)
def test_a_function_matches_itself_in_another_build(before, after):
    ((_, *weights),) = changed({f"run@{before}": 10}, {f"run@{after}": 30})
    assert weights == [10, 30]


@pytest.mark.parametrize(
    ("one", "other"),
    [("chart.js", "table.js"), ("a/index.js", "b/index.js"), ("my-renderer.js", "my-dispatch.js")],
)
def test_a_namesake_that_got_faster_hides_nothing(one, other):
    base = {f"update@/1/{one}#5": 4, f"update@/1/{other}#5": 90}
    head = {f"update@/2/{one}#8": 60, f"update@/2/{other}#5": 10}
    assert changed(base, head) == [(f"update ({other}:5)", 90, 10), (f"update ({one}:8)", 4, 60)]


def test_a_namesake_in_another_file_is_new_unless_the_whole_file_was_renamed():
    assert changed({"f@a.js": 9}, {"f@b.js": 20}) == [("f (b.js)", 0, 20), ("f (a.js)", 9, 0)]
    assert changed({"g@a.js;f@a.js": 9}, {"g@b.js;f@b.js": 20}) == [("f", 9, 20)]


@pytest.mark.parametrize(
    ("base", "head", "weights"),
    [
        # All moved down, one of them to the line of another.
        ({"#10": 5, "#20": 50}, {"#20": 5, "#30": 70}, [(50, 70)]),
        # Lines were added between two.
        ({"#10": 5, "#20": 50}, {"#10": 5, "#27": 70}, [(50, 70)]),
        # A named neighbour shows how far they moved, although one is gone.
        ({"f#5": 5, "#10": 9, "#20": 50}, {"f#15": 5, "#30": 70}, [(50, 70), (9, 0)]),
        # Nothing moved, so these are two.
        ({"#10": 9, "f#90": 5}, {"#40": 20, "f#90": 5}, [(0, 20), (9, 0)]),
    ],
)
def test_functions_without_a_name_follow_their_lines(base, head, weights):
    sides = ({key.replace("#", "@a.js#"): n for key, n in side.items()} for side in (base, head))
    assert [row[1:] for row in changed(*sides)] == weights


def test_a_program_may_have_another_name_and_its_symbols_other_hashes():
    base = made.perf_script(["main;app::run::h0123456789abcdef"] * 2).replace("a b.so", "old")
    head = made.perf_script(["main;app::run::hfedcba9876543210"] * 6).replace("a b.so", "new")
    changes = compare_profiles(summary_of(base), summary_of(head))
    assert rows(changes.functions + changes.categories) == [
        ("app::run", 0.5, 1.5),
        ("new", 0.5, 1.5),
    ]


functions = st.lists(
    st.builds(
        ProfileFunction,
        name=st.sampled_from(["f", "g", "(anonymous)"]),
        own=st.integers(1, 9),
        total=st.just(0),
        file=st.sampled_from(["", "a.js", "x/a.js", "b.js"]),
        library=st.sampled_from(["", "old", "new"]),
        start=st.integers(0, 5),
    )
)


@given(functions, functions)
def test_matching_counts_each_function_once_and_finds_no_change_in_a_copy(base, head):
    pairs = match_functions(base, head)
    for side, given_side in enumerate((base, head)):
        assert sum(p[side].own for p in pairs if p[side]) == sum(f.own for f in given_side)
    assert all(before == after for before, after in match_functions(base, base[::-1]))
