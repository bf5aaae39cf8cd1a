"""A text's unigrams as hashes: new words need no vocabulary, and no reviewer's text is stored."""

import re
import zlib
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from rejoinder.text.tokens import words

Terms = NDArray[np.uint32]

_STRETCHED = re.compile(r"(.)\1{2,}")
_ENDING = re.compile(r"(?<=[a-z]{3})(?:ing|ed|es|e|(?<!s)s)$")


def terms_of(text: str) -> Terms:
    return np.array([term(word) for word in words(text)], dtype=np.uint32)


@lru_cache(maxsize=200_000)
def term(word: str) -> int:
    """One number for "crash", "crashes" and "crashing", and for "good" and "gooood"."""
    return zlib.crc32(_ENDING.sub("", _STRETCHED.sub(r"\1\1", word)).encode())
