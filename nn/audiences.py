"""For each sentence that a team writes, the reviews that it was written to.

A stock sentence goes to anybody. One about a particular fault goes to a narrow audience, and is
wrong for a review outside it.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array
from scipy.special import expit

from index.tfidf import Floats, TfIdf
from nn.examples import Example
from nn.retrieval import gist
from rejoinder.text.tokens import sentences


class Audience(NamedTuple):
    """One entry for each sentence of a reply."""

    rows: NDArray[np.intp]
    sizes: Floats  # How many reviews got the sentence.
    moods: Floats
    stars: Floats
    narrowness: Floats  # How much more alike they are than any two of the app's reviews.


class Audiences:
    def __init__(self, examples: Sequence[Example], tfidf: TfIdf, moods: Floats) -> None:
        self._rows: dict[str, int] = {}  # From 1: row 0 is for a sentence never written.
        cells = [
            (self._rows.setdefault(said, len(self._rows) + 1), column)
            for column, example in enumerate(examples)
            for said in _sentence_gists(example.template)
        ]
        rows, columns = np.reshape(cells, (-1, 2)).astype(int).T
        shape = len(self._rows) + 1, len(examples)
        got = csr_array((np.ones(len(cells), np.float32), (rows, columns)), shape=shape)
        self._sizes = sizes = got.sum(axis=1)
        sums = got @ tfidf.vectors
        self._centres = csr_array(sums.multiply(1 / sizes.clip(min=1)[:, None]))
        self._everybody = tfidf.vectors.mean(axis=0)
        self._moods = (got @ expit(moods) + 0.5) / (sizes + 1)
        self._stars = (got @ [example.query.stars or 3 for example in examples] + 3) / (sizes + 1)
        likeness = (sums.power(2).sum(axis=1) - sizes) / (sizes * (sizes - 1) + 2)
        self._narrowness = likeness - self._everybody @ self._everybody

    def of(self, template: str) -> Audience:
        rows = np.array([self._rows.get(said, 0) for said in _sentence_gists(template)] or [0])
        return Audience(
            rows, self._sizes[rows], self._moods[rows], self._stars[rows], self._narrowness[rows]
        )

    def belonging(self, reviews: csr_array, rows: NDArray[np.intp]) -> Floats:
        """[review, row]: how much closer each review is to an audience than to everybody."""
        closeness = (self._centres[rows] @ reviews.T).toarray().T
        belonging: Floats = closeness - (reviews @ self._everybody)[:, None]
        return belonging


def _sentence_gists(template: str) -> list[str]:
    return list(dict.fromkeys(filter(None, map(gist, sentences(template)))))
