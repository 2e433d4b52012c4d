import pytest

from triage.toolkit.reports.identity import FailureIndex, Identity, match_identities, split_name
from triage.toolkit.reports.model import Failure


def named(benchmark, **labels):
    return Identity(benchmark, "time", labels)


def qualified(name, **labels):
    return named(f"{name} [{', '.join(f'{k}={v}' for k, v in sorted(labels.items()))}]", **labels)


@pytest.mark.parametrize(
    ("name", "labels", "expected"),
    [
        ("Get [package=a]", {"package": "a", "kind": "stress"}, ("Get", {"package"})),
        ("Get [a=1, b=2, c]", {"a": "1", "b": "2, c"}, ("Get", {"a", "b"})),
        ("get [n=1] [threads=4]", {"n": "1", "threads": "4"}, ("get", {"n", "threads"})),
        ("test_get [n=1]", {"n": "2"}, ("test_get [n=1]", set())),
        ("test_get[1]", {"n": "1"}, ("test_get[1]", set())),
    ],
)
def test_only_a_benchmarks_own_labels_come_off_its_name(name, labels, expected):
    assert split_name(name, labels) == expected


def test_a_benchmark_is_found_when_a_namesake_appears_or_goes():
    alone = [named("Get", package="cart")]
    both = [qualified("Get", package="label"), qualified("Get", package="cart")]
    assert match_identities(alone, both) == {1: 0}
    assert match_identities(both, alone) == {0: 1}


def test_any_label_that_tells_namesakes_apart_counts():
    old = [named("start", scenario="cold", note="first")]
    new = [qualified("start", scenario="warm"), qualified("start", scenario="cold")]
    assert match_identities(old, new) == {1: 0}


def test_other_labels_may_change_freely():
    assert match_identities([named("Get", label="a")], [named("Get", label="b")]) == {0: 0}


def test_other_parameters_or_another_metric_are_another_series():
    assert match_identities([qualified("get", n="10")], [qualified("get", n="1000")]) == {}
    assert match_identities([named("get")], [Identity("get", "memory", {})]) == {}


def test_a_missing_label_matches_only_where_there_is_no_doubt():
    assert match_identities([named("get")], [named("get", target="a")]) == {0: 0}
    both = [qualified("get", target="a"), qualified("get", target="b")]
    assert match_identities([named("get")], both) == {}


def test_a_move_to_another_package_is_followed_only_if_asked():
    old, new = [named("Get", package="app")], [named("Get", package="app/v2")]
    assert match_identities(old, new) == {0: 0}
    assert match_identities(old, new, follow_moves=False) == {}


def test_a_failure_names_its_variants_in_its_own_package_alone():
    failure = Failure("BenchmarkGet", "it failed", {"package": "a"})
    failures = FailureIndex([failure, Failure("pack", "it failed")])
    for name in ("BenchmarkGet-8", "BenchmarkGet/small-8", "BenchmarkGet-8 [package=a]"):
        assert failures.for_benchmark(name, {"package": "a"}) is failure
    assert failures.for_benchmark("BenchmarkGet-8", {"package": "b"}) is None
    for name in ("BenchmarkGetAll-8", "pack-9", "pack/large"):
        assert failures.for_benchmark(name, {"package": "a"}) is None
    assert failures.for_run({"package": "a"}) is None
