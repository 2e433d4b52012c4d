"""The text model's benchmark: its splits, its sums and its gate."""

import json
from concurrent.futures import ThreadPoolExecutor

from click.testing import CliRunner

from benchmarks import hints
from benchmarks.hints import Score, made_up_bugs, quality_misses, score
from triage.evidence.hints.text.examples import Guess


def scored(first, third, wrong, chance=0.9):
    orders = ["ABC"] * first + ["BCA"] * third + ["BCD"] * wrong
    return Score(["A"] * len(orders), [[Guess(None, c, chance) for c in o] for o in orders])


def test_each_split_scores_only_later_bugs_and_tuning_stays_early():
    bugs = made_up_bugs(100, 3)

    def splits(cuts):
        def ranker(examples, queries):
            start = len(examples)
            assert examples == bugs[:start]
            assert [q.filed for q in queries] == [b.filed for b in bugs[start : start + 10]]
            seen.append(start)
            return [[Guess(None, b.component, 1)] for b in bugs[start : start + 10]]

        seen = []
        assert score(bugs, cuts, ranker).top(1) == 1
        return seen

    assert splits(hints.SCORING_CUTS) == [60, 70, 80, 90]
    assert splits(hints.TUNING_CUTS) == [20, 30, 40, 50]


def test_each_target_can_be_missed():
    model = scored(5, 3, 2, chance=0.5)
    assert (model.top(1), model.top(3), model.at(0.5)) == (0.5, 0.8, (1, 0.5, 0.5))
    assert quality_misses(model, scored(4, 3, 3)) == []
    assert quality_misses(model, scored(5, 0, 5)) == ["top-1 is under 1.1 times the baseline"]
    assert quality_misses(model, scored(4, 4, 2)) == ["top-3 is under 1.1 times the baseline"]
    poor = scored(1, 0, 9)
    assert quality_misses(scored(4, 0, 6), poor) == ["under 45% of the answers are right"]
    assert "under 10% of the bugs are answered" in quality_misses(scored(9, 0, 1, 0.1), poor)


def test_it_exits_1_where_the_baseline_is_as_good(tmp_path):
    bugs = (
        {"id": n, "summary": ["slow tables", "video stutters"][n % 2], "component": "AB"[n % 2]}
        for n in range(100)
    )
    (tmp_path / "bugs").write_text("\n".join(map(json.dumps, bugs)))
    result = CliRunner().invoke(hints.main, [str(tmp_path / "bugs"), "--no-cost"])
    assert result.exit_code == 1
    assert result.stdout.splitlines()[4].split() == ["Ratio", "1.00", "1.00"]
    assert "Missed: top-1 is under" in result.stderr


def test_too_much_memory_is_a_miss(monkeypatch):
    monkeypatch.setattr(hints, "ProcessPoolExecutor", lambda *_: ThreadPoolExecutor())
    monkeypatch.setattr(hints, "MOST_MEGABYTES", 10)
    assert hints.report_cost([(10, 2)]) == ["10 bugs take over 180 s or 10 MB"]
