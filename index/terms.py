"""A text's unigrams as hashes: new words need no vocabulary, and no reviewer's text is stored."""

import zlib
from collections.abc import Sequence
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from rejoinder.text.tokens import stem, unstretched, words

Terms = NDArray[np.uint32]


def terms_of(text: str) -> Terms:
    return np.array(list(map(term, words(text))), dtype=np.uint32)


def joined(documents: Sequence[Terms]) -> tuple[NDArray[np.intp], Terms]:
    """All the documents' terms end to end, after the number of the document that each is from."""
    owners = np.repeat(np.arange(len(documents)), list(map(len, documents)))
    return owners, np.concatenate([np.empty(0, np.uint32), *documents])


def grams_of(documents: Sequence[Terms]) -> tuple[NDArray[np.intp], Terms]:
    """As `joined`, followed by a hash for each pair of neighbouring terms."""
    owners, terms = joined(documents)
    paired = owners[:-1] == owners[1:]
    bigrams = (terms[:-1] * 31 + terms[1:])[paired]
    return np.append(owners, owners[1:][paired]), np.append(terms, bigrams)


@lru_cache(maxsize=200_000)
def term(word: str) -> int:
    """One number for "crash", "crashes" and "crashing", and for "good" and "gooood"."""
    _, plain = unstretched(word)
    return zlib.crc32(stem(plain).encode())
