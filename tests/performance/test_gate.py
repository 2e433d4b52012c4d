import numpy as np
import pytest
from click.testing import CliRunner
from msgspec.structs import replace

from benchmarks.gate import rules, suites
from benchmarks.gate.__main__ import main
from benchmarks.gate.outcome import Outcome, calibrated, measure, misses
from tests.support.shared import shared_file
from triage.toolkit.reports.comparison import compare


def test_rustc_perf_s_threshold_is_a_fence_over_the_last_29_steps():
    newest_first = np.cumprod([1, *(1 + np.arange(1, 30) / 1000)])
    history = (99, *newest_first[::-1])
    assert rules.rustc_threshold(history) == pytest.approx(0.0225 + 3 * (0.0225 - 0.0075))
    assert rules.rustc_threshold(history[:29]) == 0.002


def test_a_rival_is_calibrated_to_so_many_false_blocks():
    rows = [[score, score + 2] for score in range(10)]
    assert calibrated(rows, 1) == Outcome(0.9, (0.3,))
    assert calibrated(rows, None) == Outcome(0.9, (1,))


@pytest.mark.parametrize("commits", [0, 30])
def test_our_rule_is_what_compare_says(commits):
    random, verdicts = np.random.default_rng(2), []
    for _ in range(20):
        first, *others = suites.made_up(suites.normal, random, 10, commits=commits)
        cases = dict(zip("abcdefghij", [first.slowed(0.035), *others], strict=True))
        comparison = compare(
            [replace(case.base, benchmark=name) for name, case in cases.items()],
            [replace(case.head, benchmark=name) for name, case in cases.items()],
            histories={(name, "wall_time"): case.history for name, case in cases.items()},
        )
        verdicts.append((comparison.is_blocked, bool(rules.ours(list(cases.values())))))
    assert set(verdicts) == {(True, True), (False, False)}


def test_a_small_run_meets_the_targets_on_normal_noise():
    suite = suites.suites([])[suites.TARGET]
    ours = measure(suite, 20, 500, np.random.default_rng(2))[rules.OURS]
    assert ours.false_blocks <= 0.01
    assert ours.caught[0] >= 0.9
    assert ours.caught[1] >= 0.99


def test_each_target_can_be_missed():
    rival = Outcome(0.5, (0.8, 0.9, 1))
    assert misses(suites.TARGET, 20, {rules.OURS: Outcome(0.01, (0.9, 1, 1)), "x": rival}) == []
    assert len(misses(suites.TARGET, 20, {rules.OURS: rival, "x": rival})) == 4
    assert len(misses("other", 20, {rules.OURS: Outcome(0, (1, 1, 1), 0.89)})) == 1


def test_the_command_runs_on_the_real_series():
    series = shared_file("data/talos-series.jsonl")
    options = ["--series", series, "--tuning", "--trials", "10", "--cases", "20"]
    done = CliRunner().invoke(main, options, catch_exceptions=False)
    assert done.stdout.count("Blocked falsely") == 8
