"""Replies as short vectors, whose products are about the cosines of their words and word pairs."""

from collections.abc import Sequence
from functools import lru_cache

import numpy as np

from index.terms import grams_of, terms_of
from index.tfidf import DIMENSIONS, Floats

reply_terms = lru_cache(maxsize=100_000)(terms_of)


def reply_vectors(templates: Sequence[str]) -> Floats:
    """[template, DIMENSIONS], each of length one."""
    owners, grams = grams_of(list(map(reply_terms, templates)))
    vectors = np.zeros((len(templates), DIMENSIONS), np.float32)
    signs = (grams >> 20 & 1).astype(np.float32) * 2 - 1
    np.add.at(vectors.reshape(-1), owners * DIMENSIONS + grams % DIMENSIONS, signs)
    vectors /= np.sqrt(np.einsum("td,td->t", vectors, vectors)).clip(min=1)[:, None]
    return vectors


def similarity(first: str, second: str) -> float:
    return float(np.dot(*reply_vectors([first, second])))
