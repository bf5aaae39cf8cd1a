"""The topics of stored reviews. A review that is drafted is tagged as it is decided."""

from collections.abc import Mapping, Sequence
from datetime import datetime
from typing import NamedTuple

import sqlalchemy as sa

from rejoinder.ledger.database import Database, Row, Transaction, chunks
from rejoinder.ledger.delivery.destinations import Destinations
from rejoinder.ledger.reviews import transitions
from rejoinder.ledger.reviews.entries import REVIEW_COLUMNS, read_review, read_tags, stored_tags
from rejoinder.ledger.schema.reviews import TO_DELIVER, deliveries, reviews
from rejoinder.ledger.schema.states import State
from rejoinder.ledger.schema.topics import topic_sets
from rejoinder.ledger.topics.cache import TopicCache
from rejoinder.ledger.trust.pause import withdraw_unsent
from rejoinder.reasons import Reason
from rejoinder.records import Decision, Review
from rejoinder.topics import Tagger, Topic

IS_DATED = reviews.c.created_at.is_not(None) | reviews.c.updated_at.is_not(None)
LATEST_FIRST = (reviews.c.written_at.desc(), reviews.c.id.desc())


class Tagged(NamedTuple):
    id: int
    topics: tuple[int, ...]
    rating: int | None
    written_at: datetime | None


class Tags:
    def __init__(self, database: Database, cache: TopicCache) -> None:
        self._database = database
        self._cache = cache

    def reviews_of(self, app_id: str, limit: int) -> list[Review]:
        """The app's latest real reviews, in any state, oldest first."""
        query = sa.select(*REVIEW_COLUMNS).where(real_reviews_of(app_id)).order_by(*LATEST_FIRST)
        with self._database.read() as transaction:
            return list(map(read_review, transaction.execute(query.limit(limit))))[::-1]

    def of(self, app_id: str) -> list[Tagged]:
        """The app's real reviews, latest first."""
        written_at = sa.case((IS_DATED, reviews.c.written_at))
        query = sa.select(reviews.c.id, reviews.c.topics, reviews.c.rating, written_at)
        with self._database.read() as transaction:
            rows = transaction.execute(query.where(real_reviews_of(app_id)).order_by(*LATEST_FIRST))
            return [Tagged(id_, read_tags(tags), rating, at) for id_, tags, rating, at in rows]

    def reviews(self, ids: Sequence[int]) -> dict[int, Review]:
        query = sa.select(*REVIEW_COLUMNS, reviews.c.id).where(~reviews.c.synthetic)
        with self._database.read() as transaction:
            return {
                row.id: read_review(row)
                for chunk in chunks(ids)
                for row in transaction.execute(query.where(transaction.among(reviews.c.id, chunk)))
            }

    def catch_up(self, app_id: str, limit: int | None = None) -> None:
        """Tag what was only imported, or all if the topics changed. `limit` is for the latest.

        The set counts as tagged only at the end, so a run that is killed is made up for.
        """
        this_set = topic_sets.c.app_id == app_id
        with self._database.read() as transaction:
            before = transaction.execute(sa.select(topic_sets).where(this_set)).first()
            if before is None:
                return
            query = sa.select(reviews.c.id).where(real_reviews_of(app_id)).order_by(*LATEST_FIRST)
            if before.is_tagged:
                query = query.where(reviews.c.topics.is_(None))
            ids = transaction.connection.scalars(query.limit(limit)).all()
        for chunk in chunks(ids):
            with self._database.write() as transaction:
                chosen = transaction.among(reviews.c.id, chunk)
                rows = transitions.lock_reviews(transaction, chosen, ~reviews.c.synthetic)
                tagger = self._cache.taggers(transaction)[app_id]
                _store(transaction, [(row, tagger.tag(text_of(row))) for row in rows])
        if not before.is_tagged and limit is None:
            with self._database.write() as transaction:
                unchanged = topic_sets.update().where(topic_sets.c.version == before.version)
                transaction.execute(unchanged.where(this_set).values(is_tagged=True))


def real_reviews_of(app_id: str) -> sa.ColumnElement[bool]:
    return (reviews.c.app_id == app_id) & ~reviews.c.synthetic


def text_of(review: Row) -> str:
    return f"{review.title}\n{review.text}".strip()


def tag_decided(
    transaction: Transaction, taggers: Mapping[str, Tagger], decided: Sequence[tuple[Row, Decision]]
) -> list[tuple[Row, Decision]]:
    """Store each review's tags, and hold it by its topics as they stand now."""
    tagged = [
        (row, taggers[row.app_id].applied_to(decision, text_of(row), transaction.now))
        if row.app_id in taggers
        else (row, decision)
        for row, decision in decided
    ]
    # One with no topic is left for `catch_up` to mark, which spares a write.
    _store(transaction, [(row, done.topics) for row, done in tagged if done.topics or row.topics])
    return tagged


def withdraw_about(
    transaction: Transaction,
    destinations: Destinations,
    topic: Topic,
    reason: Reason,
    note: str,
    actor: str | None = None,
) -> int:
    """Hold the unsent automatic replies about a topic, which their tags may be too old to have."""
    unsent = sa.select(reviews.c.id, reviews.c.title, reviews.c.text).where(
        reviews.c.id.in_(sa.select(deliveries.c.review_pk).where(TO_DELIVER)),
        reviews.c.state == State.APPROVED,
        reviews.c.app_id == topic.app_id,
    )
    tagger = Tagger([topic])
    ids = sorted(row.id for row in transaction.execute(unsent) if tagger.tag(text_of(row)))
    return sum(
        withdraw_unsent(
            transaction, destinations, reason, note, actor, transaction.among(reviews.c.id, chunk)
        )
        for chunk in chunks(ids)
    )


def _store(transaction: Transaction, tagged: Sequence[tuple[Row, Sequence[int]]]) -> None:
    stored = ((row, stored_tags(ids)) for row, ids in tagged)
    changed = [{"id": row.id, "topics": tags} for row, tags in stored if tags != row.topics]
    transaction.update(reviews, changed)
