"""Four ways to answer by repeating a past reply, which a model has to beat to be worth running.

They draw on every past reply as it was written, and only swap the old author's name for the new.
"""

import random
import re
from collections.abc import Sequence

import numpy as np
from sklearn.feature_extraction.text import HashingVectorizer

from index.search import Ranking, ReviewIndex
from index.terms import terms_of
from nn.drafting.groups import rows_by_app
from nn.history.curation import oldest_first
from rejoinder.records import Review

BASELINES = ("random", "nearest", "blind", "consensus")

_BLIND_WINDOW = 100
_CONSENSUS_WINDOW = 20


def baseline_drafts(history: Sequence[Review], reviews: Sequence[Review]) -> dict[str, list[str]]:
    """Each baseline's draft for each review; empty where the app has no history."""
    drafts = {name: [""] * len(reviews) for name in BASELINES}
    history = oldest_first(history)
    for app_id, rows in rows_by_app(reviews):
        if past := [answered for answered in history if answered.app_id == app_id]:
            for name, picks in _Picker(past).pick([reviews[row] for row in rows]).items():
                for row, pick in zip(rows, picks, strict=True):
                    drafts[name][row] = _readdressed(past[pick], reviews[row])
    return drafts


class _Picker:
    def __init__(self, past: Sequence[Review]) -> None:
        self._documents = [terms_of(answered.full_text) for answered in past]
        self._stars = [answered.rating or 0 for answered in past]
        grams = HashingVectorizer(ngram_range=(1, 3), alternate_sign=False, n_features=2**16)
        self._replies = grams.transform(answered.reply for answered in past)

    def pick(self, reviews: Sequence[Review]) -> dict[str, list[int]]:
        documents = [terms_of(review.full_text) for review in reviews]
        stars = [review.rating or 0 for review in reviews]
        by_words = ReviewIndex(self._documents, self._stars, Ranking(stars=0, recency=0))
        by_all = ReviewIndex(self._documents, self._stars)
        everything = range(len(self._stars))
        blind = {}
        for level in set(stars):
            at_level = [row for row in everything if self._stars[row] == level] or everything
            blind[level] = self._central(at_level[-_BLIND_WINDOW:])
        return {
            "random": random.Random(0).choices(everything, k=len(reviews)),
            "nearest": [
                found.rows[0] if len(found.rows) else blind[level]
                for found, level in zip(by_words.search(documents, stars), stars, strict=True)
            ],
            "blind": [blind[level] for level in stars],
            "consensus": [
                self._central(found.rows[:_CONSENSUS_WINDOW].tolist() or [blind[level]])
                for found, level in zip(by_all.search(documents, stars), stars, strict=True)
            ],
        }

    def _central(self, rows: Sequence[int]) -> int:
        replies = self._replies[list(rows)]
        return rows[int(np.argmax((replies @ replies.T).sum(axis=1)))]


def _readdressed(answered: Review, review: Review) -> str:
    reply = answered.reply or ""
    old = [word for word in answered.author.split() if len(word) > 2]
    if not old:
        return reply
    new = "".join(review.author.split()[:1])
    name = "|".join(map(re.escape, old))
    return re.sub(rf"(?i)\b(?:{name})(?: (?:{name}))*\b", lambda _: new, reply)
