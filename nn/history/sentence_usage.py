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

from index.tfidf import Floats, TfIdf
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
    def __init__(self, past_replies: Sequence[PastReply], tfidf: TfIdf, moods: Floats) -> None:
        self._rows: dict[str, int] = {}  # From 1: row 0 is for a sentence never written.
        self._written = {
            template: [
                self._rows.setdefault(said, len(self._rows) + 1)
                for said in _sentence_keys(template)
            ]
            for template in dict.fromkeys(past_reply.template for past_reply in past_replies)
        }
        sent = [self._written[past_reply.template] for past_reply in past_replies]
        rows = np.fromiter(chain.from_iterable(sent), np.intp)
        columns = np.repeat(np.arange(len(sent)), list(map(len, sent)))
        shape = len(self._rows) + 1, len(past_replies)
        got = csr_array((np.ones(len(rows), np.float32), (rows, columns)), shape=shape)
        self._sizes = sizes = got.sum(axis=1)
        sums = got @ tfidf.vectors
        self._centres = csr_array(sums.multiply(1 / sizes.clip(min=1)[:, None]))
        self._everybody = tfidf.vectors.mean(axis=0)
        self._moods = (got @ expit(moods) + 0.5) / (sizes + 1)
        self._stars = (got @ [past_reply.query.stars or 3 for past_reply in past_replies] + 3) / (
            sizes + 1
        )
        similarity = (sums.power(2).sum(axis=1) - sizes) / (sizes * (sizes - 1) + 2)
        self._narrowness = similarity - self._everybody @ self._everybody

    def of(self, templates: Sequence[str]) -> Usage:
        each = [self._written.get(template) or self._rows_of(template) for template in templates]
        rows = np.fromiter(chain.from_iterable(each), np.intp)
        traits = self._sizes, self._moods, self._stars, self._narrowness
        return Usage(np.array(list(map(len, each))), rows, *(trait[rows] for trait in traits))

    def times_sent(self, sentence: str) -> float:
        return float(self._sizes[self._rows.get(wording_key(sentence), 0)])

    def _rows_of(self, template: str) -> list[int]:
        return [self._rows.get(said, 0) for said in _sentence_keys(template)] or [0]

    def belonging(self, reviews: csr_array, rows: NDArray[np.intp]) -> Floats:
        """[review, row]: how much closer each review is to a sentence's reviews than to all."""
        closeness = (self._centres[rows] @ reviews.T).toarray().T
        belonging: Floats = closeness - (reviews @ self._everybody)[:, None]
        return belonging


def _sentence_keys(template: str) -> tuple[str, ...]:
    return tuple(dict.fromkeys(filter(None, map(wording_key, sentences(template)))))
