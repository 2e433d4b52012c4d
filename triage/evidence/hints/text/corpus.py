"""The training examples as arrays, and the per-component signals computed from them."""

import math
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from triage.evidence.hints.text.examples import MAX_COMPONENTS, MAX_EXAMPLES, TrainingBug
from triage.evidence.hints.text.features import (
    Rows,
    TfidfWeights,
    count_features,
    gram_matrix,
    name_similarity,
)
from triage.lib.text import one_line

Floats = NDArray[np.floating[Any]]
Integers = NDArray[np.integer[Any]]
Flags = NDArray[np.bool_]

NO_LABEL = -1

_NEIGHBOURS = 100
_RIDGE = 1.0
# Closeness in time falls to 1/e in two years.
_DECAY_SECONDS = 2 * 365.25 * 86_400
# The fraction of their similarity that two bugs keep however far apart they were filed.
_DECAY_FLOOR = 0.5
# Keeps the logarithm finite for a component without recent bugs.
_MIN_USE = 0.1
_NEAREST = 10
# "No component" gets the weight of one example with this similarity.
_NO_COMPONENT_SIMILARITY = 0.23


class BugFeatures(NamedTuple):
    """The features of one bug. Each array has a row for each component."""

    # For ranking: its votes, votes of similarly named ones, a name match, and its use at the time.
    signals: Floats
    # For calibration: its number of examples, and two measures of its share of the nearest ones.
    backing: Floats
    # Whether it has an example at all.
    known: Flags


def epoch_seconds(moment: datetime | None, unknown: float) -> float:
    """Return a Unix timestamp. A time without a zone is taken as UTC."""
    return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp() if moment else unknown


@dataclass(frozen=True, eq=False)
class Corpus:
    """The training examples. Each array has one entry per example, oldest first."""

    counts: Rows
    ids: Integers
    # Minus infinity where the date is unknown.
    times: Floats
    # Indexes into the two lists of names, or NO_LABEL.
    labels: Integers
    product_labels: Integers
    components: list[str]
    products: list[str]

    @classmethod
    def of(cls, examples: Iterable[TrainingBug]) -> Self:
        """Build a corpus. Of examples with the same ID, the last one wins."""
        distinct = {example.id: example for example in examples}.values()
        by_age = sorted(distinct, key=lambda e: (epoch_seconds(e.filed, -math.inf), e.id))
        kept = by_age[-MAX_EXAMPLES:]
        components, labels = _encode_labels([e.component for e in kept], MAX_COMPONENTS)
        products, product_labels = _encode_labels([e.product for e in kept], len(kept))
        return cls(
            count_features(e.summary for e in kept),
            np.array([e.id for e in kept], dtype=np.int64),
            np.array([epoch_seconds(e.filed, -math.inf) for e in kept], dtype=np.float64),
            labels,
            product_labels,
            components,
            products,
        )

    @cached_property
    def rows(self) -> Rows:
        return self._weighting.rows(self.counts)

    def row_of(self, summary: str) -> Rows:
        return self._weighting.rows(count_features([summary]))

    def likeness(self, row: Rows) -> Floats:
        """Return the cosine similarity with each example."""
        cosines: Floats = (row @ self._by_feature).toarray().ravel()
        return cosines

    def evidence(self, row: Rows, time: float, visible: Integers) -> BugFeatures:
        """Return a bug's features from `visible`, a non-empty ordered list of labelled examples."""
        size = len(self.components)
        labels, times = self.labels[visible], self._finite_times[visible]
        # For a bug from long after the last example, the latest ones must still count most.
        closeness = _closeness(times, np.clip(time, times[0], times[-1]))
        likeness = _decay(self.likeness(row)[visible], closeness)
        places = np.argpartition(-likeness, min(_NEIGHBOURS, len(visible)) - 1)[:_NEIGHBOURS]
        places = places[np.argsort(-likeness[places], kind="stable")]
        votes = self._votes(visible[places], likeness[places])
        signals = np.column_stack(
            [
                np.sign(votes) * np.sqrt(np.abs(votes)),
                self._name_similarity @ votes,
                (row @ self._names_by_feature).toarray().ravel(),
                np.log(np.bincount(labels, closeness, size) + _MIN_USE),
            ]
        )
        examples = np.bincount(labels, minlength=size)
        nearest, sharpened = places[:_NEAREST], likeness[places] ** 4
        backing = np.column_stack(
            [
                np.log1p(examples),
                np.bincount(labels[nearest], likeness[nearest] > 0, size) / _NEAREST,
                np.bincount(labels[places], sharpened, size)
                / (sharpened.sum() + _NO_COMPONENT_SIMILARITY**4),
            ]
        )
        return BugFeatures(signals, backing, examples > 0)

    def _votes(self, nearest: Integers, likeness: Floats) -> Floats:
        """Return votes by kernel ridge regression, so that near duplicates share one vote."""
        times = self._finite_times[nearest]
        kernel = _decay(gram_matrix(self.rows[nearest]), _closeness(times[:, None], times))
        shares = np.linalg.solve(kernel + _RIDGE * np.eye(len(nearest)), likeness)
        return np.bincount(self.labels[nearest], shares, len(self.components)).astype(np.float64)

    @cached_property
    def _finite_times(self) -> Floats:
        """Return the times, treating an example without a date as being as old as the oldest."""
        dated = self.times[np.isfinite(self.times)]
        return np.maximum(self.times, dated[0] if len(dated) else 0)

    @cached_property
    def _weighting(self) -> TfidfWeights:
        return TfidfWeights(self.counts)

    @cached_property
    def _by_feature(self) -> Rows:
        return self.rows.T.tocsr()

    @cached_property
    def _names_by_feature(self) -> Rows:
        return self._weighting.rows(count_features(self.components)).T.tocsr()

    @cached_property
    def _name_similarity(self) -> Rows:
        return name_similarity(self.components)


def _closeness(times: Floats, others: Floats) -> Floats:
    return np.exp(-np.abs(times - others) / _DECAY_SECONDS)


def _decay(likeness: Floats, closeness: Floats) -> Floats:
    return likeness * (_DECAY_FLOOR + (1 - _DECAY_FLOOR) * closeness)


def _encode_labels(given: list[str | None], most: int) -> tuple[list[str], Integers]:
    """Return the most common names in their latest spelling, and the index of each given name."""
    tidy = [one_line(name or "") for name in given]
    spellings = {name.casefold(): name for name in tidy}
    commonest = Counter(name.casefold() for name in reversed(tidy) if name).most_common(most)
    numbers = {key: number for number, (key, _) in enumerate(commonest)}
    indexes = [numbers.get(name.casefold(), NO_LABEL) for name in tidy]
    return [spellings[key] for key in numbers], np.array(indexes, dtype=np.int32)
