"""Matching lists of phrases, whatever their case and apostrophes."""

import re
from collections.abc import Iterable

from rejoinder.text.tokens import words


class Phrases:
    """Alternative patterns, each starting at a word's start. They are written in lower case and
    without apostrophes; `~` stands for up to six words of the same sentence."""

    def __init__(self, *patterns: str) -> None:
        gap = r"\W+(?:[^\s.!?]+\s+){0,6}?"
        self._pattern = re.compile(rf"(?<![a-z])(?:{'|'.join(patterns).replace(' ~ ', gap)})")

    def found_in(self, text: str) -> bool:
        return self._pattern.search(_plain(text)) is not None

    def count_in(self, text: str) -> int:
        return len(self._pattern.findall(_plain(text)))

    def removed_from(self, text: str) -> str:
        return self._pattern.sub(" ", _plain(text))


def mentions_any(text: str, phrases: Iterable[str]) -> bool:
    """Whether `text` has one of a team's own phrases, as whole words. They are never patterns."""
    return any(
        _spaced(phrase) in _spaced(text) if words(phrase) else phrase in text for phrase in phrases
    )


def _spaced(text: str) -> str:
    return f" {' '.join(words(text))} "


def _plain(text: str) -> str:
    return text.casefold().replace("'", "").replace("’", "")
