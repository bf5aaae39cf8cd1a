"""Matching lists of phrases, whatever their case and apostrophes."""

import re
from collections.abc import Iterable
from functools import lru_cache

from rejoinder.text.tokens import words

# Any mark or digit starts a word, so an unbounded word would be read again from each of them.
_LONGEST_WORD = 40
_SHORTHANDS = {
    " ~ ": rf"\W++(?:[^\s.!?]{{1,{_LONGEST_WORD}}}+\s++){{0,6}}?",
    r"\w*": rf"\w{{0,{_LONGEST_WORD}}}",
    r"\w+": rf"\w{{1,{_LONGEST_WORD}}}",
}


class Phrases:
    """Alternative patterns, each starting at a word's start. They are written in lower case and
    without apostrophes; `~` stands for up to six words of the same sentence. None may start
    with a wildcard such as `\\w`."""

    def __init__(self, *patterns: str) -> None:
        either = "|".join(patterns)
        for shorthand, meaning in _SHORTHANDS.items():
            either = either.replace(shorthand, meaning)
        # Spares trying every phrase at each space, emoji and character of another script.
        first = re.escape("".join(sorted(set(either) - {" "})))
        self._pattern = re.compile(rf"(?<![a-z])(?=[a-z\d{first}])(?:{either})")

    def found_in(self, text: str) -> bool:
        return self._pattern.search(_plain(text)) is not None


def mentions_any(text: str, phrases: Iterable[str]) -> bool:
    """Whether `text` has one of a team's own phrases, as whole words. They are never patterns."""
    return any(
        _spaced(phrase) in _spaced(text) if words(phrase) else phrase in text for phrase in phrases
    )


@lru_cache(maxsize=256)  # One text is searched for many phrases, by the guards and by each pin.
def _spaced(text: str) -> str:
    return f" {' '.join(words(text))} "


def _plain(text: str) -> str:
    return text.casefold().replace("'", "").replace("’", "")
