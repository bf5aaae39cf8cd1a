"""Which language a text is in, with room for doubt: reviews are short and freely spelt."""

from dataclasses import dataclass
from functools import lru_cache

import py3langid

from rejoinder.text.tokens import SLOT, is_contact, tokenize

# Log-likelihood by which a language may trail the likeliest one and still be possible.
_DOUBT = 12.0
_ENOUGH_CHARACTERS = 400


@dataclass(frozen=True)
class Language:
    likeliest: str
    possible: frozenset[str]


@lru_cache(maxsize=50_000)
def language_of(text: str) -> Language:
    tokens = tokenize(SLOT.sub("", text[:_ENOUGH_CHARACTERS]))
    prose = "".join(token for token in tokens if not is_contact(token))
    letters = " ".join("".join(c if c.isalpha() or c in "'’" else " " for c in prose).split())
    ranked = py3langid.rank(letters.lower())
    likeliest, best = ranked[0]
    return Language(likeliest, frozenset(code for code, score in ranked if score >= best - _DOUBT))
