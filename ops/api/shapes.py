"""What the API takes and gives. Every name here is a promise to other people's programs."""

from datetime import datetime
from typing import Annotated, Self

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field

from ops.actions.topic_report import TopicReport
from rejoinder.ledger import Arrival, Entry, Origin, State
from rejoinder.reasons import Reason
from rejoinder.records import Candidate, Decision, Review, SimilarReview, Source, Store

_MOST_AT_ONCE = 1_000


def _as_list(given: object) -> object:
    listed = given if isinstance(given, list) else [given]
    if any(isinstance(one, dict) and not isinstance(one.get("text", ""), str) for one in listed):
        raise ValueError("text should be a string")  # As in a Kafka message.
    return listed


Submission = Annotated[
    list[Review],
    Field(max_length=_MOST_AT_ONCE),
    BeforeValidator(_as_list, json_schema_input_type=Review | list[Review]),
]


class Problem(BaseModel):
    detail: str


class Receipt(BaseModel):
    app_id: str
    review_id: str
    arrival: Arrival


class Receipts(BaseModel):
    reviews: list[Receipt]


class StoredReview(BaseModel):
    """A review and where it stands."""

    app_id: str
    review_id: str
    text: str
    store: Store | None
    rating: int | None
    title: str
    author: str
    created_at: datetime | None
    updated_at: datetime | None
    revision: int
    state: State
    reasons: tuple[Reason, ...] = Field(description="Why it is held.")
    topics: tuple[int, ...] = Field(description="Their ids, the strongest first.")
    draft: str | None = Field(description="What approving it with no text would post.")
    confidence: float
    source: Source | None
    alternatives: tuple[Candidate, ...]
    precedents: tuple[SimilarReview, ...]
    model_id: str | None
    reply: str | None
    reply_origin: Origin | None
    claimed_by: str | None

    @classmethod
    def of(cls, entry: Entry, claimed_by: str | None) -> Self:
        decision = entry.decision or Decision(None)
        return cls(
            **entry.review.model_dump(exclude={"reply", "replied_at", "synthetic"}),
            revision=entry.revision,
            state=entry.state,
            reasons=entry.reasons,
            topics=entry.topics,
            draft=entry.draft_text,
            confidence=round(decision.confidence, 4),
            source=decision.draft.source if decision.draft else None,
            alternatives=decision.alternatives,
            precedents=decision.precedents,
            model_id=decision.model_id,
            reply=entry.reply.text if entry.reply else None,
            reply_origin=entry.reply.origin if entry.reply else None,
            claimed_by=claimed_by,
        )


class Page(BaseModel):
    total: int
    reviews: list[StoredReview]


class _Request(BaseModel):
    # A misspelt `text` must not post the draft instead.
    model_config = ConfigDict(extra="forbid")


class Dismissal(_Request):
    revision: int | None = Field(None, description="Refuse if the review is no longer this one.")
    wrong: bool | None = Field(None, description="True labels the draft as wrong, for the filter.")


class Approval(Dismissal):
    text: str | None = Field(None, description="Default: the draft.")


class Correction(_Request):
    text: str


class Claimed(BaseModel):
    claimed_by: str
    until: datetime


class Posting(_Request):
    paused: bool


class Topics(BaseModel):
    topics: list[TopicReport]


class TopicChange(_Request):
    name: str | None = Field(None, description="An empty one gives it back its keywords.")
    held: bool | None = Field(None, description="Whether its reviews always wait for a person.")
