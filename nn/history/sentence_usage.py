"""For each sentence that a team writes, the reviews that it was written to.

A stock sentence goes to anybody. One about a particular fault goes to reviews that are much
alike, and is wrong for any other.
"""

from collections.abc import Sequence
from itertools import chain
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array
from scipy.special import expit

from index.tfidf import Floats
from nn.history.past_replies import PastReply
from nn.history.retrieval import wording_key
from rejoinder.text.tokens import sentences


class Usage(NamedTuple):
    """One entry for each sentence of some replies."""

    counts: NDArray[np.intp]  # [reply]: how many of the entries are its own
    rows: NDArray[np.intp]
    sizes: Floats  # How many reviews got the sentence.
    moods: Floats
    stars: Floats
    narrowness: Floats  # How much more alike they are than any two of the app's reviews.


class SentenceUsage:
    def __init__(self) -> None:
        self._rows: dict[str, int] = {}  # From 1: row 0 is for a sentence never written.
        self._written: dict[str, list[int]] = {}
        # Sums over the reviews that got each sentence, and over all of them.
        self._vectors = csr_array((1, 0), dtype=np.float32)  # [row, term]
        self._totals = np.zeros((1, 3))  # [row]: the reviews, their moods and their stars
        self._everybody = np.zeros(0, np.float32)
        self._reviews = 0

    def add(self, past_replies: Sequence[PastReply], vectors: csr_array, moods: Floats) -> None:
        """`vectors` and `moods` are those of their reviews."""
        for template in dict.fromkeys(past_reply.template for past_reply in past_replies):
            self._written[template] = [
                self._rows.setdefault(said, len(self._rows) + 1)
                for said in _sentence_keys(template)
            ]
        sent = [self._written[past_reply.template] for past_reply in past_replies]
        rows = np.fromiter(chain.from_iterable(sent), np.intp)
        columns = np.repeat(np.arange(len(sent)), list(map(len, sent)))
        count, terms = len(self._rows) + 1, vectors.shape[1]
        got = csr_array((np.ones(len(rows), np.float32), (rows, columns)), (count, len(sent)))
        stars = [past_reply.query.stars or 3 for past_reply in past_replies]
        self._vectors.resize(count, terms)
        self._vectors += got @ vectors
        self._totals = np.pad(self._totals, ((0, count - len(self._totals)), (0, 0)))
        self._totals += got @ np.column_stack([np.ones(len(sent)), expit(moods), stars])
        self._everybody = np.pad(self._everybody, (0, terms - len(self._everybody)))
        self._everybody += vectors.sum(axis=0)
        self._reviews += len(sent)
        self._work_out_traits()

    def of(self, templates: Sequence[str]) -> Usage:
        each = [self._written.get(template) or self._rows_of(template) for template in templates]
        rows = np.fromiter(chain.from_iterable(each), np.intp)
        return Usage(np.array(list(map(len, each))), rows, *self._traits[:, rows])

    def times_sent(self, sentence: str) -> float:
        return float(self._totals[self._rows.get(wording_key(sentence), 0), 0])

    def belonging(self, reviews: csr_array, rows: NDArray[np.intp]) -> Floats:
        """[review, row]: how much closer each review is to a sentence's reviews than to all."""
        sums = (self._vectors[rows] @ reviews.T).toarray().T
        closeness = sums / self._totals[rows, 0].clip(min=1)
        belonging: Floats = closeness - (reviews @ self._everybody)[:, None] / self._reviews
        return belonging

    def _work_out_traits(self) -> None:
        sizes, moods, stars = self._totals.T
        similarity = (self._vectors.power(2).sum(axis=1) - sizes) / (sizes * (sizes - 1) + 2)
        narrowness = similarity - self._everybody @ self._everybody / self._reviews**2
        means = (moods + 0.5) / (sizes + 1), (stars + 3) / (sizes + 1)
        self._traits = np.array([sizes, *means, narrowness], np.float32)

    def _rows_of(self, template: str) -> list[int]:
        return [self._rows.get(said, 0) for said in _sentence_keys(template)] or [0]


def _sentence_keys(template: str) -> tuple[str, ...]:
    return tuple(dict.fromkeys(filter(None, map(wording_key, sentences(template)))))
