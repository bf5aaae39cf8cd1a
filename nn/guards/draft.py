"""Reasons not to post a draft."""

from nn.cases import Case
from nn.guards.phrases import mentions_any
from nn.guards.statements import Statement, stars_mentioned, statements_in
from nn.guards.wording import is_broken
from rejoinder.policy import AppPolicy, reply_length
from rejoinder.reasons import Reason
from rejoinder.text.language import language_of
from rejoinder.text.templates import possible_names
from rejoinder.text.tokens import SLOT, contact_key, contacts, sentences


def draft_reasons(template: str, text: str, case: Case, policy: AppPolicy) -> list[Reason]:
    """`text` is `template` as it would be posted, with the name and the signature in it."""
    review, history = case.reading.review, case.history
    said = statements_in(template)
    names = frozenset().union(*map(possible_names, sentences(template)))
    listed = {contact_key(contact) for contact in policy.contacts}
    languages = language_of(template).possible
    checks = {
        Reason.TOO_LONG: reply_length(text) > policy.reply_limit(review),
        Reason.LEFTOVER_SLOT: SLOT.search(text),
        Reason.OTHER_NAME: not names <= history.names,
        Reason.UNKNOWN_CONTACT: set(map(contact_key, contacts(template)))
        - history.contacts
        - listed,
        Reason.GARBLED: is_broken(template) or not history.is_fluent(template),
        Reason.CLAIM: Statement.CLAIM in said,
        Reason.PROMISE: Statement.PROMISE in said,
        Reason.ASKS_FOR_RATING: Statement.RATING_REQUEST in said
        and not policy.allow_rating_requests,
        Reason.WRONG_STARS: stars_mentioned(template) not in (None, review.rating),
        Reason.WRONG_LANGUAGE: languages.isdisjoint(language_of(review.full_text).possible),
        Reason.BANNED_WORD: mentions_any(text, policy.never_post_words),
    }
    return [reason for reason, holds in checks.items() if holds and reason not in policy.guards_off]
