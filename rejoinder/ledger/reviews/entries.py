"""What the ledger hands back, and how each is read from its row."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import datetime
from functools import lru_cache
from typing import Any

from rejoinder.ledger.database import Row, Values
from rejoinder.ledger.reviews.id_forms import form_of, with_form
from rejoinder.ledger.schema.reviews import reviews
from rejoinder.ledger.schema.states import State
from rejoinder.reading import Reading, risks_in
from rejoinder.reasons import Reason
from rejoinder.records import (
    Basis,
    BasisKind,
    Candidate,
    Decision,
    Origin,
    Review,
    ReviewDetails,
    Source,
    Store,
)
from rejoinder.routing import Corrected, Stored
from rejoinder.text.folding import folded, words_key

REVIEW_FIELDS = (*ReviewDetails.model_fields, "synthetic")
REVIEW_COLUMNS = tuple(reviews.c[name] for name in REVIEW_FIELDS)
_words_key = lru_cache(2_000)(words_key)  # Intake asks twice for each review of a batch.
_BLANK = Review.model_construct(app_id="", review_id="", text="")


@dataclass(frozen=True)
class Reply:
    text: str
    origin: Origin
    revision: int
    actor: str | None
    replied_at: datetime | None


@dataclass(frozen=True)
class Entry:
    """A review as it stands, with the decision for this revision and the latest reply to any."""

    review: Review
    revision: int
    state: State
    reasons: tuple[Reason, ...]
    queued_at: datetime
    decision: Decision | None
    reply: Reply | None
    topics: tuple[int, ...]
    stored: Stored
    reading: Reading | None

    @property
    def risks(self) -> tuple[Reason, ...]:
        return risks_in(self.reading, self.decision.reasons if self.decision else ())

    @property
    def is_unread(self) -> bool:
        """It is about to be read, so there is nothing to correct yet."""
        return self.reading is None and self.state in (State.RECEIVED, State.DRAFTING)

    @property
    def undelivered(self) -> Reply | None:
        """The reply that was approved for this revision, if it came back undelivered."""
        came_back = self.reasons and self.reply and self.reply.revision == self.revision
        return self.reply if came_back else None

    @property
    def draft_text(self) -> str | None:
        """What approving it unchanged would send."""
        draft = self.undelivered or next(iter(self.candidates), None)
        return draft.text if draft else None

    @property
    def candidates(self) -> tuple[Candidate, ...]:
        return self.decision.candidates if self.decision else ()

    def was_drafted(self, text: str) -> bool:
        return any(candidate.says(text) for candidate in self.candidates)

    def is_the_writers(self, text: str) -> bool:
        return any(one.source is Source.WRITER and one.says(text) for one in self.candidates)


@dataclass(frozen=True)
class Event:
    state: State
    revision: int
    at: datetime
    actor: str | None
    note: str | None


def read_review(row: Row, **changes: Any) -> Review:
    """The review in a row that starts with `REVIEW_COLUMNS`."""
    fields = dict(zip(REVIEW_FIELDS, row, strict=False), **changes)
    fields["store"] = fields["store"] and Store(fields["store"])
    return _BLANK.model_copy(update=fields)  # It was validated before it was stored.


def review_words_key(review: Review) -> str:
    return _words_key(f"{review.title} {review.text}")


def search_columns(review: Review) -> dict[str, str]:
    written = f"{review.title} {review.text} {review.author}"
    key = with_form(review_words_key(review), form_of(review.review_id))
    return {"search_text": folded(written), "words_key": key}


def read_stored(row: Row, corrected: Corrected | None) -> Stored:
    was_answered = row.replied_revision is not None
    return Stored(row.revision, was_answered, bool(row.was_synthetic), corrected)


def read_candidates(stored: Iterable[Values]) -> tuple[Candidate, ...]:
    return tuple(
        Candidate(
            one["text"],
            Source(one["source"]),
            read_bases(one["rests_on"]),
            one["id"],
            one.get("answer"),
        )
        for one in stored
    )


def read_bases(stored: Iterable[Values]) -> tuple[Basis, ...]:
    return tuple(Basis(BasisKind(basis["kind"]), basis["id"]) for basis in stored)


def stored_candidates(candidates: Sequence[Candidate]) -> dict[str, object]:
    """Their columns of a draft's row."""
    return {
        "candidates": [vars(c) | {"rests_on": list(map(vars, c.rests_on))} for c in candidates],
        "candidate_id": candidates[0].id if candidates else None,
        "text": candidates[0].text if candidates else None,
    }


def read_reasons(stored: str) -> tuple[Reason, ...]:
    return tuple(map(Reason, stored.split()))


def read_tags(stored: str | None) -> tuple[int, ...]:
    return tuple(map(int, stored.split())) if stored else ()


def stored_tags(ids: Iterable[int]) -> str:
    return " ".join(map(str, ids))


def stored_reasons(reasons: Iterable[Reason]) -> str:
    return " ".join(dict.fromkeys(reasons))
