"""Reversible tokens: each carries the white space before it, so joining them gives the text."""

import re
from functools import lru_cache
from itertools import chain, filterfalse, pairwise

import regex

from rejoinder.records import storable

_UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}ー"
_WORD = rf"[[\p{{L}}\p{{M}}\p{{N}}_]--[{_UNSPACED}]]+"

_PATH = r"""(?>[[!-~]--[<>"'(){}\[\]]]*[A-Za-z0-9/=#_-])"""
_ADDRESS = r"[A-Za-z0-9][A-Za-z0-9._%+-]{0,63}+@[A-Za-z0-9-]+(?:\.[A-Za-z0-9-]+)+"
_FULL_LINK = rf"(?i:https?://|www\.){_PATH}"
# A bare domain needs a path or a well-known ending, to tell it from "thanks.please".
_DOMAIN = r"(?:[A-Za-z0-9][A-Za-z0-9-]{0,62}+\.){1,5}"
_BARE_LINK = (
    rf"{_DOMAIN}(?:[a-z]{{2,12}}/{_PATH}?"
    r"|(?:com|org|net|gov|edu|info|io|ai|app|dev|co|uk|de|ru|jp|fr|br|au|ca|eu)\b)"
)
_PHONE = (
    r"(?!\d{4}-\d\d-\d\d\b)\+?(?:\(\d{1,5}\)[ -]?\d|\d{3}|\d)(?:[ .-]?\d|[ ]?\(\d{1,5}\)){5,14}\b"
)

SLOT = regex.compile(r"\{[a-z_]+\}")
_CONTACT = regex.compile(rf"{_ADDRESS}|{_FULL_LINK}|{_BARE_LINK}|{_PHONE}", regex.V1)
_CONTACT_HINT = re.compile(r"@|://|\.(?:[a-z]{2}|(?<=[Ww]{3}\.))|\d(?:[ .()-]{0,3}\d){5}")
_PLAIN_WORD = r"[A-Za-z]++(?=[ ,!]|\. )"  # Nine tokens in ten; trying it first is for speed.
# At each flag in a row of them, `\X` alone would count back to the row's start.
_CHARACTER = r"\p{Regional_Indicator}{2}(?=\p{Regional_Indicator})|\X"
_TOKEN = regex.compile(
    rf"\s*+(?:{_PLAIN_WORD}|{SLOT.pattern}|{_CONTACT.pattern}|{_WORD}(?:['’]{_WORD})*"
    rf"|{_CHARACTER})|\s+",
    regex.V1,
)
_ENDING = re.compile(r"(?<=[a-z]{3})(?:ing|ed|es|e|(?<!s)s)$")
_STRETCHED = re.compile(r"(.)\1{2,}")
_ASCII_WORD = re.compile(r"\w+")
_SEARCH_WORD = regex.compile(rf"{_WORD}|[{_UNSPACED}]|\p{{Extended_Pictographic}}", regex.V1)
_SENTENCE_END = regex.compile(
    r"(?=[.!?。！？\n])(?:[。！？]|(?<=\S)(?=\n)|(?<=\p{Ll}{2})[.!?](?=\p{Lu}\p{Ll}+\s)"
    r"|(?=.{1,2}\s)(?<!\b(?:[ap]\.m|e\.g|i\.e|z\.B|Mr|Ms|Mrs|Dr|Rs|vs))[.!?]['\"”’)]?(?=\s))"
)


def tokenize(text: str) -> list[str]:
    """Split `text` so that `"".join` restores it. A link, address, number or slot stays whole."""
    return _TOKEN.findall(text)


def is_contact(token: str) -> bool:
    """Whether the token is a link, an e-mail address or a phone number."""
    token = token.strip()
    return len(token) > 4 and not token.isalpha() and _CONTACT.fullmatch(token) is not None


@lru_cache(maxsize=100_000)
def contacts(text: str) -> tuple[str, ...]:
    if not _CONTACT_HINT.search(text):
        return ()
    tokens = filterfalse(str.isalpha, map(str.strip, tokenize(text)))
    return tuple(filter(is_contact, tokens))


def without_contacts(text: str) -> str:
    if not _CONTACT_HINT.search(text):
        return text
    # By sentence, since the one that gives a contact recurs in many replies.
    for contact in chain.from_iterable(map(contacts, sentences(text))):
        text = text.replace(contact, "")
    return text


def contact_key(contact: str) -> str:
    """The same for all spellings of one contact."""
    if not any(map(str.isalpha, contact)):
        return "".join(filter(str.isdigit, contact))
    address = contact.strip().casefold().removeprefix("https://").removeprefix("http://")
    return address.removeprefix("www.").rstrip("/")


def words(text: str) -> list[str]:
    """The lower-case words and emoji of `text`, for comparing texts. "Don't" gives "dont"."""
    plain = text.casefold().replace("'", "").replace("’", "")
    return _ASCII_WORD.findall(plain) if plain.isascii() else _SEARCH_WORD.findall(plain)


@lru_cache(maxsize=100_000)
def sentences(text: str) -> tuple[str, ...]:
    """Split `text` so that `"".join` restores it."""
    cuts = [0, *map(regex.Match.end, _SENTENCE_END.finditer(text)), len(text)]
    return tuple(text[start:end] for start, end in pairwise(cuts) if start < end)


def tidied(typed: str) -> str:
    return storable(typed).replace("\r\n", "\n")


def unstretched(word: str) -> tuple[str, str]:
    """What "gooood" may stand for: "god" or "good"."""
    if len(word) < 3 or not _STRETCHED.search(word):
        return word, word
    return _STRETCHED.sub(r"\1", word), _STRETCHED.sub(r"\1\1", word)


def stem(word: str) -> str:
    """One form for "crash", "crashes" and "crashing". Stored models and topics depend on it."""
    return _ENDING.sub("", word) if len(word) > 3 else word
