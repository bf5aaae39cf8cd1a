"""Which language a text is in, with room for doubt: reviews are short and freely spelt."""

import math
import re
import unicodedata
from dataclasses import dataclass
from functools import cache, lru_cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from py3langid.langid import MODEL_FILE, LanguageIdentifier

from rejoinder.compiled import compiled
from rejoinder.text.tokens import SLOT, without_contacts

# Log-likelihood by which a language may trail the likeliest one and still be possible.
_DOUBT = 12.0
_FEW_LETTERS = 14
_ENOUGH_CHARACTERS = 400
_LETTERS = re.compile(r"(?:[^\W\d_]|['’])+")


@dataclass(frozen=True)
class Language:
    likeliest: str
    possible: frozenset[str]


class _Model(NamedTuple):
    """py3langid's naive Bayes over runs of bytes, which an automaton finds."""

    moves: NDArray[np.uint32]  # [row × 256 + byte]: the next state
    rows: NDArray[np.uint32]  # [state]
    features: NDArray[np.int32]  # [state]: the run that ends here, or -1
    weights: NDArray[np.float32]  # [feature, class]
    priors: NDArray[np.float32]  # [class]


@lru_cache(maxsize=50_000)
def language_of(text: str) -> Language:
    prose = SLOT.sub("", without_contacts(text[:_ENOUGH_CHARACTERS]))
    letters = " ".join(_LETTERS.findall(prose))
    codes, model = _identifier()
    scores = _scores(model, unicodedata.normalize("NFC", letters.lower()).encode())
    best = scores.argmax()
    doubt = math.inf if letters.isascii() and len(letters) < _FEW_LETTERS else _DOUBT
    return _language(str(codes[best]), tuple(codes[scores >= scores[best] - doubt].tolist()))


@lru_cache(maxsize=5_000)
def _language(likeliest: str, possible: tuple[str, ...]) -> Language:
    """Shared between texts, since a set of a hundred codes is large."""
    return Language(likeliest, frozenset(possible))


@cache
def _identifier() -> tuple[NDArray[np.object_], _Model]:
    loaded = LanguageIdentifier.from_model_file(MODEL_FILE)
    return np.array(loaded.nb_classes, object), _Model(
        moves=np.array(loaded.tk_nextmove, np.uint32),  # NumPy's copy gets huge pages.
        rows=np.asarray(loaded.tk_row, np.uint32),
        features=np.asarray(loaded.tk_output, np.int32),
        weights=loaded.nb_ptc.astype(np.float32),
        priors=loaded.nb_pc,
    )


@compiled
def _scores(model: _Model, text: bytes) -> NDArray[np.float32]:
    """What `py3langid.rank` works out in Python. With nothing to go by, all classes are level."""
    # A hash table of the runs found, at most half full.
    size = 2 * len(text) + 1
    found, counts = np.empty(size, np.int32), np.zeros(size, np.int32)
    state = 0
    for byte in text:
        state = model.moves[model.rows[state] * 256 + byte]
        feature = model.features[state]
        if feature >= 0:
            at = feature % size
            while counts[at] and found[at] != feature:
                at = (at + 1) % size
            found[at] = feature
            counts[at] += 1
    scores, is_blank = np.zeros(len(model.priors), np.float32), True
    for at in range(size):
        if counts[at]:
            times, is_blank = np.float32(math.log1p(counts[at])), False
            for code in range(len(scores)):
                scores[code] += times * model.weights[found[at], code]
    for code in range(0 if is_blank else len(scores)):
        scores[code] += model.priors[code]
    return scores
