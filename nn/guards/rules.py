"""The guards: reasons to hold a review whatever is said to it, and reasons against a candidate."""

from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from nn.drafting.context import ReviewContext
from nn.guards.statements import Statement, is_broken, stars_mentioned, statements_in
from nn.history.app_history import AppHistory
from nn.reading.concerns import AMOUNT, SENSITIVE
from nn.reading.reader import Reading
from rejoinder.reasons import Reason
from rejoinder.reply_check import faults_in
from rejoinder.settings.policy import AppPolicy
from rejoinder.text.language import language_of
from rejoinder.text.phrases import mentions_any
from rejoinder.text.templates import possible_names
from rejoinder.text.tokens import contact_key, contacts, sentences

# How close the nearest past review must be, by length in words: a story needs a closer one.
_WORDS, _FAMILIAR_COSINES = (6, 30), (0.22, 0.4)
_LONGEST_PRAISE_WORDS = 80


def reasons_in_words(reading: Reading, policy: AppPolicy) -> list[Reason]:
    """The reasons that need no history."""
    kinds = [kind for kind in _sensitive_kinds(reading) if kind not in policy.guards_off]
    reasons = [Reason.SENSITIVE, *kinds] if kinds else []
    review = reading.review
    if _stars_contradict_words(reading):
        reasons.append(Reason.MIXED_SIGNALS)
    if (review.rating or 1) < policy.hold_below_stars:
        reasons.append(Reason.LOW_STARS)
    if mentions_any(review.full_text, policy.always_hold_words):
        reasons.append(Reason.HOLD_WORD)
    return [reason for reason in reasons if reason not in policy.guards_off]


def review_reasons(context: ReviewContext, policy: AppPolicy) -> list[Reason]:
    spoken = context.history.languages.union(policy.languages)
    checks = {
        Reason.FOREIGN_LANGUAGE: spoken.isdisjoint(context.reading.languages),
        Reason.UNFAMILIAR: not _is_routine(context),
    }
    failed = [
        reason for reason, holds in checks.items() if holds and reason not in policy.guards_off
    ]
    return reasons_in_words(context.reading, policy) + failed


def _sensitive_kinds(reading: Reading) -> Iterator[Reason]:
    text = reading.review.full_text
    for kind, phrases in SENSITIVE.items():
        # Praise speaks of privacy and refunds too, but never lightly of harm or of courts.
        if reading.is_plain_praise and kind in (Reason.PRIVACY, Reason.MONEY):
            continue
        sum_in_a_complaint = kind is Reason.MONEY and reading.mood < 0.5 and AMOUNT.found_in(text)
        if sum_in_a_complaint or phrases.found_in(text):
            yield kind


def _stars_contradict_words(reading: Reading) -> bool:
    if reading.query.stars == 5:
        return reading.mood < 0.35
    return reading.query.stars == 1 and reading.is_plain_praise


def _is_routine(context: ReviewContext) -> bool:
    """Plain praise, or much like a review that the team has answered. A story of its own isn't."""
    length = len(context.reading.query.terms)
    if not context.hits:
        return False
    if context.reading.is_plain_praise:
        return length <= _LONGEST_PRAISE_WORDS
    return bool(context.closest >= np.interp(length, _WORDS, _FAMILIAR_COSINES))


def draft_reasons(
    template: str, text: str, context: ReviewContext, policy: AppPolicy
) -> list[Reason]:
    """`text` is `template` as it would be posted, with the name and the signature in it."""
    review, history = context.reading.review, context.history
    wording = _wording(template)
    strange = not history.has_said(template)
    checks = {
        **faults_in(text, policy.reply_limit(review)),
        Reason.OTHER_NAME: strange and _names_another(template, history),
        Reason.UNKNOWN_CONTACT: strange and _gives_unknown_contact(template, history, policy),
        Reason.GARBLED: wording.is_broken or not history.is_fluent(template),
        Reason.STATED_FACT: wording.states_fact,
        Reason.PROMISE: wording.promises,
        Reason.ASKS_FOR_RATING: wording.asks_for_rating and not policy.allow_rating_requests,
        Reason.WRONG_STARS: wording.stars not in (None, review.rating),
        Reason.WRONG_LANGUAGE: wording.languages.isdisjoint(context.reading.languages),
        Reason.BANNED_WORD: mentions_any(text, policy.never_post_words),
    }
    return [reason for reason, holds in checks.items() if holds and reason not in policy.guards_off]


class _Wording(NamedTuple):
    """What holds of a reply whichever review it answers."""

    is_broken: bool
    states_fact: bool
    promises: bool
    asks_for_rating: bool
    stars: int | None
    languages: frozenset[str]


@lru_cache(maxsize=50_000)
def _wording(template: str) -> _Wording:
    said = statements_in(template)
    return _Wording(
        is_broken=is_broken(template),
        states_fact=Statement.STATED_FACT in said,
        promises=Statement.PROMISE in said,
        asks_for_rating=Statement.RATING_REQUEST in said,
        stars=stars_mentioned(template),
        languages=language_of(template).possible,
    )


def _names_another(template: str, history: AppHistory) -> bool:
    return not all(history.mentions(n) for s in sentences(template) for n in possible_names(s))


def _gives_unknown_contact(template: str, history: AppHistory, policy: AppPolicy) -> bool:
    given = set(map(contact_key, contacts(template))) - set(map(contact_key, policy.contacts))
    return bool(given and given - history.contacts)
