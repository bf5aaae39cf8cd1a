"""Replies as short vectors, whose products are about the cosines of their words and word pairs."""

from collections.abc import Sequence
from functools import lru_cache

import numpy as np

from index.terms import grams_of, terms_of
from index.tfidf import DIMENSIONS, Floats

reply_terms = lru_cache(maxsize=100_000)(terms_of)


def sketches_of(templates: Sequence[str]) -> Floats:
    """[template, DIMENSIONS], each of length one."""
    owners, grams = grams_of(list(map(reply_terms, templates)))
    sketches = np.zeros((len(templates), DIMENSIONS), np.float32)
    signs = (grams >> 20 & 1).astype(np.float32) * 2 - 1
    np.add.at(sketches.reshape(-1), owners * DIMENSIONS + grams % DIMENSIONS, signs)
    sketches /= np.sqrt(np.einsum("td,td->t", sketches, sketches)).clip(min=1)[:, None]
    return sketches


def likeness(first: str, second: str) -> float:
    return float(np.dot(*sketches_of([first, second])))
