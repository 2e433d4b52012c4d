"""Scores the text model on labelled bugs, against TF-IDF with a linear SVM."""

import random
import resource
import string
import sys
from collections.abc import Callable, Sequence
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from itertools import accumulate, pairwise
from multiprocessing import get_context
from pathlib import Path
from statistics import fmean
from time import perf_counter

import click
import numpy as np
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.pipeline import make_pipeline, make_union
from sklearn.svm import LinearSVC

from triage.evidence.hints.text.bug_file import read_examples
from triage.evidence.hints.text.examples import BugQuery, Guess, TrainingBug
from triage.evidence.hints.text.model import TextModel
from triage.evidence.settings import HintsSettings
from triage.lib.errors import InputError
from triage.lib.output import print_table

LABELLED = Path(__file__).parents[2] / "shared/data/labelled-components.jsonl"
# Percent of the lines: train up to each, and score up to the next.
SCORING_CUTS = (60, 70, 80, 90, 100)
TUNING_CUTS = (20, 30, 40, 50, 60)
DEFAULT_THRESHOLD = HintsSettings().threshold
THRESHOLDS = sorted({0, 0.2, 0.3, 0.35, 0.4, 0.45, 0.5, 0.6, 0.7, DEFAULT_THRESHOLD})

AIM = 1.1
LEAST_ANSWERED = 0.1
LEAST_RIGHT = 0.45
MOST_SECONDS = 180
MOST_MEGABYTES = 1000
FEWEST_BUGS = 100

Ranker = Callable[[Sequence[TrainingBug], Sequence[BugQuery]], list[list[Guess]]]


@dataclass
class Score:
    truths: list[str] = field(default_factory=list)
    guesses: list[list[Guess]] = field(default_factory=list)
    seconds: float = 0

    def top(self, places: int) -> float:
        return fmean(
            truth in [guess.component for guess in guesses[:places]]
            for truth, guesses in zip(self.truths, self.guesses, strict=True)
        )

    def at(self, threshold: float) -> tuple[float, float, float]:
        """Return the share answered, the share of those correct, and their mean probability."""
        answers = [
            (guesses[0].component == truth, guesses[0].chance)
            for truth, guesses in zip(self.truths, self.guesses, strict=True)
            if guesses and guesses[0].chance >= threshold
        ]
        right, chances = zip(*answers or [(0, 0)], strict=True)
        return len(answers) / len(self.truths), fmean(right), fmean(chances)


def by_model(examples: Sequence[TrainingBug], queries: Sequence[BugQuery]) -> list[list[Guess]]:
    return TextModel.train(examples).rank(queries)


def by_baseline(examples: Sequence[TrainingBug], queries: Sequence[BugQuery]) -> list[list[Guess]]:
    words = TfidfVectorizer(ngram_range=(1, 2), sublinear_tf=True)
    pieces = TfidfVectorizer(analyzer="char_wb", ngram_range=(3, 5), min_df=2, sublinear_tf=True)
    svm = make_pipeline(make_union(words, pieces), LinearSVC(C=0.5, random_state=0))
    svm.fit([e.summary for e in examples], [e.component for e in examples])
    scores = svm.decision_function([query.summary for query in queries])
    if scores.ndim == 1:  # Two components have one score between them.
        scores = np.column_stack([-scores, scores])
    return [[Guess(None, name, 0) for name in svm.classes_[np.argsort(-row)[:3]]] for row in scores]


def score(bugs: Sequence[TrainingBug], cuts: Sequence[int], ranker: Ranker) -> Score:
    pooled, began = Score(), perf_counter()
    for start, end in pairwise(len(bugs) * cut // 100 for cut in cuts):
        asked = bugs[start:end]
        pooled.truths += [bug.component for bug in asked]
        pooled.guesses += ranker(bugs[:start], [BugQuery(bug.summary, bug.filed) for bug in asked])
    pooled.seconds = perf_counter() - began
    return pooled


def quality_misses(model: Score, baseline: Score) -> list[str]:
    answered, right, _ = model.at(DEFAULT_THRESHOLD)
    targets = {
        f"top-1 is under {AIM} times the baseline": model.top(1) >= AIM * baseline.top(1),
        f"top-3 is under {AIM} times the baseline": model.top(3) >= AIM * baseline.top(3),
        f"under {LEAST_ANSWERED:.0%} of the bugs are answered": answered >= LEAST_ANSWERED,
        f"under {LEAST_RIGHT:.0%} of the answers are right": right >= LEAST_RIGHT,
    }
    return [miss for miss, met in targets.items() if not met]


def report_quality(model: Score, baseline: Score) -> None:
    rows = [
        [name, f"{each.top(1):.1%}", f"{each.top(3):.1%}", f"{each.seconds:.0f}"]
        for name, each in (("Text model", model), ("TF-IDF and a linear SVM", baseline))
    ]
    ratios = (f"{model.top(n) / baseline.top(n):.2f}" if baseline.top(n) else "" for n in (1, 3))
    headings = [f"{len(model.truths):,} bugs", "Top-1", "Top-3", "Seconds"]
    print_table(headings, [*rows, ["Ratio", *ratios, ""]])
    click.echo()
    rows = [
        [f"{least}{' (default)' * (least == DEFAULT_THRESHOLD)}"]
        + [f"{share:.1%}" for share in model.at(least)]
        for least in THRESHOLDS
    ]
    print_table(["Threshold", "Answered", "Right", "Mean stated chance"], rows)


def made_up_bugs(count: int, components: int) -> list[TrainingBug]:
    """Return bugs of twelve words: nine common ones, by Zipf's law, and three specific."""
    chance = random.Random(0)
    stock = [
        "".join(chance.choices(string.ascii_lowercase, k=chance.randint(3, 10)))
        for _ in range(30_000)
    ]
    zipf = list(accumulate(1 / rank for rank in range(1, len(stock) + 1)))
    own = [chance.sample(stock, 20) for _ in range(components)]
    bugs = []
    for number in range(count):
        label = chance.randrange(components)
        words = chance.choices(stock, cum_weights=zipf, k=9) + chance.sample(own[label], 3)
        filed = datetime(2015, 1, 1, tzinfo=UTC) + timedelta(days=3650 * number / count)
        bugs.append(
            TrainingBug(number, " ".join(words), filed, "Core", f"Area {label % 20}: {label}")
        )
    return bugs


def cost(count: int, components: int) -> tuple[float, float, float, float, float]:
    """Return training seconds, stored MB, ms to the first and the next answer, and peak MB."""
    bugs = made_up_bugs(count, components)
    queries = [BugQuery(bug.summary, bug.filed, bug.id) for bug in bugs[-100:]]
    began = perf_counter()
    stored = TextModel.train(bugs).to_bytes()
    trained = perf_counter()
    model = TextModel.from_bytes(stored)
    model.rank(queries[:1])
    loaded = perf_counter()
    model.rank(queries)
    each = (perf_counter() - loaded) / len(queries)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    peak *= 1 if sys.platform == "darwin" else 1024
    return trained - began, len(stored) / 1e6, 1000 * (loaded - trained), 1000 * each, peak / 1e6


def report_cost(sizes: Sequence[tuple[int, int]]) -> list[str]:
    """Measure each size in its own process, for peak memory. Return the missed targets."""
    rows, misses = [], []
    for count, components in sizes:
        with ProcessPoolExecutor(1, get_context("spawn")) as pool:
            figures = pool.submit(cost, count, components).result()
        rows.append([f"{count:,}", components, *(f"{figure:.1f}" for figure in figures)])
        if figures[0] > MOST_SECONDS or figures[-1] > MOST_MEGABYTES:
            misses.append(f"{count:,} bugs take over {MOST_SECONDS} s or {MOST_MEGABYTES:,} MB")
    headings = ["Training, s", "Stored, MB", "First answer, ms", "Next, ms", "Peak, MB"]
    print_table(["Made-up bugs", "Components", *headings], rows)
    return misses


@click.command()
@click.argument("file", default=LABELLED, type=click.Path(dir_okay=False, path_type=Path))
@click.option("--tuning", is_flag=True, help="Stay within the first 60%, to choose settings.")
@click.option("--cost/--no-cost", "with_cost", default=True, help="Also time made-up trackers.")
def main(file: Path, tuning: bool, with_cost: bool) -> None:
    """Train on the first 60, 70, 80 and 90% of FILE's bugs, and score on the next 10%.

    FILE has one bug a line, oldest first, as for `triage suggest --train`.
    """
    try:
        bugs = [bug for bug in read_examples(file) if bug.component]
    except InputError as error:
        raise click.UsageError(str(error)) from None
    cuts = TUNING_CUTS if tuning else SCORING_CUTS
    first = {bug.component for bug in bugs[: len(bugs) * cuts[0] // 100]}
    if len(bugs) < FEWEST_BUGS or len(first) < 2:
        raise click.UsageError(
            f"{file} needs {FEWEST_BUGS} bugs or more, and two components in the first {cuts[0]}%."
        )
    misses = []
    if with_cost:
        # First, since a child's peak memory starts at that of its parent.
        misses += report_cost([(5_000, 250), (50_000, 500)])
        click.echo()
    model, baseline = score(bugs, cuts, by_model), score(bugs, cuts, by_baseline)
    report_quality(model, baseline)
    if misses := misses + quality_misses(model, baseline):
        raise click.ClickException(f"Missed: {'; '.join(misses)}.")


if __name__ == "__main__":
    main()
