"""Predicts a bug's component from its summary, and finds similar earlier bugs.

Importing this module needs the `hints` extra: see `examples.has_extra`.
"""

import math
import zlib
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Self

import msgspec
import numpy as np
from scipy import sparse

from triage.evidence.hints.text.calibration import Calibration
from triage.evidence.hints.text.corpus import NO_LABEL, Corpus, Floats, Integers, epoch_seconds
from triage.evidence.hints.text.examples import BugQuery, Guess, TrainingBug
from triage.evidence.hints.text.features import COLUMNS

MIN_SIMILARITY = 0.45
# Increment this when the stored layout, the features or the signals change.
FORMAT_VERSION = 1


class _Stored(msgspec.Struct):
    """The stored form of a model, with arrays as little-endian bytes."""

    version: int
    calibration: Calibration
    components: list[str]
    products: list[str]
    ids: bytes
    times: bytes
    labels: bytes
    product_labels: bytes
    counts: bytes
    columns: bytes
    row_starts: bytes


@dataclass(frozen=True)
class TextModel:
    _corpus: Corpus
    _calibration: Calibration

    @classmethod
    def train(cls, examples: Iterable[TrainingBug]) -> Self:
        """Train on examples in any order. Without any, the model predicts nothing."""
        corpus = Corpus.of(examples)
        return cls(corpus, Calibration.learn(corpus))

    def rank(self, queries: Sequence[BugQuery], count: int = 3) -> list[list[Guess]]:
        """Return each query's best distinct components, however unlikely they are."""
        return [self._best(query, count) for query in queries]

    def suggest(self, query: BugQuery, threshold: float) -> list[Guess]:
        """Return the components whose probability reaches the threshold, which is usually none."""
        return [guess for guess in self.rank([query])[0] if guess.chance >= threshold]

    def similar(self, query: BugQuery, count: int) -> dict[int, float]:
        """Return the similarity (0 to 1) by ID of the closest bugs not filed later, best first."""
        corpus = self._corpus
        scores = np.minimum(corpus.likeness(corpus.row_of(query.summary)), 1)
        earlier = corpus.times <= epoch_seconds(query.filed, math.inf)
        found = np.flatnonzero(earlier & (corpus.ids != query.id) & (scores >= MIN_SIMILARITY))
        best = found[np.argsort(-scores[found], kind="stable")[:count]]
        return {int(corpus.ids[example]): float(scores[example]) for example in best}

    def to_bytes(self) -> bytes:
        """Serialise the model: bug IDs, dates, component names and hashes, but no summary text."""
        corpus = self._corpus
        stored = _Stored(
            FORMAT_VERSION,
            self._calibration,
            corpus.components,
            corpus.products,
            ids=corpus.ids.astype("<i8").tobytes(),
            times=corpus.times.astype("<f8").tobytes(),
            labels=corpus.labels.astype("<i4").tobytes(),
            product_labels=corpus.product_labels.astype("<i4").tobytes(),
            counts=corpus.counts.data.astype("<u2").tobytes(),
            columns=corpus.counts.indices.astype("<i4").tobytes(),
            row_starts=corpus.counts.indptr.astype("<i4").tobytes(),
        )
        return zlib.compress(msgspec.msgpack.encode(stored))

    @classmethod
    def from_bytes(cls, packed: bytes) -> Self | None:
        """Load a model, or return None if it is corrupt or from another version."""
        try:
            stored = msgspec.msgpack.decode(zlib.decompress(packed), type=_Stored)
        except (zlib.error, msgspec.DecodeError):
            return None
        if stored.version != FORMAT_VERSION:
            return None
        ids = np.frombuffer(stored.ids, "<i8")
        entries = (
            np.frombuffer(stored.counts, "<u2"),
            np.frombuffer(stored.columns, "<i4"),
            np.frombuffer(stored.row_starts, "<i4"),
        )
        corpus = Corpus(
            sparse.csr_matrix(entries, (len(ids), COLUMNS), dtype=np.float32, copy=True),
            ids,
            np.frombuffer(stored.times, "<f8"),
            np.frombuffer(stored.labels, "<i4"),
            np.frombuffer(stored.product_labels, "<i4"),
            stored.components,
            stored.products,
        )
        return cls(corpus, stored.calibration)

    def _best(self, query: BugQuery, count: int) -> list[Guess]:
        corpus = self._corpus
        visible = np.flatnonzero((corpus.labels != NO_LABEL) & (corpus.ids != query.id))
        if not len(visible):
            return []
        row = corpus.row_of(query.summary)
        evidence = corpus.evidence(row, epoch_seconds(query.filed, math.inf), visible)
        likeness = corpus.likeness(row)
        return [
            Guess(self._product(label, visible, likeness), corpus.components[label], chance)
            for label, chance in self._calibration.ranked(evidence)[:count]
        ]

    def _product(self, label: int, visible: Integers, likeness: Floats) -> str | None:
        """Return the product of the component's most similar example; the newest wins a tie."""
        corpus = self._corpus
        newest_first = visible[corpus.labels[visible] == label][::-1]
        product = int(corpus.product_labels[newest_first[likeness[newest_first].argmax()]])
        return None if product == NO_LABEL else corpus.products[product]
