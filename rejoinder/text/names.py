"""Telling a person's first name from a handle, a title, a shop's name or an insult."""

from functools import cache, lru_cache
from importlib import import_module

import regex
from wordfreq import zipf_frequency

_LOCALES = ("en_US", "en_GB", "en_IN", "de_DE", "es_ES", "fr_FR", "id_ID", "pt_BR", "ru_RU")
_TITLES = frozenset({"dr", "mr", "mrs", "ms", "miss", "prof", "md", "er", "sri", "shri", "herr"})
_ABUSIVE = regex.compile(
    r"fuck|fuk|shit|bitch|cunt|porn|nigg|whore|slut|wank|hitler|arsch|fotze|mierd|merd"
    r"|chod|chut|bhos|gaand|gandu|lund|laud|lawd|harami|kontol|memek|ху[йеи]|пизд|бля|^gay$|^dick$"
)
_NAME_SHAPE = regex.compile(r"[\p{Latin}\p{Cyrillic}\p{Greek}]{2,14}(?:-\p{L}{2,14})?")
_UNSAYABLE = regex.compile(r"(.)\1\1|[b-df-hj-np-tv-xz]{5}|^[b-df-hj-np-tv-xz]+$")

# Zipf frequencies: 1 is once in a hundred million words, 5 is once in ten thousand.
_RARE = 1.5
_UNCOMMON = 3.7
_EVERYDAY = 5.5


@lru_cache(maxsize=20_000)
def first_name(author: str) -> str | None:
    """The name to greet this author by. In doubt there is none: no greeting beats a wrong one."""
    parts = [part.strip(".,") for part in author.split()]
    while parts and parts[0].casefold() in _TITLES:
        del parts[0]
    if not parts or not _NAME_SHAPE.fullmatch(parts[0]) or _ABUSIVE.search(author.casefold()):
        return None
    name, rest = parts[0], parts[1:]
    if (
        sum(_frequency(part) > _UNCOMMON and not is_given_name(part) for part in rest if part[1:])
        > 1
    ):
        return None  # A phrase, or a business.
    like_a_full_name = bool(rest) and all(part.replace("-", "").isalpha() for part in rest)
    unlisted = like_a_full_name and is_rare(name) and not _UNSAYABLE.search(name.casefold())
    if is_given_name(name) or (unlisted and name.isascii() and "google" not in author.casefold()):
        return name if name[0].isupper() and not name.isupper() else name.title()
    return None


def is_given_name(word: str) -> bool:
    common, archaic = _given_names()
    folded = word.casefold()
    if folded in common:
        return _frequency(word) < _EVERYDAY and len(word) > 2
    return folded in archaic and _frequency(word) < _UNCOMMON


def could_be_a_name(word: str) -> bool:
    """Anything but an everyday word that no list of names has."""
    listed = any(word.casefold() in names for names in _given_names())
    return listed or len(word) < 3 or _frequency(word) <= _UNCOMMON


def is_rare(word: str) -> bool:
    """Whether English all but never uses `word`, as with most names and handles."""
    return _frequency(word) < _RARE


def is_everyday_word(word: str) -> bool:
    return _frequency(word) > _UNCOMMON and not is_given_name(word)


@lru_cache(maxsize=100_000)
def _frequency(word: str) -> float:
    return zipf_frequency(word, "en")


@cache
def _given_names() -> tuple[frozenset[str], frozenset[str]]:
    """Names in common use, and a longer list that also holds words such as "Friend"."""

    def listed(*locales: str) -> frozenset[str]:
        modules = (import_module(f"faker.providers.person.{locale}") for locale in locales)
        return frozenset(name.casefold() for m in modules for name in m.Provider.first_names)

    return listed(*_LOCALES), listed("en", "en_PK", "it_IT")
