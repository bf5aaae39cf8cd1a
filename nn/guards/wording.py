"""Text that is broken, whoever wrote it."""

import re
from collections import Counter
from functools import lru_cache

from rejoinder.text.slots import NAME
from rejoinder.text.tokens import sentences, words

_REPEATED_WORDS = 5
_SLIP = re.compile(r"^[a-z'’]+[ ,]|[,:] ?[.?,](?![.)])|\b([A-Za-z]{3,}), \1,|\ufffd")


@lru_cache(maxsize=100_000)
def is_broken(template: str) -> bool:
    """Whether it starts in mid-sentence, has stray punctuation, or repeats itself."""
    said = [key for sentence in sentences(template) if (key := tuple(words(sentence)))]
    spaced = template.casefold().split()
    runs = Counter(zip(*(spaced[start:] for start in range(_REPEATED_WORDS)), strict=False))
    repeats = len(set(said)) < len(said) or len(runs) < runs.total() or template.count(NAME) > 1
    return repeats or bool(_SLIP.search(template))
