"""The topics of stored reviews. A review that is drafted is tagged as it is decided."""

from collections.abc import Sequence
from datetime import datetime
from typing import NamedTuple

import sqlalchemy as sa

from rejoinder.ledger.database import Row, Transaction, chunks
from rejoinder.ledger.reviews import transitions
from rejoinder.ledger.reviews.entries import REVIEW_COLUMNS, read_review, read_tags, stored_tags
from rejoinder.ledger.schema.reviews import reviews
from rejoinder.ledger.schema.topics import topic_sets
from rejoinder.ledger.trust.router import RoutedPart
from rejoinder.records import Review

IS_DATED = reviews.c.created_at.is_not(None) | reviews.c.updated_at.is_not(None)
LATEST_FIRST = (reviews.c.written_at.desc(), reviews.c.id.desc())


class Tagged(NamedTuple):
    id: int
    topics: tuple[int, ...]
    rating: int | None
    written_at: datetime | None


class Tags(RoutedPart):
    def reviews_of(self, app_id: str, limit: int) -> list[Review]:
        """The app's latest real reviews, in any state, oldest first."""
        query = sa.select(*REVIEW_COLUMNS).where(real_reviews_of(app_id)).order_by(*LATEST_FIRST)
        return list(map(read_review, self._database.fetch(query.limit(limit))))[::-1]

    def of(self, app_id: str) -> list[Tagged]:
        """The app's real reviews, latest first."""
        written_at = sa.case((IS_DATED, reviews.c.written_at))
        query = sa.select(reviews.c.id, reviews.c.topics, reviews.c.rating, written_at)
        rows = self._database.fetch(query.where(real_reviews_of(app_id)).order_by(*LATEST_FIRST))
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
                tagger = self._router.cache.taggers(transaction)[app_id]
                store_tags(transaction, [(row, tagger.tag(_text_of(row))) for row in rows])
        if not before.is_tagged and limit is None:
            with self._database.write() as transaction:
                unchanged = topic_sets.update().where(topic_sets.c.version == before.version)
                transaction.execute(unchanged.where(this_set).values(is_tagged=True))


def real_reviews_of(app_id: str) -> sa.ColumnElement[bool]:
    return (reviews.c.app_id == app_id) & ~reviews.c.synthetic


def _text_of(review: Row) -> str:
    return f"{review.title}\n{review.text}".strip()


def store_tags(transaction: Transaction, tagged: Sequence[tuple[Row, Sequence[int]]]) -> None:
    stored = ((row, stored_tags(ids)) for row, ids in tagged)
    changed = [{"id": row.id, "topics": tags} for row, tags in stored if tags != row.topics]
    transaction.update(reviews, changed)
