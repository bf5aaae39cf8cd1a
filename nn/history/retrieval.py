"""From an app's nearest past reviews to the distinct replies that they got."""

import sys
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import islice

import numpy as np
from numpy.typing import NDArray

from index.search import Ranking, ReviewIndex
from nn.history.past_replies import PastReply, Query
from rejoinder.text.tokens import sentences, words

_SALUTATION = frozenset({"name", "hi", "hey", "hello", "dear", "there", "user"})
_VOTE_TEMPERATURE = 0.12
_REWORDING = 0.7  # Of two replies' words, the share that both have.
_LOOKED_AT = 4


@dataclass(slots=True)
class Retrieved:
    """A distinct reply, by the best-ranked review that got it."""

    past_reply: PastReply
    cosine: float  # Of the closest review that got it.
    votes: float  # Its share of the neighbours, each weighed by its score.


class Retriever:
    def __init__(
        self,
        past_replies: Sequence[PastReply],
        gpu: int | None = None,
        ranking: Ranking | None = None,
    ) -> None:
        """`past_replies` are one app's, oldest first."""
        self.past_replies = list(past_replies)
        self.index = ReviewIndex(*_unzipped([one.query for one in past_replies]), ranking, gpu)
        self._numbers: dict[str, int] = {}
        self._wording_keys = self._numbered(past_replies)

    def add(self, past_replies: Sequence[PastReply]) -> None:
        self.past_replies += past_replies
        self.index.add(*_unzipped([one.query for one in past_replies]))
        self._wording_keys = np.append(self._wording_keys, self._numbered(past_replies))

    def search(self, queries: Sequence[Query]) -> list[list[Retrieved]]:
        """For each query, the distinct replies, best first."""
        found = self.index.shortlist(*_unzipped(queries))
        related = found.cosines > 0
        asking, rows = related.nonzero()[0], found.rows[related]
        weights = np.exp(found.scores[related] / _VOTE_TEMPERATURE)
        keys = asking * len(self.past_replies) + self._wording_keys[rows]
        _, first, choices = np.unique(keys, return_index=True, return_inverse=True)
        votes = np.bincount(choices, weights) / np.bincount(asking, weights)[asking[first]]
        cosines = np.zeros(len(first), np.float32)
        np.maximum.at(cosines, choices, found.cosines[related])
        order = np.lexsort((first, -votes, asking[first]))
        past_replies = map(self.past_replies.__getitem__, rows[first[order]].tolist())
        hits = map(Retrieved, past_replies, cosines[order].tolist(), votes[order].tolist())
        counts = np.bincount(asking[first], minlength=len(queries))
        return [list(islice(hits, count)) for count in counts.tolist()]

    def _numbered(self, past_replies: Sequence[PastReply]) -> NDArray[np.intp]:
        keys = (wording_key(past_reply.template) for past_reply in past_replies)
        return np.array([self._numbers.setdefault(k, len(self._numbers)) for k in keys], np.intp)


def varied(hits: Sequence[Retrieved], count: int) -> list[Retrieved]:
    """The most voted, where a mere rewording gives its votes to the reply that it is like."""
    kept: list[tuple[frozenset[str], Retrieved]] = []
    for hit in hits[: _LOOKED_AT * count]:
        said = _words_of(hit.past_reply.template)
        for other, twin in kept:
            shared = len(said & other)
            if shared >= _REWORDING * (len(said) + len(other) - shared):
                twin.votes += hit.votes
                twin.cosine = max(twin.cosine, hit.cosine)
                break
        else:
            kept.append((said, Retrieved(hit.past_reply, hit.cosine, hit.votes)))
    return sorted((hit for _, hit in kept), key=lambda hit: -hit.votes)[:count]


@lru_cache(maxsize=20_000)
def _words_of(template: str) -> frozenset[str]:
    return frozenset(map(sys.intern, wording_key(template).split()))


@lru_cache(maxsize=200_000)
def wording_key(template: str) -> str:
    """The same for replies that differ only in salutation, case or punctuation."""
    return " ".join([word for word in words(template) if word not in _SALUTATION])


def greeting_of(template: str) -> str:
    """Up to its first sentence that is more than a salutation."""
    greeting = ""
    for said in sentences(template):
        greeting += said
        if len(wording_key(said).split()) > 1:
            break
    return greeting.strip()


def _unzipped(queries: Sequence[Query]) -> tuple[list[np.ndarray], list[int]]:
    return [query.terms for query in queries], [query.stars for query in queries]
