"""Which held reviews say the same thing, so that one reply can clear them all."""

import hashlib
from collections.abc import Collection
from functools import lru_cache
from itertools import groupby

from rejoinder.ledger.database import Row
from rejoinder.reasons import URGENT, Reason
from rejoinder.text.tokens import unstretched, words

# Each of these needs a person's eyes on that very review, as does one with an earlier reply.
_NEVER_GROUPED = {
    *URGENT,
    Reason.HOLD_WORD,
    Reason.RULE,
    Reason.HELD_TOPIC,
    Reason.AUDIT,
    Reason.DRAFT_FAILED,  # No guard has read it.
}
_PRAISE = frozenset(
    words(
        "amazing awesome best brilliant cool excellent fantastic good great helpful love lovely "
        "nice perfect super superb thank thanks useful wonderful 👍👌❤😍😊🥰⭐"
    )
)
_FILLER = frozenset(words("a an app application i is it its really so the this very you"))


def duplicate_key(review: Row, reasons: Collection[Reason]) -> str | None:
    """The same for one app's reviews with the same stars and words; None if never grouped.

    Case, punctuation and filler don't count, and bare praise ("good", "nice") is all one.
    """
    if review.last_reply or _NEVER_GROUPED.intersection(reasons):
        return None
    text = f"{review.title}\n{review.text}"
    said = filter(None, map(_counted_as, words(text)))
    gist = [word for word, _repeats in groupby(said)] or [text.strip()]
    identity = (review.app_id, review.rating, gist, "?" in text)
    return hashlib.sha256(repr(identity).encode()).hexdigest()[:20]


@lru_cache(maxsize=50_000)
def _counted_as(word: str) -> str:
    if word in _FILLER:
        return ""
    return word if _PRAISE.isdisjoint(unstretched(word)) else "praise"
