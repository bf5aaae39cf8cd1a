"""Choosing, from what a team once wrote, what may be said again."""

import re
from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from datetime import UTC, datetime
from difflib import get_close_matches
from functools import lru_cache

from nn.guards.statements import (
    Statement,
    is_broken,
    stars_mentioned,
    statements_in,
    statements_in_sentence,
)
from nn.history.past_replies import PastReply, Query
from rejoinder.reasons import Reason
from rejoinder.records import App, Review
from rejoinder.settings.policy import AppPolicy
from rejoinder.text.placeholders import placeholders
from rejoinder.text.slots import NAME
from rejoinder.text.templates import possible_names, to_template
from rejoinder.text.tokens import contact_key, contacts, sentences, words

MAX_REPLY_WORDS = 160
_MAX_REPLY_LENGTH = 5_970  # No store takes more, so a longer one isn't worth reading.

# A contact is retired once this many more uses were to be expected at its old rate, and none came.
_MISSED_USES = 12
_SLIP_RARITY = 25
_LEANS_BACK = re.compile(r"\s*(?:It|This|That|So|They|Perhaps|Maybe|Or|Meanwhile|Otherwise)\b")

# The replies since the last training are curated again with each one that is added.
_template = lru_cache(maxsize=20_000)(to_template)


def oldest_first(answered: Iterable[Review]) -> list[Review]:
    undated = datetime.min.replace(tzinfo=UTC)
    return sorted(answered, key=lambda review: review.created_at or review.replied_at or undated)


def own_words(app: App) -> frozenset[str]:
    return frozenset(words(f"{app.app_id} {app.name}"))


def curate(answered: Sequence[Review], app: App, policy: AppPolicy) -> list[PastReply]:
    """One app's past replies, oldest first, without those that shouldn't be repeated."""
    answered = [review for review in answered if len(review.reply or "") <= _MAX_REPLY_LENGTH]
    names = own_words(app)
    templates = [_template(review.reply or "", review.author, names) for review in answered]
    allowed = {contact_key(c) for c in (*policy.contacts, *contacts(app.description))}
    retired = retired_contacts(templates) - allowed
    strangers = _strangers(templates) - names - set(words(app.description))
    unwanted = Statement.STATED_FACT
    if Reason.PROMISE not in policy.guards_off:
        unwanted |= Statement.PROMISE
    past_replies = []
    for review, template in zip(answered, templates, strict=True):
        if not policy.allow_rating_requests:
            template = _without_rating_requests(template)
        if _is_repeatable(template, review, unwanted, retired, strangers):
            past_replies.append(PastReply(review.review_id, Query.of(review), template))
    return past_replies


def reusable(answered: Review, names: Collection[str]) -> str:
    """The template of a past reply that `curate` has kept, with no request for a rating."""
    return _without_rating_requests(to_template(answered.reply or "", answered.author, names))


@lru_cache(maxsize=100_000)
def has_placeholder(template: str) -> bool:
    """Any but the one that a draft fills."""
    return any(found != NAME for found in placeholders(template))


def _is_repeatable(
    template: str,
    review: Review,
    unwanted: Statement,
    retired: Collection[str],
    strangers: frozenset[str],
) -> bool:
    if not words(template.replace(NAME, "")) or template.count(" ") > MAX_REPLY_WORDS:
        return False
    if statements_in(template) & unwanted:
        return False
    if stars_mentioned(template) not in (None, review.rating):
        return False  # The review has changed since, or the team picked the wrong stock reply.
    if has_placeholder(review.reply or "") or has_placeholder(template) or is_broken(template):
        return False
    if any(strangers & possible_names(sentence) for sentence in sentences(template)):
        return False
    theirs = {contact_key(c) for c in contacts(f"{review.author} {review.full_text}")}
    ours = {contact_key(c) for c in contacts(template)}
    return not any(key in retired for key in ours) and not ours & theirs


def _without_rating_requests(template: str) -> str:
    """The rest is kept unless the reply opens with the request, or praise would go unanswered."""
    kept: list[str] = []
    dropping, words_kept = False, 0
    for sentence in sentences(template):
        asks = Statement.RATING_REQUEST in statements_in_sentence(sentence)
        if asks and words_kept < 4:
            return ""
        dropping = asks or (dropping and _LEANS_BACK.match(sentence) is not None)
        if not dropping:
            kept.append(sentence)
            words_kept += len(words(sentence))
    return "".join(kept).strip()


def retired_contacts(templates: Sequence[str]) -> set[str]:
    """Those that the team has stopped giving, and slips of the pen for its usual ones."""
    uses: dict[str, list[int]] = {}
    for row, template in enumerate(templates):
        for key in {contact_key(contact) for contact in contacts(template)}:
            uses.setdefault(key, []).append(row)
    frequent = [key for key, rows in uses.items() if len(rows) > _SLIP_RARITY]
    retired = set()
    for key, rows in uses.items():
        silence = len(templates) - 1 - rows[-1]
        rate = (len(rows) - 1) / (rows[-1] - rows[0] + 1)
        if silence > len(templates) / 10 and rate * silence >= _MISSED_USES:
            retired.add(key)
        usual = [other for other in frequent if len(uses[other]) > _SLIP_RARITY * len(rows)]
        if get_close_matches(key, usual, cutoff=0.88):
            retired.add(key)
    return retired


def _strangers(templates: Sequence[str]) -> frozenset[str]:
    """Names that a few replies mention in passing, unlike a mascot or a word such as "Sie"."""
    mentions = Counter(
        name
        for template in templates
        for sentence in sentences(template)
        for name in possible_names(sentence)
    )
    routine = max(3, len(templates) // 200)
    return frozenset(name for name, count in mentions.items() if count < routine)
