"""Apps as items of the graph: the entities are the category, the developer and the features."""

import html
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import pairwise
from math import log1p

from sklearn.feature_extraction.text import ENGLISH_STOP_WORDS
from wordfreq import zipf_frequency

from nn.capsule.records import Triple
from rejoinder.records import App
from rejoinder.text.tokens import without_contacts, words

_FEATURES = 20
_TAG = re.compile(r"<[^<>]{1,40}>")
_WORD_OR_BREAK = re.compile(r"[^\W\d_]+(?:['’]\w+)?|[^\w \t-]+|\d+")
_BEFORE_A_NOUN = frozenset({"a", "an", "the", "your", "my", "our", "their", "has", "with", "no"})
# What every store page says, whatever the app does.
_SALES_TALK = frozenset(
    """android app application apps apple available best better day days download easy experience
    fast free google great ios life lot million millions new people phone place policy powerful
    simple terms thing things time today user users way world""".split()  # noqa: SIM905
)
_NOT_PUBLISHERS = frozenset({"com", "org", "net", "gov", "edu", "app", "android", "github"})
_COMMONEST = 6.0  # On the Zipf scale.


def triples(app: App, reviews: Sequence[str] = ()) -> list[Triple]:
    """`reviews` are the app's own, which show the features that matter to its users."""
    facts = [("category", app.category), ("developer", developer(app))]
    facts += [("feature", name) for name in features(app, reviews)]
    return [Triple(app.app_id, relation, entity) for relation, entity in facts if entity]


def developer(app: App) -> str:
    """Unless it was given, the publisher's part of an id such as com.example.notes."""
    parts = app.app_id.casefold().split(".") if "." in app.app_id else []
    return app.developer or next((p for p in parts if p[2:] and p not in _NOT_PUBLISHERS), "")


def features(app: App, reviews: Sequence[str] = ()) -> list[str]:
    """The things that the description names, in one or two words, the most telling first."""
    description = without_contacts(html.unescape(_TAG.sub("\n", app.description)))
    its_name = set(words(re.split(r"[:–-]", app.name)[0]))
    described = list(_phrases(description))
    reviewed = [phrase for review in reviews for phrase in _phrases(review)]
    # With no tagger, a noun is a word that somewhere ends a short phrase after "the" or "your".
    nouns = {run[-1] for run, is_led in described + reviewed if is_led and len(run) <= 2}
    in_description, in_reviews = _mentions(described), _mentions(reviewed)
    wholes = {run for run, is_led in described if is_led}

    def merit(name: tuple[str, ...]) -> float:
        rarity = _COMMONEST - max(zipf_frequency(" ".join(name), "en"), 3)
        return rarity * (log1p(in_description[name]) + log1p(in_reviews[name]))

    named = [
        name
        for name in in_description
        if name[-1] in nouns
        and not name[-1].endswith(("ly", "ed"))
        and _SALES_TALK.isdisjoint(name)
        and its_name.isdisjoint(name)
        and (len(name) == 1 or name in wholes or in_description[name] + in_reviews[name] > 2)
    ]
    by_singular: dict[str, str] = {}
    for name in map(" ".join, sorted(named, key=merit, reverse=True)):
        by_singular.setdefault(name.removesuffix("s"), name)
    return list(by_singular.values())[:_FEATURES]


def _phrases(text: str) -> Iterator[tuple[tuple[str, ...], bool]]:
    """Each run of words between stop words and punctuation, and whether an article leads it."""
    run: list[str] = []
    is_led = False
    for token in [*_WORD_OR_BREAK.findall(text.casefold()), "."]:
        if token.isalpha() and token[2:] and token not in ENGLISH_STOP_WORDS:
            run.append(token)
            continue
        if run:
            yield tuple(run), is_led
        in_a_list = is_led and len(run) <= 2 and token in (",", "and", "or")
        run, is_led = [], in_a_list or token in _BEFORE_A_NOUN


def _mentions(phrases: Sequence[tuple[tuple[str, ...], bool]]) -> Counter[tuple[str, ...]]:
    return Counter(name for run, _ in phrases for name in (*zip(run), *pairwise(run)))
