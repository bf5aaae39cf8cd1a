"""Which held reviews say the same thing, so that one reply can clear them all."""

import hashlib
import re
from collections.abc import Collection
from itertools import groupby

from rejoinder.ledger.database import Row
from rejoinder.reasons import Reason
from rejoinder.text.tokens import words

# Each of these needs a person's eyes on that very review, as does one with an earlier reply.
_NEVER_GROUPED = {
    Reason.SENSITIVE,
    Reason.HOLD_WORD,
    Reason.HELD_TOPIC,
    Reason.AUDIT,
    Reason.DRAFT_FAILED,  # No guard has read it.
}
_PRAISE = re.compile(
    r"amazing|awesome|best|brilliant|cool|excellent|fantastic|good|great|helpful|love|lovely|nice"
    r"|perfect|super|superb|thanks?|useful|wonderful|[👍👌❤😍😊🥰⭐]"
)
_FILLER = re.compile(r"an?|app|application|i|is|it|its|really|so|the|this|very|you")
_DRAWN_OUT = re.compile(r"([^\W\d])\1{2,}")


def duplicate_key(review: Row, reasons: Collection[Reason]) -> str | None:
    """The same for one app's reviews with the same stars and words; None if never grouped.

    Case, punctuation and filler don't count, and bare praise ("good", "nice") is all one.
    """
    if review.last_reply or _NEVER_GROUPED.intersection(reasons):
        return None
    text = f"{review.title}\n{review.text}"
    said = [
        "praise" if _is_praise(word) else word
        for word in words(text)
        if not _FILLER.fullmatch(word)
    ]
    gist = [word for word, _repeats in groupby(said)] or [text.strip()]
    identity = (review.app_id, review.rating, gist, "?" in text)
    return hashlib.sha256(repr(identity).encode()).hexdigest()[:20]


def _is_praise(word: str) -> bool:
    if not _DRAWN_OUT.search(word):
        return bool(_PRAISE.fullmatch(word))
    return any(_PRAISE.fullmatch(_DRAWN_OUT.sub(kept, word)) for kept in (r"\1", r"\1\1"))
