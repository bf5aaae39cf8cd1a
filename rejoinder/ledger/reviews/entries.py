"""What the ledger hands back, and how each is read from its row."""

from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime

from rejoinder.ledger.database import Row
from rejoinder.ledger.schema.reviews import reviews
from rejoinder.ledger.schema.states import Origin, State
from rejoinder.reasons import Reason
from rejoinder.records import Candidate, Decision, Review

REVIEW_FIELDS = (
    "app_id",
    "review_id",
    "title",
    "text",
    "rating",
    "author",
    "store",
    "created_at",
    "updated_at",
    "synthetic",
)
REVIEW_COLUMNS = tuple(reviews.c[name] for name in REVIEW_FIELDS)
_STOPPED = {Reason.PAUSED, Reason.SHADOW, Reason.SUSPENDED, Reason.HELD_TOPIC, Reason.TOPIC_SURGE}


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
    topics: tuple[int, ...] = ()

    @property
    def undelivered(self) -> Reply | None:
        """The reply that was approved for this revision, if it came back undelivered."""
        stopped = not _STOPPED.isdisjoint(self.reasons) and self.reply
        came_back = stopped and stopped.revision == self.revision
        return self.reply if came_back or Reason.DELIVERY_FAILED in self.reasons else None

    @property
    def draft_text(self) -> str | None:
        """What approving it unchanged would send."""
        proposed = self.undelivered or (self.decision.draft if self.decision else None)
        return proposed.text if proposed else None

    @property
    def candidates(self) -> tuple[Candidate, ...]:
        """The draft, then its alternatives."""
        if self.decision is None or self.decision.draft is None:
            return ()
        return self.decision.draft, *self.decision.alternatives

    def was_drafted(self, text: str) -> bool:
        return any(candidate.text.split() == text.split() for candidate in self.candidates)


@dataclass(frozen=True)
class Event:
    state: State
    revision: int
    at: datetime
    actor: str | None
    note: str | None


def read_review(row: Row, **changes: object) -> Review:
    """The review in a row that starts with `REVIEW_COLUMNS`."""
    return Review.model_validate(dict(zip(REVIEW_FIELDS, row, strict=False)) | changes)


def read_reasons(stored: str) -> tuple[Reason, ...]:
    return tuple(map(Reason, stored.split()))


def read_tags(stored: str | None) -> tuple[int, ...]:
    return tuple(map(int, stored.split())) if stored else ()


def stored_tags(ids: Iterable[int]) -> str:
    return " ".join(map(str, ids))


def stored_reasons(reasons: Iterable[Reason]) -> str:
    return " ".join(dict.fromkeys(reasons))
