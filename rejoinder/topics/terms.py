"""The words of a review that can tell its subject. Stored topics depend on these rules."""

import re
from functools import lru_cache

import regex

from rejoinder.text.tokens import stem, unstretched
from rejoinder.topics.stop_words import STOP_WORDS

_LINK_OR_ADDRESS = re.compile(r"(?<!\S)\S*?(?:@|://|www\.|\.(?:com|org|net|in|io)\b)\S*")
_LINK_HINT = re.compile(r"@|://|\.[a-z]")
_ASCII_TOKEN = re.compile(r"[a-z0-9]+|[.!?\n]")
# Scripts without spaces: a run of katakana is a word, and most other words are two characters.
_TOKEN = regex.compile(
    r"[\p{Katakana}ー]{2,}|\p{Han}{2}|[.!?\n。！？।]"
    r"|[[\p{L}\p{M}\p{N}]--[\p{Han}\p{Hiragana}\p{Katakana}ー]]+",
    regex.V1,
)
_ENDS = frozenset(".!?\n。！？।")
_DENIALS = frozenset({"not", "cant", "cannot", "doesnt", "dont", "isnt", "wont", "stopped"})
# Pairs of everyday words that name a subject together.
_PAIRS = {
    **{(first, "in"): "login" for first in ("log", "logged", "logging", "sign", "signing")},
    **{(first, "up"): "signup" for first in ("sign", "signed", "signing")},
    **{(first, second): "not working" for first in _DENIALS for second in ("work", "working")},
    **{(first, second): "not opening" for first in _DENIALS for second in ("open", "opening")},
    ("is", "down"): "is down",
}
_SECONDS = frozenset(second for _, second in _PAIRS)
_LONGEST_WORD, _LONGEST_CODE = 24, 6


def telling_words(text: str) -> list[list[str]]:
    """By sentence, in lower case. Links, addresses and numbers are never among them."""
    plain = text.lower().replace("'", "").replace("’", "")
    if _LINK_HINT.search(plain):
        plain = _LINK_OR_ADDRESS.sub(" ", plain)
    sentences: list[list[str]] = [[]]
    before = ""
    for word in (_ASCII_TOKEN if plain.isascii() else _TOKEN).findall(plain):
        if word in _ENDS:
            sentences.append([])
        elif word in _SECONDS and (pair := _PAIRS.get((before, word))):
            if term_of(before):
                sentences[-1].pop()
            sentences[-1].append(pair)
        elif term_of(word):
            sentences[-1].append(word)
        before = word
    return [sentence for sentence in sentences if sentence]


@lru_cache(maxsize=4_096)  # Answers, holds and the watch for surges all read the same batch.
def terms_by_sentence(text: str) -> tuple[frozenset[str], ...]:
    return tuple([frozenset(map(term_of, sentence)) for sentence in telling_words(text)])


def terms_in(text: str) -> frozenset[str]:
    return frozenset().union(*terms_by_sentence(text))


@lru_cache(maxsize=200_000)
def term_of(word: str) -> str:
    """One term for "crash", "crashes" and "craaashing". Empty for a word that tells nothing."""
    if not 1 < len(word) <= _LONGEST_WORD:
        return ""
    if any(map(str.isdigit, word)):  # "2fa" and "e404" tell something; amounts and ids don't.
        return word if len(word) <= _LONGEST_CODE and not word.isdigit() else ""
    spellings = unstretched(word)
    return stem(spellings[0]) if STOP_WORDS.isdisjoint(spellings) else ""
