"""Which language a text is in, with room for doubt: reviews are short and freely spelt."""

import math
from dataclasses import dataclass
from functools import lru_cache

import py3langid

from rejoinder.text.tokens import SLOT, without_contacts

# Log-likelihood by which a language may trail the likeliest one and still be possible.
_DOUBT = 12.0
_FEW_LETTERS = 14
_ENOUGH_CHARACTERS = 400


@dataclass(frozen=True)
class Language:
    likeliest: str
    possible: frozenset[str]


@lru_cache(maxsize=50_000)
def language_of(text: str) -> Language:
    prose = without_contacts(SLOT.sub("", text[:_ENOUGH_CHARACTERS]))
    letters = " ".join("".join(c if c.isalpha() or c in "'’" else " " for c in prose).split())
    ranked = py3langid.rank(letters.lower())
    likeliest, best = ranked[0]
    doubt = math.inf if letters.isascii() and len(letters) < _FEW_LETTERS else _DOUBT
    return Language(likeliest, frozenset(code for code, score in ranked if score >= best - doubt))
