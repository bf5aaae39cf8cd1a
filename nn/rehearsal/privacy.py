"""Keeping names, contacts and numbers out of what the generator learns.

The whole sentence goes, since the generator would learn a hole as readily as a word.
"""

import re
from collections import Counter
from collections.abc import Sequence

from wordfreq import zipf_frequency

from rejoinder.records import Review
from rejoinder.text.names import could_be_a_name, is_given_name
from rejoinder.text.tokens import contacts, sentences

_WORD = re.compile(r"\w+n['’]t|\w+")
_NUMBER_OR_HANDLE = re.compile(r"\d(?:[ ./-]?\d){4}|@|\w_\w")
_FEWEST_USERS = 3  # A word that fewer people use could point at one of them.
_EVERYDAY, _IN_A_DICTIONARY = 4.3, 2.8  # On the Zipf scale.


def anonymous(reviews: Sequence[Review], public: str = "") -> list[Review]:
    """The reviews with no author, and only their harmless sentences, if they have any.

    `public` is text whose words may always be used, such as the app's store page.
    """
    usage = _Usage(reviews, public)
    kept = []
    for review in reviews:
        harmless = [s.strip() for s in sentences(review.full_text) if usage.is_harmless(s)]
        if text := " ".join(filter(None, harmless)):
            kept.append(review.model_copy(update={"author": "", "title": "", "text": text}))
    return kept


class _Usage:
    def __init__(self, reviews: Sequence[Review], public: str) -> None:
        self._public = _folded(public)
        self._in_authors = Counter(word for r in reviews for word in _folded(r.author))
        self._users, self._in_lower_case = Counter[str](), Counter[str]()
        by_user: dict[str, set[str]] = {}
        for review in reviews:
            written = by_user.setdefault(review.author or review.full_text, set())
            written.update(_WORD.findall(review.full_text))
        for written in by_user.values():
            self._users.update({word.casefold() for word in written})
            self._in_lower_case.update({word.casefold() for word in written if word.islower()})

    def is_harmless(self, sentence: str) -> bool:
        if contacts(sentence) or _NUMBER_OR_HANDLE.search(sentence):
            return False
        return all(
            self._is_harmless(word.casefold(), capitalised=bool(position) and word.istitle())
            for position, word in enumerate(_WORD.findall(sentence))
        )

    def _is_harmless(self, word: str, *, capitalised: bool) -> bool:
        if len(word) < 3 or word in self._public:
            return True
        users, in_lower_case = self._users[word], self._in_lower_case[word]
        frequency, authors = zipf_frequency(word, "en"), self._in_authors[word]
        if is_given_name(word) or (authors and could_be_a_name(word)):
            # "Bill" and "hope" are names too, so the way that people write them decides.
            is_a_word = frequency >= _EVERYDAY or not is_given_name(word)
            as_a_word = in_lower_case >= _FEWEST_USERS * max(authors, 1)
            return is_a_word and as_a_word and 2 * in_lower_case > users
        if users >= _FEWEST_USERS:
            return True
        return frequency >= _IN_A_DICTIONARY and bool(in_lower_case or not capitalised)


def _folded(text: str) -> set[str]:
    return set(_WORD.findall(text.casefold()))
