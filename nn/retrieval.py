"""From an app's nearest past reviews to the distinct replies that they got."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from index.search import Neighbours, Ranking, ReviewIndex
from nn.examples import Example, Query
from rejoinder.text.tokens import words

_SALUTATION = frozenset({"name", "hi", "hey", "hello", "dear", "there", "user"})
_VOTE_TEMPERATURE = 0.12


@dataclass(slots=True)
class Match:
    """A distinct reply, by the best-ranked review that got it."""

    example: Example
    cosine: float  # Of the closest review that got it.
    votes: float  # Its share of the neighbours, each weighed by its score.


class Retriever:
    def __init__(
        self, examples: Sequence[Example], gpu: int | None = None, ranking: Ranking | None = None
    ) -> None:
        """`examples` are one app's, oldest first."""
        self.examples = examples
        self.index = ReviewIndex(*_unzipped([example.query for example in examples]), ranking, gpu)
        self._gists = [gist(example.template) for example in examples]

    def search(self, queries: Sequence[Query]) -> list[list[Match]]:
        """For each query, the distinct replies, best first."""
        return [self._distinct(found) for found in self.index.search(*_unzipped(queries))]

    def _distinct(self, found: Neighbours) -> list[Match]:
        weights = np.exp(found.scores / _VOTE_TEMPERATURE)
        votes = weights / weights.sum()
        matches: dict[str, Match] = {}
        for row, cosine, vote in zip(
            found.rows.tolist(), found.cosines.tolist(), votes.tolist(), strict=True
        ):
            if match := matches.get(self._gists[row]):
                match.votes += vote
                match.cosine = max(match.cosine, cosine)
            else:
                matches[self._gists[row]] = Match(self.examples[row], cosine, vote)
        return sorted(matches.values(), key=lambda match: -match.votes)


@lru_cache(maxsize=200_000)
def gist(template: str) -> str:
    """The same for replies that differ only in salutation, case or punctuation."""
    return " ".join(word for word in words(template) if word not in _SALUTATION)


def _unzipped(queries: Sequence[Query]) -> tuple[list[np.ndarray], list[int]]:
    return [query.terms for query in queries], [query.stars for query in queries]
