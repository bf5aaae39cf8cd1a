"""How well a review fits an answer. `python -m benchmarks.answers.scorer` rebuilds the weights.

One vector for a whole text can't tell "photos don't upload" from "photos upload rotated". So each
token is also paired with its nearest in the other text, and what finds no partner counts against.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import NamedTuple, Self

import numpy as np
from scipy.special import expit

from index.tfidf import Floats
from nn.reading.reader import ScoredReading
from nn.weights import read_weights, unit
from rejoinder.reading import SUBJECTS, Act

SCORER_FILE = Path(__file__).with_name("scorer.safetensors")
SIZE = 128  # Of a vector.
MOST_TOKENS = 200
UNMATCHED = 0.45  # A token with no closer partner than this has none.
MOST_CUES = 6  # More don't make it surer by their number.
FLAGS, ROLES = 2, 6  # What the weights make of a text as a whole, and of each token.


class Vectors(NamedTuple):
    """One text's."""

    tokens: Floats  # [token, ...]: its vector, its share of what the text says, and its roles
    whole: Floats  # Its vector, the roots of its subjects' chances, its acts, and the flags.

    @property
    def vector(self) -> Floats:
        return self.whole[:SIZE]


class Asked(NamedTuple):
    """A review, as it is held against an answer."""

    vectors: Vectors
    stars: int | None
    any_mood: bool  # The reviewer is taken to feel as those of the examples do.


_SUBJECTS = slice(SIZE, SIZE + len(SUBJECTS))
_ACTS = slice(_SUBJECTS.stop, _SUBJECTS.stop + len(Act))


class AnswerVectors:
    """An answer's cues, which are its examples and its title, and then its reply."""

    def __init__(self, cues: Sequence[Vectors], reply: Vectors, is_incident: bool) -> None:
        texts = [*cues, reply]
        tokens = np.concatenate([text.tokens for text in texts], dtype=np.float32)
        lengths = np.array([len(text.tokens) for text in texts])
        self._tokens, self._shares = tokens[:, :SIZE], tokens[:, SIZE]
        self._roles = tokens[:, -ROLES:]
        self._starts = lengths.cumsum() - lengths
        self._wholes = np.array([text.whole for text in texts], np.float32)
        self._centre = centre_of(cues)
        self.acts: Floats = self._wholes[:-1, _ACTS].mean(axis=0)
        sizes = np.log([min(len(cues), MOST_CUES), lengths[:-1].mean()]) - (1, 2.5)
        self._own = np.concatenate([self.acts, sizes, [is_incident]])

    def signals(self, asked: Sequence[Asked]) -> Floats:
        """[review, signal]"""
        tokens = np.concatenate([one.vectors.tokens for one in asked])
        wholes = np.array([one.vectors.whole for one in asked])
        lengths = np.array([len(one.vectors.tokens) for one in asked])
        starts, shares = lengths.cumsum() - lengths, tokens[:, SIZE, None]
        cosines = tokens[:, :SIZE] @ self._tokens.T
        partners = np.maximum.reduceat(cosines, self._starts, axis=1)  # [a review's token, text]
        in_cues = partners[:, :-1].max(axis=1)
        in_any = np.maximum(in_cues, partners[:, -1])
        theirs = np.maximum.reduceat(cosines, starts)  # [review, the answer's token]
        by_text = np.array(
            [
                wholes[:, :SIZE] @ self._wholes[:, :SIZE].T,
                wholes[:, _SUBJECTS] @ self._wholes[:, _SUBJECTS].T / 3,
                np.add.reduceat(partners * shares, starts),
                np.add.reduceat(theirs * self._shares, self._starts, axis=1),
            ]
        ).swapaxes(0, 1)
        of_tokens = np.array([in_cues, in_any, in_any**4, (UNMATCHED - in_any).clip(min=0) * 3])
        likeness = [
            by_text[..., :-1].mean(axis=2),
            by_text[..., :-1].max(axis=2),
            by_text[..., -1],
            np.add.reduceat(of_tokens.T * shares, starts),
            wholes[:, :SIZE] @ self._centre[:, None],
        ]
        # What one says that the other doesn't may be a detail, or the very point.
        unsaid = np.maximum.reduceat((1 - theirs[:, None]) * self._roles.T, self._starts, axis=2)
        added = np.maximum.reduceat(tokens[:, -ROLES:] * (1 - in_any[:, None]), starts)
        return np.hstack(
            [
                np.hstack([*likeness, added, unsaid[..., :-1].mean(axis=2)]) * 5 - 1.5,
                np.where([[one.any_mood] for one in asked], self.acts, wholes[:, _ACTS]),
                wholes[:, -FLAGS:],
                np.log(lengths)[:, None] - 3,
                [[one.stars == n and not one.any_mood for n in (4, 5)] for one in asked],
                self._own[None].repeat(len(asked), axis=0),
            ]
        )


def centre_of(texts: Sequence[Vectors]) -> Floats:
    return unit(np.sum([text.vector for text in texts], axis=0, dtype=np.float32))


@dataclass(frozen=True)
class Scorer:
    checksum: str
    mean: Floats
    token_map: Floats
    whole_map: Floats
    weigher_weights: Floats
    weigher_bias: Floats
    weighed_weights: Floats  # To a token's two shares, its roles and the flags.
    weighed_bias: Floats
    hidden_weights: Floats
    hidden_bias: Floats
    output_weights: Floats
    output_bias: Floats

    @classmethod
    @cache
    def shipped(cls) -> Self:
        checksum, arrays = read_weights(SCORER_FILE)
        return cls(checksum, **arrays)

    def vectors(self, reading: ScoredReading) -> Vectors:
        """For a reading that has its tokens."""
        assert reading.tokens is not None
        states = reading.tokens[:MOST_TOKENS] - self.mean
        weighed = (states @ self.weigher_weights + self.weigher_bias).clip(min=0)
        weighed = weighed @ self.weighed_weights + self.weighed_bias
        shares = np.exp(weighed[:, :2])
        in_whole, as_token = (shares / shares.sum(axis=0)).T
        whole = (
            unit(in_whole @ states @ self.whole_map),
            np.sqrt(reading.subject_chances),
            list(reading.act_chances.values()),
            weighed[:, -FLAGS:].max(axis=0),
        )
        roles = expit(weighed[:, 2:-FLAGS])
        tokens = np.column_stack([unit(states @ self.token_map), as_token, roles])
        return Vectors(tokens, np.concatenate(whole, dtype=np.float32))

    def odds(self, signals: Floats) -> Floats:
        """[pair, 2]: log-odds that the answer is right, against none, and that it was tried."""
        hidden = np.tanh(signals @ self.hidden_weights + self.hidden_bias)
        odds: Floats = np.hstack([signals, 3 * hidden]) @ self.output_weights + self.output_bias
        return odds
