"""The schema. A change here needs a migration, and a test compares the two.

The first migration also holds the trigger that refuses an impossible change of state.
"""

from datetime import datetime
from enum import StrEnum
from typing import Any

import sqlalchemy as sa
from sqlmodel import Field, SQLModel

from rejoinder.ledger.schema.columns import ID, review_pointer, serial
from rejoinder.ledger.schema.states import DeliveryKind, DeliveryState, State
from rejoinder.records import Origin

# A query uses a partial index only if it repeats the index's condition literally.
TO_DRAFT = sa.text("state IN ('received', 'drafting')")
IN_QUEUE = sa.text("state = 'held' AND NOT synthetic")
LONG_IN_QUEUE = sa.text("state = 'held' AND NOT synthetic AND held_text IS NULL")
SYNTHETIC = sa.text("synthetic AND erased_at IS NULL")  # An erased review carries the mark too.
TO_DELIVER = sa.text("progress IN ('pending', 'sending')")
TO_DRAFT_AGAIN = sa.text("state IN ('received', 'drafting') AND attempts > 1")
TO_DELIVER_AGAIN = sa.text("progress IN ('pending', 'sending') AND attempts > 1")
FAILED = sa.text("progress = 'failed'")
TO_ANNOUNCE = sa.text("announce_at IS NOT NULL")
CORRECTED = sa.text("corrected_at IS NOT NULL")
UNCOUNTED = sa.text("NOT is_counted")
TAGGED = sa.text("team_tags <> ''")

# With these in its indexes, the queue is filtered and counted without reading any review.
_FILTERED = (
    *("app_id", "rating", "reasons", "assignee", "team_tags", "queued_at", "language", "country"),
    *("held_subjects", "held_language", "held_text"),
)
_COUNTED = ("app_id", "assignee", "queued_at", "reasons")
_DETAILS = ("app_version", "device", "os_version")  # No room is left for them beside the words.
_COVERED = ("snoozed_until", "state", "synthetic")


def _one_of(column: str, words: type[StrEnum]) -> sa.CheckConstraint:
    listed = ", ".join(f"'{word}'" for word in words)
    return sa.CheckConstraint(f"{column} IN ({listed})", name=f"known_{column}")


def _partial_index(name: str, *columns: str, where: sa.TextClause) -> sa.Index:
    return sa.Index(name, *columns, sqlite_where=where, postgresql_where=where)


class ReviewRow(SQLModel, table=True):
    """A review at its latest revision, and where it stands."""

    __tablename__ = "review"
    __table_args__ = (
        sa.UniqueConstraint("review_id", "app_id", name="review_identity"),
        _one_of("state", State),
        sa.CheckConstraint(
            "(state = 'drafting') = (lease_token IS NOT NULL AND lease_until IS NOT NULL)",
            name="leased_while_drafting",
        ),
        sa.CheckConstraint("(state = 'held') = (reasons <> '')", name="held_for_a_reason"),
        sa.CheckConstraint(
            "state NOT IN ('approved', 'posted', 'answered') OR last_reply > 0", name="has_a_reply"
        ),
        _partial_index("review_to_draft", "synthetic", "app_id", "queued_at", "id", where=TO_DRAFT),
        _partial_index("review_retried", "attempts", where=TO_DRAFT_AGAIN),
        _partial_index("review_synthetic", "queued_at", where=SYNTHETIC),
        _partial_index(
            "review_in_queue", "urgency", "written_at", "id", *_FILTERED, *_COVERED, where=IN_QUEUE
        ),
        _partial_index("review_counted", *_COUNTED, *_COVERED, where=IN_QUEUE),
        _partial_index("review_long_in_queue", "held_text", "id", where=LONG_IN_QUEUE),
        _partial_index(
            "review_details_in_queue", *_DETAILS, "id", "state", "synthetic", where=IN_QUEUE
        ),
        _partial_index("review_alike", "duplicate_key", *_COVERED, where=IN_QUEUE),
        _partial_index("review_tagged", "id", "app_id", "team_tags", where=TAGGED),
        _partial_index("review_uncounted", "id", where=UNCOUNTED),
        sa.Index("review_of_app", "app_id", "written_at", "id", "rating"),
        sa.Index("review_same_words", "words_key", "written_at"),
    )

    id: int = serial()
    app_id: str
    review_id: str
    revision: int
    title: str
    text: str
    rating: int | None
    author: str
    store: str | None
    created_at: datetime | None
    updated_at: datetime | None
    app_version: str
    device: str
    os_version: str
    language: str = Field(description="As its store says. Its reading has what it is written in.")
    country: str
    synthetic: bool
    was_synthetic: bool | None = Field(description="True if it took a synthetic review's place.")
    search_text: str = Field(description="Its title, text and author, folded.")
    words_key: str = Field(description="Finds it when it comes again under another id.")

    state: str
    reasons: str = Field(description="Why it is held: codes with spaces between.")
    urgency: int | None = Field(description="Lowest first. Set when it is held.")
    duplicate_key: str | None = Field(
        description="Shared by near-identical reviews. Set when held."
    )
    topics: str | None = Field(description="Ids with spaces between. None until it is tagged.")
    written_at: datetime = Field(description="By the store if it says; else when we first saw it.")
    queued_at: datetime = Field(description="When this revision arrived, or was asked for.")
    last_reply: int = Field(description="The number of its latest reply; 0 if none.")
    replied_revision: int | None = Field(description="The last for which a reply may be public.")
    erased_at: datetime | None = Field(description="If set, only its ids remain.")

    held_subjects: str | None = Field(description="Its reading's, for the index. Set when held.")
    held_language: str | None
    held_text: str | None = Field(description="`search_text`, if it is short and has no reply.")
    assignee: str | None
    team_tags: str | None = Field(description="With a comma before and after each.")
    snoozed_until: datetime | None

    is_counted: bool = Field(
        sa_column_kwargs={"server_default": sa.false(), "onupdate": sa.false()},
        description="Whether `fact_block` has it as it is now. Any other update clears this.",
    )

    attempts: int
    lease_token: str | None
    lease_until: datetime | None


class RevisionRow(SQLModel, table=True):
    """What a review said before an edit."""

    __tablename__ = "revision"

    review_pk: int = review_pointer(primary_key=True)
    revision: int = Field(primary_key=True)
    title: str
    text: str
    rating: int | None
    updated_at: datetime | None


class DraftRow(SQLModel, table=True):
    """The `Decision` for one revision."""

    __tablename__ = "draft"

    review_pk: int = review_pointer(primary_key=True)
    revision: int = Field(primary_key=True)
    candidates: list[dict[str, Any]] = Field(sa_type=sa.JSON)
    candidate_id: str | None = Field(description="With `text`, the first candidate's, for SQL.")
    text: str | None
    reasons: str
    confidence: float
    is_praise: bool
    similar_reviews: list[dict[str, Any]] = Field(sa_type=sa.JSON)
    sources: list[dict[str, Any]] = Field(sa_type=sa.JSON, description="For the writer to draw on.")
    model_id: str | None
    drafted_at: datetime


class ReadingRow(SQLModel, table=True):
    """The `Reading` of one revision, with any correction made. It holds none of its words."""

    __tablename__ = "reading"
    __table_args__ = (_partial_index("reading_corrected", "corrected_at", where=CORRECTED),)

    review_pk: int = review_pointer(primary_key=True)
    revision: int = Field(primary_key=True)
    language: str | None
    main_subject: str | None = Field(description="The first of `subjects`, to group by.")
    subjects: str = Field(description="Ids with spaces between, as `risks` and `acts` are.")
    risks: str
    acts: str
    sentences: list[list[int]] = Field(
        sa_type=sa.JSON, description="The start and end of each subject's, then of each risk's."
    )
    corrected_by: str | None
    corrected_at: datetime | None
    removed_risks: str | None = Field(description="By a person. No new draft brings them back.")


class ReplyRow(SQLModel, table=True):
    """A reply that was approved here or found in the store. A review's replies count from 1."""

    __tablename__ = "reply"
    __table_args__ = (_one_of("origin", Origin),)

    review_pk: int = review_pointer(primary_key=True)
    number: int = Field(primary_key=True)
    revision: int
    text: str
    search_text: str
    origin: str
    actor: str | None
    replied_at: datetime | None = Field(index=True)


class HistoryRow(SQLModel, table=True):
    """Which reply to a review the model may learn from. Never deleted: cursors depend on it."""

    __tablename__ = "history"

    review_pk: int = Field(sa_column=sa.Column(ID, sa.ForeignKey("review.id"), primary_key=True))
    reply_number: int | None = Field(description="None once retired.")
    cursor: int = Field(sa_type=sa.BigInteger, index=True)


class DeliveryRow(SQLModel, table=True):
    """One reply or escalation on its way to one destination."""

    __tablename__ = "delivery"
    __table_args__ = (
        sa.UniqueConstraint("review_pk", "idempotency_key", "destination", name="delivered_once"),
        _one_of("kind", DeliveryKind),
        _one_of("progress", DeliveryState),
        sa.CheckConstraint(
            "progress <> 'sending' OR lease_token IS NOT NULL", name="leased_while_sending"
        ),
        _partial_index("delivery_due", "destination", "due_at", "id", where=TO_DELIVER),
        _partial_index("delivery_retried", "attempts", where=TO_DELIVER_AGAIN),
        _partial_index("delivery_failed", "destination", where=FAILED),
    )

    id: int = serial()
    review_pk: int = review_pointer(primary_key=False)
    revision: int
    kind: str
    reply_number: int | None
    destination: str
    idempotency_key: str
    text: str | None = Field(description="The exact reply, or an escalation's draft.")
    reasons: str
    progress: str
    due_at: datetime = Field(description="While it is being sent, the end of its lease.")
    attempts: int
    lease_token: str | None
    outcome_unknown: bool = Field(description="An earlier attempt may have arrived.")
    error: str | None
    failing_since: datetime | None
    decided_at: datetime
    sent_at: datetime | None


class EventRow(SQLModel, table=True):
    """A review entered a state, or a new revision."""

    __tablename__ = "event"
    __table_args__ = (sa.Index("event_of_review", "review_pk"),)

    id: int = serial()
    review_pk: int = review_pointer(primary_key=False)
    revision: int
    state: str
    at: datetime
    actor: str | None
    note: str | None


class AppRow(SQLModel, table=True):
    __tablename__ = "app"

    app_id: str = Field(primary_key=True)
    name: str
    category: str
    developer: str
    description: str


class RejectRow(SQLModel, table=True):
    """A row of a file that wasn't a review."""

    __tablename__ = "reject"
    __table_args__ = (sa.UniqueConstraint("fingerprint", name="rejected_once"),)

    id: int = serial()
    fingerprint: str
    source: str
    position: str
    reason: str
    payload: bytes
    rejected_at: datetime


class DeadLetterRow(SQLModel, table=True):
    """A Kafka message that wasn't a review. Its time tells it from one on a topic made anew."""

    __tablename__ = "dead_letter"
    __table_args__ = (
        sa.UniqueConstraint("topic", "partition", "offset", "timestamp_ms", name="kept_once"),
        _partial_index("dead_letter_to_announce", "id", where=TO_ANNOUNCE),
    )

    id: int = serial()
    topic: str
    partition: int
    offset: int = Field(sa_type=sa.BigInteger)
    timestamp_ms: int = Field(sa_type=sa.BigInteger)
    key: bytes | None
    value: bytes
    reason: str
    stored_at: datetime
    announce_at: datetime | None = Field(description="None once it is on the dead-letter topic.")


class ModelRow(SQLModel, table=True):
    __tablename__ = "model"

    model_id: str = Field(primary_key=True)
    manifest: str
    choice: int = Field(description="Counts up. The model with the highest is in use.")


class ModelPartRow(SQLModel, table=True):
    """A piece of one of a model's files."""

    __tablename__ = "model_part"

    model_id: str = Field(primary_key=True, foreign_key="model.model_id", ondelete="CASCADE")
    file: str = Field(primary_key=True)
    number: int = Field(primary_key=True)
    content: bytes


metadata = SQLModel.metadata
reviews = metadata.tables["review"]
revisions = metadata.tables["revision"]
drafts = metadata.tables["draft"]
readings = metadata.tables["reading"]
replies = metadata.tables["reply"]
history = metadata.tables["history"]
deliveries = metadata.tables["delivery"]
events = metadata.tables["event"]
apps = metadata.tables["app"]
rejects = metadata.tables["reject"]
dead_letters = metadata.tables["dead_letter"]
models = metadata.tables["model"]
model_parts = metadata.tables["model_part"]


ITS_DRAFT = (drafts.c.review_pk == reviews.c.id) & (drafts.c.revision == reviews.c.revision)
ITS_READING = (readings.c.review_pk == reviews.c.id) & (readings.c.revision == reviews.c.revision)
LATEST_REPLY = (replies.c.review_pk == reviews.c.id) & (replies.c.number == reviews.c.last_reply)
