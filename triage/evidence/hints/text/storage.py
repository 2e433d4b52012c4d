"""Serialises the text model as compressed MessagePack, with arrays as little-endian bytes."""

import zlib

import msgspec
import numpy as np
from scipy import sparse

from triage.evidence.hints.text.calibration import Calibration
from triage.evidence.hints.text.corpus import Corpus
from triage.evidence.hints.text.features import COLUMNS

# Increment this when the layout, the features or the signals change.
FORMAT_VERSION = 1


class _Stored(msgspec.Struct):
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


def pack(corpus: Corpus, calibration: Calibration) -> bytes:
    stored = _Stored(
        FORMAT_VERSION,
        calibration,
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


def unpack(packed: bytes) -> tuple[Corpus, Calibration] | None:
    """Return the model's parts, or None if the data is corrupt or from another version."""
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
    return corpus, stored.calibration
