"""The guards: reasons to hold a review whatever is said to it, and reasons against a candidate."""

from collections.abc import Mapping
from functools import lru_cache
from typing import NamedTuple

from nn.drafting.context import ReviewContext
from nn.guards.statements import Statement, is_broken, stars_mentioned, statements_in
from nn.history.app_history import AppHistory
from nn.reading.reader import ScoredReading
from rejoinder.reading import Act
from rejoinder.reasons import Reason
from rejoinder.reply_check import faults_in
from rejoinder.settings.policy import AppPolicy
from rejoinder.text.language import language_of
from rejoinder.text.phrases import mentions_any
from rejoinder.text.templates import possible_names
from rejoinder.text.tokens import contact_key, contacts, sentences

_NOTHING_KNOWN = ("unclear", "other")
_FAMILIAR_COSINE = 0.3


def reasons_in_words(reading: ScoredReading, policy: AppPolicy) -> list[Reason]:
    """The reasons that need no history. They hold whoever wrote the reply. `route` adds risks."""
    checks = {
        Reason.MIXED_SIGNALS: _is_contradictory(reading),
        Reason.LOW_STARS: (reading.review.rating or 1) < policy.hold_below_stars,
        Reason.NO_ENCODER: reading.is_guess and not reading.is_plain_praise,
    }
    return failed(checks, policy)


def review_reasons(context: ReviewContext, policy: AppPolicy) -> list[Reason]:
    """Those against any reply from history."""
    reading, spoken = context.reading, context.history.languages.union(policy.languages)
    checks = {
        Reason.FOREIGN_LANGUAGE: spoken.isdisjoint(reading.languages),
        Reason.ALREADY_TRIED: reading.has_tried,
        Reason.UNFAMILIAR: is_obscure(reading) and context.closest < _FAMILIAR_COSINE,
    }
    return reasons_in_words(reading, policy) + failed(checks, policy)


def failed(checks: Mapping[Reason, object], policy: AppPolicy) -> list[Reason]:
    return [reason for reason, holds in checks.items() if holds and reason not in policy.guards_off]


def is_obscure(reading: ScoredReading) -> bool:
    """Whether there are words, and no telling what they are about."""
    is_read = bool(reading.review.full_text) and not reading.is_guess
    is_about_nothing = all(subject.id in _NOTHING_KNOWN for subject in reading.subjects)
    return is_read and is_about_nothing and not reading.is_plain_praise


def _is_contradictory(reading: ScoredReading) -> bool:
    if Act.SARCASTIC in reading.acts:
        return True
    if reading.query.stars == 5:
        return Act.COMPLAINS in reading.acts and not reading.is_guess
    return reading.query.stars == 1 and reading.is_plain_praise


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
    return failed(checks, policy)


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
