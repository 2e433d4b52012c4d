"""Turns bug summaries into hashed counts of words, word pairs and character n-grams."""

import re
import unicodedata
from collections.abc import Iterable
from typing import Any, TypeAlias

import numpy as np
from scipy import sparse
from sklearn.feature_extraction.text import HashingVectorizer
from sklearn.preprocessing import normalize

from triage.evidence.hints.text.examples import MAX_SUMMARY_LENGTH

# A `scipy.sparse.csr_matrix` with a row for each text. SciPy ships no types.
Rows: TypeAlias = Any

# Words fill the first half of the columns, and character n-grams the second.
_HALF = 2**19
COLUMNS = 2 * _HALF

_WORD = re.compile(r"[^\W_]+")
# A word boundary in camel case, as in WebRender and HTMLEditor.
_CAMEL_BOUNDARY = re.compile(r"(?<=[a-z])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])")


def count_features(texts: Iterable[str]) -> Rows:
    spaced = list(map(_spaced_words, texts))
    halves = [_hash_ngrams(spaced, "word", (1, 2)), _hash_ngrams(spaced, "char_wb", (4, 4))]
    return sparse.hstack(halves, format="csr")


def name_similarity(names: Iterable[str]) -> Rows:
    """Return the pairwise similarity of the names, from 0 to 1, with zeros on the diagonal."""
    counts = _hash_ngrams(list(map(_spaced_words, names)), "word", (1, 1))
    rows = TfidfWeights(counts).rows(counts)
    alike = rows @ rows.T
    return alike - sparse.diags(alike.diagonal(), shape=alike.shape)


def gram_matrix(rows: Rows) -> Any:
    """Return `rows @ rows.T` as a dense array, at a cost independent of the number of columns."""
    used, indices = np.unique(rows.indices, return_inverse=True)
    narrow = sparse.csr_matrix((rows.data, indices, rows.indptr), (rows.shape[0], len(used)))
    return (narrow @ narrow.T).toarray()


class TfidfWeights:
    """TF-IDF weights, in which words and character n-grams count equally.

    An unseen word weighs most, so a summary full of new words is similar to no example.
    """

    def __init__(self, counts: Rows) -> None:
        texts_with = np.bincount(counts.indices, minlength=counts.shape[1])
        self._idf = (1 + np.log((1 + counts.shape[0]) / (1 + texts_with))).astype(np.float32)

    def rows(self, counts: Rows) -> Rows:
        """Return unit vectors, whose dot product is the cosine. A text without words gives 0."""
        rows = counts.astype(np.float32)
        if not rows.nnz:
            return rows
        rows.data = (1 + np.log(rows.data)) * self._idf[rows.indices]
        row_of_entry = np.repeat(np.arange(rows.shape[0]), np.diff(rows.indptr))
        half = 2 * row_of_entry + (rows.indices >= _HALF)
        rows.data /= np.sqrt(np.bincount(half, rows.data**2))[half]
        return normalize(rows, copy=False)


def _spaced_words(text: str) -> str:
    text = unicodedata.normalize("NFKC", text[:MAX_SUMMARY_LENGTH])[:MAX_SUMMARY_LENGTH]
    return " ".join(_WORD.findall(_CAMEL_BOUNDARY.sub(" ", text)))


def _hash_ngrams(texts: list[str], analyzer: str, lengths: tuple[int, int]) -> Rows:
    if not texts:
        return sparse.csr_matrix((0, _HALF), dtype=np.float32)
    hasher = HashingVectorizer(
        analyzer=analyzer,
        ngram_range=lengths,
        n_features=_HALF,
        alternate_sign=False,
        norm=None,
        dtype=np.float32,
    )
    return hasher.transform(texts)
