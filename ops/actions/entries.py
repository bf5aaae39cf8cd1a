"""A stored review as `queue --json` and the API give it."""

from dataclasses import asdict
from typing import TYPE_CHECKING, Any

from rejoinder.records import Decision, ReviewDetails

if TYPE_CHECKING:
    from rejoinder.ledger import Entry


def entry_fields(entry: "Entry") -> dict[str, Any]:
    decision = entry.decision or Decision()
    candidates = list(map(asdict, decision.candidates))
    return {
        **entry.review.model_dump(mode="json", include=set(ReviewDetails.model_fields)),
        "revision": entry.revision,
        "state": entry.state,
        "reasons": entry.reasons,
        "topics": entry.topics,
        "draft": entry.draft_text,
        "confidence": round(decision.confidence, 4),
        "source": decision.draft and decision.draft.source,
        "candidates": candidates,
        "alternatives": candidates[1:],
        "precedents": list(map(asdict, decision.similar_reviews)),
        "model_id": decision.model_id,
        "reply": entry.reply and entry.reply.text,
        "reply_origin": entry.reply and entry.reply.origin,
    }
