import math
from random import Random

import msgspec
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

from tests.support.results import around, exact, result
from triage.lib.errors import InputError
from triage.toolkit.reports.comparison import Comparison, compare
from triage.toolkit.reports.comparison.margins import critical_value
from triage.toolkit.reports.comparison.settings import GateSettings
from triage.toolkit.reports.model import Better, Failure, Result


@pytest.fixture
def chance():
    return Random(0)


def one(base, head, history=(), **options):
    histories = {(base.benchmark, base.metric): history}
    (difference,) = compare([base], [head], histories=histories, **options).differences
    return difference


def severe(comparison):
    return {each.head.benchmark for each in comparison.differences if each.is_severe}


def suite(chance, levels, **options):
    return [result(str(n), *around(chance, level, **options)) for n, level in enumerate(levels)]


@pytest.mark.parametrize("degrees", [1, 2, 3, 7, 22, 100])
@pytest.mark.parametrize("tail", [0.004, 1e-5, 1e-9])
def test_critical_values_are_scipy_s(degrees, tail):
    assert critical_value(tail, degrees) == pytest.approx(stats.t.isf(tail, degrees), rel=1e-4)


@pytest.mark.parametrize(
    ("base", "head", "effect"),
    [
        (result("a", 100), result("a", 105), None),
        (result("a", 100), result("a", 130), "regression"),
        (result("a", 100), result("a", 70), "improvement"),
        (result("a", 100), result("a", 50, better=Better.HIGHER), "regression"),
        (result("a", 100, better=None), result("a", 200, better=None), "change"),
        (result("a", 0), result("a", 3), "regression"),
        (result("a", 0), result("a", 0), None),
        (result("a", 3), result("a", 0), "improvement"),
        (result("a", -100), result("a", -50), "regression"),
        (result("a", -100), result("a", -97), None),
        (result("a", 100, spread=15), result("a", 130), None),
        (result("a", 100, spread=0.1), result("a", 103, spread=0.1), None),
        (result("a", 100, spread=0.1), result("a", 110, spread=0.1), "regression"),
        (result("a", 100, 101), result("a", 104, 105), None),
        (result("a", 100, 103), result("a", 150, 153), "regression"),
        (result("a", 50, 100, 150), result("a", 90, 140, 190), None),
        (result("a", 99, 100, 101), result("a", 109, 110, 111), "regression"),
        (result("a", 99, 100, 101, 100, 102), result("a", 115), "regression"),
        (result("a", 0.01, 0.01), result("a", 0.011, 0.011), None),
        (exact("a", 1000), exact("a", 1030), "regression"),
        (exact("a", 0), exact("a", 1), "regression"),
        (exact("a", 10**9), exact("a", 10**9 + 7), None),
    ],
)
def test_what_one_pair_of_results_shows(base, head, effect):
    difference = one(base, head)
    assert (difference.effect, difference.is_severe) == (effect, effect == "regression")


def test_an_outlier_neither_blocks_nor_hides_a_slowdown(chance):
    base = result("a", *around(chance, 1), 5)
    assert one(base, result("a", *around(chance, 1), 9, 9)).effect is None
    assert one(base, result("a", *around(chance, 1.1), 9)).is_severe


def test_a_median_that_falls_into_the_other_mode_is_no_change(chance):
    base, head = (
        result("a", *around(chance, 1, fast, 0.002), *around(chance, 1.3, 12 - fast, 0.002))
        for fast in (8, 4)
    )
    difference = one(base, head)
    assert (round(difference.size, 1), difference.effect) == (0.3, None)


def test_thousands_of_samples_do_not_make_two_processes_alike(chance):
    base = result("a", *around(chance, 1, 3000))
    assert one(base, result("a", *around(chance, 1.04, 3000))).effect is None
    assert one(base, result("a", *around(chance, 1.1, 3000))).is_severe


def test_benchmarks_that_scatter_both_ways_show_the_noise_between_runs(chance):
    base = suite(chance, around(chance, 1, 50), noise=0.003)
    head = suite(chance, [1.5, *around(chance, 1, 49)], noise=0.003)
    assert severe(compare(base, head)) == {"0"}


@pytest.mark.parametrize("slowed", [1, 10, 20, 40])
def test_slowdowns_do_not_hide_each_other(chance, slowed):
    levels = [chance.uniform(1.1, 1.5) for _ in range(slowed)] + [1] * (40 - slowed)
    comparison = compare(suite(chance, [1] * 40), suite(chance, levels))
    assert severe(comparison) == set(map(str, range(slowed)))


def test_the_threshold_grows_with_the_number_of_tests_and_a_smaller_share():
    def threshold(count, share=1):
        results = [result(str(number), 1) for number in range(count)]
        return compare(results, results, share=share).differences[0].threshold

    assert threshold(1) < threshold(1, 1 / 3) == pytest.approx(threshold(3))
    assert threshold(3) < threshold(500) < 0.3


def test_history_outranks_the_samples(chance):
    base, head = (result("a", *around(chance, level, noise=0.001)) for level in (1, 1.05))
    assert one(base, head, around(chance, 1, 10, 0.03)).is_severe
    difference = one(base, head, around(chance, 1, 40, 0.03))
    assert (difference.basis, difference.effect) == ("history", None)


@pytest.mark.parametrize(
    "stretches",
    [
        [(1, 40)],
        [(2, 15), (0.5, 15), (1, 15)],
        [(1, 30), (2, 1), (1, 20)],
        [(0.7, 40), (1, 1)],
    ],
)
def test_steps_and_a_reverted_regression_in_the_history_are_no_noise(chance, stretches):
    history = [value for level, count in stretches for value in around(chance, level, count, 0.003)]
    base = result("a", history[-1])
    assert one(base, result("a", 1.003), history).effect is None
    assert one(base, result("a", 1.08), history).is_severe


def test_a_lucky_baseline_does_not_make_the_usual_a_regression(chance):
    history = [*around(chance, 1, 50, 0.005), 0.96]
    assert one(result("a", 0.96), result("a", 1), history).effect is None


def test_spikes_in_other_histories_widen_the_threshold_unless_all_are_of_one_commit(chance):
    def blocks(spikes):
        histories = {(str(n), "time"): around(chance, 1, 60, 0.005) for n in range(10)}
        for number, commit in enumerate(spikes, start=1):
            histories[str(number), "time"][commit] = 1.4
        base = [result(str(n), 1) for n in range(10)]
        return compare(base, [result("0", 1.2), *base[1:]], histories=histories).is_blocked

    assert [blocks(spikes) for spikes in ([], [20, 20, 20], [20, 40])] == [True, True, False]


def test_the_gate_s_settings_decide_what_is_severe_but_not_what_is_significant():
    base = [exact(name, 1000) for name in ("tiny", "two", "big [n=1]", "gain", "same")]
    head = [exact(r.benchmark, v) for r, v in zip(base, (1005, 1020, 1200, 500, 1000), strict=True)]
    found = compare(base, head).differences
    assert [(each.head.benchmark, each.magnitude, each.is_severe) for each in found] == [
        ("big [n=1]", "large", True),
        ("two", "medium", True),
        ("gain", "large", False),
        ("tiny", "small", False),
        ("same", "small", False),
    ]
    for gate, expected in [
        (GateSettings(min_percent=10), {"big [n=1]"}),
        (GateSettings(never_block=("* [n=1]",)), {"two"}),
        (GateSettings(never_block=("instr*",)), set()),
    ]:
        comparison = compare(base, head, gate=gate)
        assert (severe(comparison), comparison.count("regression")) == (expected, 3)


def test_repeated_runs_are_the_samples_of_their_side():
    (found,) = compare([result("a", v) for v in (80, 100, 120)], [result("a", 130)]).differences
    assert (found.base.value, found.basis, found.effect) == (100, "samples", None)


def size(value, unit):
    return result("bundle", value, metric="size", unit=unit)


def problems(comparison):
    return [(each.kind, each.benchmark, each.is_blocking) for each in comparison.problems]


def test_units_that_convert_are_converted():
    found = one(size(900, "KB"), size(4.5, "MB"))
    assert (found.percent, found.head.value, found.head.unit) == (400, 4500, "KB")
    assert found.is_severe
    assert one(size(2, "MiB"), size(2048, "KiB")).percent == 0
    (pooled,) = compare([size(1, "MB"), size(3000, "kB")], [size(2, "MB")]).differences
    assert pooled.base.value == 2


def test_units_that_do_not_convert_shut_the_gate():
    base, head = [result("a", 1), result("b", 1)], [result("a", 1, unit="B"), result("b", 1)]
    found = compare(base, head)
    assert (problems(found), found.is_blocked) == ([("incomparable", "a", True)], True)
    assert (found.problems[0].reason, found.removed) == ("its unit changed from s to B", [])
    assert compare(base[:1], head[:1]).is_blocked
    assert not compare(base, head, gate=GateSettings(never_block=("a",))).is_blocked


def packaged(package, value, *, is_qualified=False, name="BenchmarkGet-8"):
    full_name = f"{name} [package={package}]" if is_qualified else name
    return result(full_name, value, labels={"package": package})


def test_a_benchmark_is_compared_with_itself_when_a_namesake_appears_or_goes():
    both = [packaged("label", 0.1, is_qualified=True), packaged("cart", 9, is_qualified=True)]
    found = compare([packaged("cart", 1)], both)
    assert [(each.percent, each.is_severe) for each in found.differences] == [(800, True)]
    assert (found.removed, found.added) == ([], both[:1])
    assert compare(both, [packaged("cart", 18)]).differences[0].percent == 100
    gate = GateSettings(never_block=("BenchmarkGet-8",))
    assert not compare([packaged("cart", 1)], both, gate=gate).is_blocked


def test_namesakes_in_separate_reports_are_no_repeats():
    found = compare([packaged("a", 1), packaged("b", 9)], [packaged("b", 9), packaged("a", 2)])
    assert severe(found) == {"BenchmarkGet-8 [package=a]"}


def test_a_base_that_does_not_say_which_namesake_it_ran_is_no_pass():
    head = [packaged(name, 9, is_qualified=True) for name in "ab"]
    found = compare([result("BenchmarkGet-8", 1)], head)
    assert problems(found) == [("incomparable", "BenchmarkGet-8", True)]
    numbered = [result(f"a [target=#{n}]", 1, labels={"target": f"#{n}"}) for n in (1, 2)]
    assert compare(numbered, [result("a", 9)]).is_blocked


def test_a_benchmark_that_fails_in_the_head_shuts_the_gate_and_one_that_is_gone_does_not():
    base = [packaged("a", 1, name=f"Benchmark{name}-8") for name in ("Get/1", "Put", "Gone")]
    failure = Failure("BenchmarkGet", "it failed", {"package": "a"})
    found = compare(base, base[1:2], head_failures=[failure])
    assert (problems(found), found.removed) == ([("failed", "BenchmarkGet/1-8", True)], base[2:])
    assert found.is_blocked
    assert not compare(base, base[1:2]).is_blocked
    assert compare(base, [], head_failures=[failure]).is_blocked


def test_what_a_stopped_run_did_not_reach_has_failed():
    base = [packaged(package, 1, name=name) for package, name in ("ax", "ay", "bz")]
    stop = Failure("", "it panicked", {"package": "a"})
    found = compare(base, base[:1], head_failures=[stop])
    assert (problems(found), found.removed) == ([("failed", "y", True)], base[2:])
    assert problems(compare(base, base, head_failures=[stop])) == [("failed", "a", True)]


@pytest.mark.parametrize(
    ("before", "now", "expected"),
    [
        (None, "status 1", [("failed", "pack", True)]),
        ("status 1", "a signal", [("failed", "pack", True)]),
        ("status 1", None, [("incomparable", "pack", False)]),
        ("status 1", "status 1", []),
    ],
)
def test_figures_of_a_failed_command_compare_only_with_those_of_the_same_failure(
    before, now, expected
):
    found = compare(
        [result("pack", 1), result("pack", 1, metric="cpu"), result("other", 1)],
        [result("pack", 0.01), result("pack", 0.01, metric="cpu"), result("other", 1)],
        base_failures=[Failure("pack", before)] if before else [],
        head_failures=[Failure("pack", now)] if now else [],
    )
    assert (problems(found), found.count("improvement")) == (expected, 0 if expected else 2)


def test_a_new_failure_blocks_and_one_that_the_base_has_too_is_only_told():
    same, failures = [result("a", 1)], [Failure("new", "it failed")]
    assert problems(compare(same, same, head_failures=failures)) == [("failed", "new", True)]
    found = compare(same, same, base_failures=failures, head_failures=failures)
    assert (problems(found), found.is_blocked) == ([("failed", "new", False)], False)
    with pytest.raises(InputError, match=r"Nothing could be compared.*failed in the base too"):
        compare([], [], base_failures=failures, head_failures=failures)


@pytest.mark.parametrize(
    ("metric", "unit", "is_severe"),
    [
        ("cachegrind_instructions", "", True),
        ("allocations", "allocs/op", True),
        ("binary_size", "KiB", True),
        ("peak_memory", "B", False),
        ("cycles", "", False),
    ],
)
@pytest.mark.parametrize("count", [1, 500])
def test_one_sample_of_a_steady_count_shows_three_percent(metric, unit, is_severe, count):
    base = [result(str(n), 10**6, metric=metric, unit=unit, better=None) for n in range(count)]
    head = [msgspec.structs.replace(base[0], value=1.03e6), *base[1:]]
    assert compare(base, head).is_blocked == is_severe


def test_counts_that_move_both_ways_are_not_each_other_s_noise():
    base = [result(str(n), 1000, metric="instructions", unit="") for n in range(20)]
    head = [msgspec.structs.replace(r, value=950 + n % 2 * 100) for n, r in enumerate(base)]
    assert len(severe(compare(base, head))) == 10


def test_a_count_whose_samples_vary_is_judged_by_them():
    base, head = (
        result("a", level - 60, level, level + 60, metric="allocations", unit="")
        for level in (1000, 1050)
    )
    assert one(base, head).effect is None


def spiky(chance, count=100, noise=0.01):
    values = around(chance, 1, count, noise)
    for at in chance.sample(range(5, count - 5, 6), count // 20):
        values[at] *= chance.uniform(2, 40)
    return values


@pytest.mark.parametrize("others", [1, 19, 499])
@pytest.mark.parametrize("noise", [0.003, 0.01, 0.025])
def test_half_as_slow_again_is_caught_however_spiky_the_others_are(chance, others, noise):
    histories = {(str(n + 1), "time"): spiky(chance) for n in range(others)}
    histories["0", "time"] = around(chance, 1, 100, noise)
    base = [result(str(n), 1) for n in range(others + 1)]
    assert severe(compare(base, [result("0", 1.5), *base[1:]], histories=histories)) == {"0"}


def test_a_value_beyond_both_modes_of_a_history_is_caught(chance):
    history = [value * chance.choice([1, 30]) for value in around(chance, 1, 100, 0.01)]
    assert one(result("a", 1), result("a", 30), history).is_unsure
    assert one(result("a", 30), result("a", 45), history).is_severe


def test_more_runs_of_the_head_settle_what_a_spiky_history_leaves_unsure(chance):
    history = spiky(chance)
    assert one(result("a", 1), result("a", 1.5), history).verdict == "unsure"
    assert one(result("a", 1), result("a", 1.5, 1.49, 1.51, 1.5), history).is_severe
    assert one(result("a", 1), result("a", 1.5, 1, 1.01), history).verdict == "same"


@pytest.mark.parametrize(
    ("value", "verdict", "blocks_if_strict"),
    [(109, "same", False), (114, "unsure", True), (88, "same", False)],
)
def test_a_large_change_within_noise_is_unsure_and_blocks_only_if_strict(
    value, verdict, blocks_if_strict
):
    sides = [result("a", 100)], [result("a", value)]
    found = compare(*sides)
    assert (found.differences[0].verdict, found.is_blocked) == (verdict, False)
    assert compare(*sides, gate=GateSettings(strict=True)).is_blocked == blocks_if_strict
    assert not compare(*sides, gate=GateSettings(strict=True, never_block=("a",))).is_blocked


def test_a_comparison_that_the_first_release_stored_still_opens():
    stored = msgspec.to_builtins(compare([result("a", 100)], [result("a", 114)]))
    del stored["problems"], stored["differences"][0]["blocks_while_unsure"]
    assert msgspec.convert(stored, Comparison).differences[0].is_unsure


@pytest.mark.parametrize("head", [[], [result("b", 1)]])
def test_nothing_in_common_is_an_error(head):
    with pytest.raises(InputError, match=r"no metric in common: the base has 'a' \(time\) in s"):
        compare([result("a", 1)], head)


numbers = st.floats(-1e99, 1e99) | st.sampled_from([0.0, 1.0, 5e-324]) | st.floats(0.9, 1.1)
results = st.builds(
    Result,
    st.just("a"),
    st.just("time"),
    st.just(""),
    numbers,
    st.just(Better.LOWER),
    st.lists(numbers, max_size=7).map(tuple),
    st.none() | numbers.map(abs),
)


@settings(max_examples=300)
@given(results, results, st.lists(numbers, max_size=25), st.sampled_from([1, 9]))
def test_any_numbers_give_a_verdict_that_agrees_with_itself(base, head, history, copies):
    sides = (
        [msgspec.structs.replace(side, benchmark="a" * n) for n in range(1, copies + 1)]
        for side in (base, head)
    )
    comparison = compare(*sides, histories={("a", "time"): history})
    assert msgspec.msgpack.decode(msgspec.msgpack.encode(comparison), type=Comparison) == comparison
    for each in comparison.differences:
        low, high = each.usual
        assert all(map(math.isfinite, (each.factor, low, high)))
        assert low <= base.value <= high
        assert (each.effect is not None) == (each.factor >= 1)
        assert each.effect or low <= head.value <= high
