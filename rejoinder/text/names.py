"""Telling a person's first name from a family name, a handle, a title, a shop or an insult."""

from collections.abc import Sequence
from functools import cache, lru_cache
from importlib import import_module
from itertools import dropwhile

import regex
from wordfreq import zipf_frequency

_LOCALES = ("en_US", "en_GB", "en_IN", "de_DE", "es_ES", "fr_FR", "id_ID", "pt_BR", "ru_RU")
# People who go by these usually have two family names: "Sr. Martín López".
_IBERIAN_TITLES = frozenset(
    """sr sra srta señor señora señorita senor senora senhor senhora senhorita dra doutor doutora
    doctora profesor profesora professora profa lic licenciado licenciada""".split()  # noqa: SIM905
)
_TITLES = _IBERIAN_TITLES | frozenset(
    """mr mrs ms mx miss mister missus master sir madam maam dame lady lord dr doc doctor prof
    professor rev revd reverend fr father sister brother pastor rabbi imam capt captain col sgt lt
    officer judge coach chef nurse uncle aunt auntie aunty grandma grandpa family jr phd esq
    md er engr adv shri shree smt shrimati srimati thiru pandit ji sahab
    herr herrn hr frau fräulein frl doktor med ing dipl mag familie fam
    monsieur madame mademoiselle mme mlle docteur professeur maître famille
    sig signor signore signora signorina dott dottor dottore dottoressa avv famiglia familia família
    bapak bpk pak ibu bu kak kakak mas mbak bang drs ir haji hj ustadz dokter keluarga
    господин госпожа г-н г-жа доктор профессор дядя тётя тетя семья san sama""".split()  # noqa: SIM905
)
_TITLES_OR_NAMES = frozenset({"don", "dona", "doña", "dom", "sri"})  # "Don García", "Don Henry Lee"
_JOINED_TITLE = regex.compile(r"(?:Mrs?|Ms|Miss|Dr|Prof|Herr|Frau)[\p{Lu}-]")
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
    parts = _from_the_first_name(author)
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


def _from_the_first_name(author: str) -> list[str]:
    """The author's words after any titles, or none if the first of them may be a family name."""
    before, _, after = author.partition(",")
    trailing = after.casefold().replace(".", "").replace(",", " ").split()
    if not _TITLES.issuperset(trailing):
        return []  # "Holm, Anna" can't be told from "Priya, Sydney".
    written = [part.strip(".") for part in before.split()]
    titles = _TITLES.intersection([*map(str.casefold, written), *trailing])
    parts = list(dropwhile(lambda part: part.casefold() in titles, written))
    if not parts or parts[0].casefold() in _TITLES_OR_NAMES or _JOINED_TITLE.match(parts[0]):
        return []
    if titles and not _is_a_full_name(parts, titles):
        return []
    return [] if _is_family_name_first(parts) else parts


def _is_a_full_name(parts: Sequence[str], titles: frozenset[str]) -> bool:
    """Beside a title, a lone name is a family name, even one such as "James"."""
    first, *rest = parts
    if titles & _IBERIAN_TITLES and first.casefold() in _listed("last_names", "es_ES", "pt_BR"):
        return False
    others = (part for part in rest if len(part) > 2 and part.casefold() not in titles)
    return first.casefold() in _given_names()[0] and any(map(_NAME_SHAPE.fullmatch, others))


def _is_family_name_first(parts: Sequence[str]) -> bool:
    """As in "MARTIN Sophie" and "Holm Anna", but not "Marie Charlotte"."""
    if len(parts) != 2 or not is_given_name(parts[1]):
        return False
    first, second = parts
    family = _listed("last_names", *_LOCALES, "it_IT", "sv_SE")
    if first.isupper() and second.istitle():
        return first.casefold() in family or not is_given_name(first)
    in_that_order = first.casefold() in family and second.casefold() not in family
    return in_that_order and _frequency(first) < _UNCOMMON < _frequency(second)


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
    return _listed("first_names", *_LOCALES), _listed("first_names", "en", "en_PK", "it_IT")


@cache
def _listed(kind: str, *locales: str) -> frozenset[str]:
    modules = (import_module(f"faker.providers.person.{locale}") for locale in locales)
    return frozenset(name.casefold() for m in modules for name in getattr(m.Provider, kind))
