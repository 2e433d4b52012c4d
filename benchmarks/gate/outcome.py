"""Runs simulated pull requests through each rule, and checks the targets."""

from dataclasses import dataclass, replace

import numpy as np

from benchmarks.gate.rules import OURS, RULES
from benchmarks.gate.suites import TARGET, Random, Suite

SLOWDOWNS = (0.05, 0.08, 0.5)
MOST_FALSE_BLOCKS = 0.01
# By the number of test cases and the slowdown, on the suite `TARGET`.
LEAST_CAUGHT = {(20, 0.05): 0.9, (20, 0.08): 0.99, (500, 0.08): 0.99}
LEAST_CAUGHT_WHERE_SHOWN = 0.9


@dataclass(frozen=True)
class Outcome:
    false_blocks: float
    # For each of `SLOWDOWNS`, the share blocked once the rule blocks no more falsely than ours.
    caught: tuple[float, ...]
    # Ours alone: the share caught of the largest slowdowns that their own history can show.
    caught_where_shown: float | None = None


def measure(suite: Suite, count: int, trials: int, random: Random) -> dict[str, Outcome]:
    scores: dict[str, list[list[float]]] = {name: [] for name in RULES}
    shown = []
    for _ in range(trials):
        first, *others = suite(random, count)
        pulls = [[case, *others] for case in (first, *map(first.slowed, SLOWDOWNS))]
        for name, rule in RULES.items():
            scores[name].append(list(map(rule, pulls)))
        if pulls[-1][0].stands_out:
            shown.append(scores[OURS][-1][-1])
    # A rival gets the rate that we aim at even where we stay below it.
    allowed = max(int(sum(row[0] for row in scores[OURS])), int(trials * MOST_FALSE_BLOCKS / 2))
    outcomes = {
        name: calibrated(rows, None if name == OURS else allowed) for name, rows in scores.items()
    }
    if shown:
        outcomes[OURS] = replace(outcomes[OURS], caught_where_shown=float(np.mean(shown)))
    return outcomes


def calibrated(rows: list[list[float]], allowed: int | None) -> Outcome:
    """Set the threshold so that `allowed` unchanged pull requests block, and score it.

    Each row has a pull request's score when unchanged, and then when slowed.
    """
    scores = np.array(rows)
    unchanged, slowed = scores[:, 0], scores[:, 1:]
    if allowed is None:
        caught = slowed >= 1
    else:
        caught = slowed > np.sort(unchanged)[max(len(rows) - 1 - allowed, 0)]
    return Outcome(float(np.mean(unchanged >= 1)), tuple(caught.mean(axis=0).tolist()))


def misses(suite: str, count: int, outcomes: dict[str, Outcome]) -> list[str]:
    ours = outcomes[OURS]
    targets = {"at most 1% blocked falsely": ours.false_blocks <= MOST_FALSE_BLOCKS}
    if ours.caught_where_shown is not None:
        is_met = ours.caught_where_shown >= LEAST_CAUGHT_WHERE_SHOWN
        targets["90% caught at 50% where its own history can show it"] = is_met
    for name, rival in outcomes.items():
        if name != OURS:
            targets[f"more caught than {name}"] = sum(ours.caught) > sum(rival.caught)
    for size, caught in zip(SLOWDOWNS, ours.caught, strict=True):
        if suite == TARGET and (least := LEAST_CAUGHT.get((count, size))):
            targets[f"{least:.0%} caught at {size:.0%}"] = caught >= least
    return [f"{suite}, {count} cases: {target}" for target, is_met in targets.items() if not is_met]
