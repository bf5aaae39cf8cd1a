"""What a team's whole history says about words: which are happy, and which name a topic."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import ClassVar, Self

import numpy as np
import safetensors.numpy
from scipy.sparse import csr_array

from index.terms import Terms, grams_of, terms_of
from index.tfidf import Floats
from nn.history.past_replies import PastReply, Query

_BUCKETS = 2**18
_DOUBT = 8  # Replies' worth of evidence that a word is no topic.
_FEW_WORDS, _HAPPY_TEXT, _UNHAPPY_WORD = 8, 1.0, -0.5  # The last two are log-odds.


@dataclass(frozen=True)
class WordStats:
    FILE: ClassVar = "words.safetensors"  # In a model's folder.

    mood_weights: Floats  # [_BUCKETS], over hashed unigrams and bigrams
    topicality: Floats  # [_BUCKETS]: how much likelier a review has a word when its reply does

    @classmethod
    def learn(cls, apps: Sequence[Sequence[PastReply]]) -> Self:
        return cls(_mood_weights([e.query for app in apps for e in app]), _topicality(apps))

    @classmethod
    def load(cls, folder: Path) -> Self:
        return cls(**safetensors.numpy.load_file(folder / cls.FILE))

    @classmethod
    def blank(cls) -> Self:
        return cls(np.zeros(_BUCKETS, np.float32), np.zeros(_BUCKETS, np.float32))

    def moods(self, documents: Sequence[Terms]) -> Floats:
        """For each text, the log-odds that words like its own come with many stars."""
        moods: Floats = _mood_features(documents) @ self.mood_weights
        return moods

    def is_happy(self, terms: Terms) -> bool:
        """Whether a text is a few words, each seen before, and none of them a complainer's."""
        each = self.mood_weights[terms % _BUCKETS]
        is_familiar = 0 < len(terms) <= _FEW_WORDS and each.all() and each.min() > _UNHAPPY_WORD
        return bool(is_familiar and self.moods([terms])[0] >= _HAPPY_TEXT)

    def topics(self, terms: Terms) -> Floats:
        return self.topicality[terms % _BUCKETS]


def _mood_features(documents: Sequence[Terms]) -> csr_array:
    owners, grams = grams_of(documents)
    values = (np.bincount(owners).clip(min=1) ** -0.5).astype(np.float32)[owners]
    cells = owners.astype(np.int32), (grams % _BUCKETS).astype(np.int32)
    return csr_array((values, cells), shape=(len(documents), _BUCKETS))


def _mood_weights(queries: Iterable[Query]) -> Floats:
    from sklearn.linear_model import LogisticRegression  # Slow to import; drafting does without.

    rated = [query for query in queries if query.stars in (1, 2, 4, 5)]
    happy = [query.stars > 3 for query in rated]
    if len(set(happy)) < 2:
        return np.zeros(_BUCKETS, np.float32)
    model = LogisticRegression(
        solver="liblinear", class_weight="balanced", fit_intercept=False, random_state=0
    )
    model.fit(_mood_features([query.terms for query in rated]), happy)
    return np.asarray(model.coef_[0], np.float32)


def _topicality(apps: Sequence[Sequence[PastReply]]) -> Floats:
    echoes, uses = np.zeros(_BUCKETS), np.zeros(_BUCKETS)
    for past_replies in apps:
        said = {
            t: set(terms_of(t).tolist())
            for t in {past_reply.template for past_reply in past_replies}
        }
        in_reviews: Counter[int] = Counter()
        in_replies: Counter[int] = Counter()
        in_both: Counter[int] = Counter()
        for past_reply in past_replies:
            asked = set(past_reply.query.terms.tolist())
            in_reviews.update(asked)
            in_replies.update(said[past_reply.template])
            in_both.update(asked & said[past_reply.template])
        for term, count in in_replies.items():
            chance = in_reviews[term] / len(past_replies)
            # A word that most reviews have is no topic, however faithfully it is echoed.
            echoes[term % _BUCKETS] += (in_both[term] - count * chance) * (chance < 0.15)
            uses[term % _BUCKETS] += count
    return (echoes / (uses + _DOUBT) - 0.03).clip(min=0).astype(np.float32)
