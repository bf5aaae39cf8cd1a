"""What else tells a review's subject: its very words, its stars, and what its app's are about.

`python -m benchmarks.quality.hints` rebuilds the weights, which go by hashes of words.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Self

import numpy as np
import safetensors.numpy
from scipy.sparse import csr_array
from scipy.special import softmax

from index.terms import Terms, joined
from index.tfidf import Floats
from nn.history.past_replies import Query

HINTS_FILE = Path(__file__).with_name("subject_hints.safetensors")

# Beside the heads' own log-odds.
_WORDS_WORTH, _APP_WORTH = 2.5, 0.6
_MARGIN_TO_ODDS = 7
_RECENT, _DOUBT = 1_000, 40  # Past reviews that count, and as many imagined ones of any app.


@dataclass(frozen=True)
class SubjectHints:
    terms: Terms  # Sorted. The numbers 1 to 5 stand for stars.
    rarities: Floats  # [term]
    weights: Floats  # [term, subject]: a linear SVM's
    bias: Floats
    shares: Floats  # [subject], of the reviews that the heads learned from

    @classmethod
    @cache
    def shipped(cls) -> Self:
        arrays = safetensors.numpy.load_file(HINTS_FILE)
        terms = arrays.pop("terms")
        return cls(terms, **{name: array.astype(np.float32) for name, array in arrays.items()})

    def of_reviews(self, queries: Sequence[Query]) -> Floats:
        """[review, subject]: what to add to the log-odds."""
        return _WORDS_WORTH * self._margins(queries)

    def of_app(self, past: Sequence[Query]) -> Floats:
        """[subject]: the same, for any review of the app that has had these, oldest first."""
        seen = softmax(_MARGIN_TO_ODDS * self._margins(past[-_RECENT:]), axis=1).sum(axis=0)
        odds: Floats = _APP_WORTH * np.log(seen / self.shares + _DOUBT)
        return odds

    def _margins(self, queries: Sequence[Query]) -> Floats:
        margins: Floats = features(queries, self.terms, self.rarities) @ self.weights + self.bias
        return margins


def features(queries: Sequence[Query], known: Terms, rarities: Floats) -> csr_array:
    owners, terms = joined([distinct_terms(query) for query in queries])
    columns = np.searchsorted(known, terms).clip(max=len(known) - 1)
    values = rarities[columns] * (known[columns] == terms)
    values /= np.sqrt(np.bincount(owners, values**2).clip(min=1))[owners]
    cells = owners.astype(np.int32), columns.astype(np.int32)
    return csr_array((values, cells), shape=(len(queries), len(known)))


def distinct_terms(query: Query) -> Terms:
    return np.unique(np.append(query.terms, np.uint32(query.stars)))
