"""Other apps' reviews, made over for an app that has too few of its own."""

import math
import random
import re
from collections import Counter
from collections.abc import Mapping, Sequence
from itertools import chain, zip_longest

from nn.capsule.data.apps import features
from nn.rehearsal.privacy import anonymous
from rejoinder.reading import SUBJECTS
from rejoinder.records import App, Review
from rejoinder.text.tokens import sentences
from rejoinder.topics.terms import terms_by_sentence

_LENDERS = 8
_FEATURES = 8
_OF_ANY_APP = (
    *("crash", "wont_open", "freeze", "slow", "buggy", "server", "login", "code"),
    *("price", "paywall", "ads", "battery", "storage", "easy", "fast"),
)
_THING = re.compile(r"\b(the|my|your) ([a-z]+)(?: ([a-z]+))?", re.IGNORECASE)


def borrowed(
    app: App, own: Sequence[Review], others: Mapping[App, Sequence[Review]], count: int
) -> list[Review]:
    """Up to `count` reviews from the likest apps, with only what could be said of this one.

    A thing that this app lacks, such as "the widget", becomes one of its own features.
    """
    its_terms = _terms(" ".join([app.name, app.description, *(r.full_text for r in own)]))
    spoken = {
        other: _terms(" ".join(review.full_text for review in reviews))
        for other, reviews in others.items()
    }
    lenders = _likest(app, its_terms, spoken)
    of_lenders = Counter(term for lender in lenders for term in spoken[lender])
    allowed = its_terms | _terms(" ".join(SUBJECTS[subject].covers for subject in _OF_ANY_APP))
    allowed |= {term for term, apps in of_lenders.items() if apps > max(len(lenders) / 2, 1)}
    allowed -= _terms(" ".join(lender.name for lender in lenders)) - its_terms
    things = features(app, [review.full_text for review in own])[:_FEATURES]
    choose = random.Random(0)

    def made_over(sentence: str) -> str:
        if not (foreign := _terms(sentence) - allowed):
            return sentence
        for thing in _THING.finditer(sentence) if things else ():
            end = 3 if thing[3] and _terms(thing[3]) & foreign else 2
            if foreign <= _terms(sentence[thing.start() : thing.end(end)]):
                before, after = sentence[: thing.end(1)], sentence[thing.end(end) :]
                return f"{before} {choose.choice(things)}{after}"
        return ""

    in_turn = filter(None, chain.from_iterable(zip_longest(*(others[x] for x in lenders))))
    texts = ((r, "".join(map(made_over, sentences(r.text)))) for r in anonymous(list(in_turn)))
    return [
        review.model_copy(update={"app_id": app.app_id, "text": text.strip(), "store": None})
        for review, text in texts
        if text.strip()
    ][:count]


def _likest(app: App, its_terms: set[str], spoken: Mapping[App, set[str]]) -> list[App]:
    """Those of its category, then those whose reviewers use the rarer words of its page."""
    apps_using = Counter(chain.from_iterable(spoken.values()))

    def likeness(other: App) -> tuple[bool, float]:
        shared = sum(math.log(len(spoken) / apps_using[term]) for term in its_terms & spoken[other])
        same_category = bool(app.category) and app.category.casefold() == other.category.casefold()
        return same_category, round(shared / math.sqrt(len(spoken[other]) + 1), 6)

    return sorted(spoken, key=likeness, reverse=True)[:_LENDERS]


def _terms(text: str) -> set[str]:
    return set().union(*terms_by_sentence(text))
