"""Whether a reply may be posted, given the review as its store shows it now."""

import re
import unicodedata
from collections.abc import Collection
from enum import StrEnum

from rejoinder.ledger.delivery.store_replies import OutgoingReply
from rejoinder.records import Origin, Review, Store
from rejoinder.reply_check import faults_in
from rejoinder.settings.policy import AppPolicy

_HTML_TAG = re.compile(r"<[A-Za-z/!][^<>]*>")


class Action(StrEnum):
    POST = "post"
    REPLACE = "replace"
    ALREADY_THERE = "already_there"
    ANSWERED = "answered"
    EDITED = "edited"


def action_for(outgoing: OutgoingReply, shown: Review, ours: Collection[str]) -> Action:
    """`ours` are the replies that were approved here for this review.

    A reply in the store is replaced only if it is one of them, and only at a person's wish.
    """
    if shown.reply:
        there = _spelling(shown.reply)
        if there == _spelling(outgoing.text):
            return Action.ALREADY_THERE
        if outgoing.origin is Origin.AUTOMATIC or there not in map(_spelling, ours):
            return Action.ANSWERED
    drafted_for = outgoing.review
    same_words = _spelling(shown.full_text) == _spelling(drafted_for.full_text)
    if not same_words or shown.rating != drafted_for.rating:
        return Action.EDITED
    return Action.REPLACE if shown.reply else Action.POST


def objection(outgoing: OutgoingReply, store: Store, policy: AppPolicy) -> str | None:
    """Why the store wouldn't show this reply as it was written. Nothing is ever cut to fit."""
    limit = policy.reply_limit(outgoing.review.model_copy(update={"store": store}))
    if faults := faults_in(outgoing.text, limit):
        return " ".join(faults.values())
    if store is Store.PLAY and (tag := _HTML_TAG.search(outgoing.text)):
        return f"Google Play would remove {tag[0]} as an HTML tag. Take out the angle brackets."
    return None


def _spelling(text: str) -> list[str]:
    return unicodedata.normalize("NFC", text).split()
