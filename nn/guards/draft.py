"""Reasons not to post a draft."""

from functools import lru_cache
from typing import NamedTuple

from nn.drafting.context import Case
from nn.guards.statements import Statement, stars_mentioned, statements_in
from nn.guards.wording import is_broken
from nn.history.app_history import AppHistory
from nn.reading.phrases import mentions_any
from rejoinder.reasons import Reason
from rejoinder.settings.policy import AppPolicy, reply_length
from rejoinder.text.language import language_of
from rejoinder.text.templates import possible_names
from rejoinder.text.tokens import SLOT, contact_key, contacts, sentences


def draft_reasons(template: str, text: str, case: Case, policy: AppPolicy) -> list[Reason]:
    """`text` is `template` as it would be posted, with the name and the signature in it."""
    review, history = case.reading.review, case.history
    wording = _wording(template)
    strange = not history.has_said(template)
    checks = {
        Reason.TOO_LONG: reply_length(text) > policy.reply_limit(review),
        Reason.LEFTOVER_SLOT: SLOT.search(text),
        Reason.OTHER_NAME: strange and _names_another(template, history),
        Reason.UNKNOWN_CONTACT: strange and _gives_unknown_contact(template, history, policy),
        Reason.GARBLED: wording.is_broken or not history.is_fluent(template),
        Reason.CLAIM: wording.claims,
        Reason.PROMISE: wording.promises,
        Reason.ASKS_FOR_RATING: wording.asks_for_rating and not policy.allow_rating_requests,
        Reason.WRONG_STARS: wording.stars not in (None, review.rating),
        Reason.WRONG_LANGUAGE: wording.languages.isdisjoint(case.reading.languages),
        Reason.BANNED_WORD: mentions_any(text, policy.never_post_words),
    }
    return [reason for reason, holds in checks.items() if holds and reason not in policy.guards_off]


class _Wording(NamedTuple):
    """What holds of a reply whichever review it answers."""

    is_broken: bool
    claims: bool
    promises: bool
    asks_for_rating: bool
    stars: int | None
    languages: frozenset[str]


@lru_cache(maxsize=50_000)
def _wording(template: str) -> _Wording:
    said = statements_in(template)
    return _Wording(
        is_broken=is_broken(template),
        claims=Statement.CLAIM in said,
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
