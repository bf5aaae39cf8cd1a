"""Replies on their way to a store. Each app is a destination of its own."""

from collections.abc import Collection, Sequence
from datetime import datetime
from typing import Any, NamedTuple

import sqlalchemy as sa

from rejoinder.ledger.database import LedgerPart, Transaction, chunks
from rejoinder.ledger.delivery.due import ITS_REPLY, TO_A_STORE, is_due
from rejoinder.ledger.reviews.entries import REVIEW_COLUMNS, read_review
from rejoinder.ledger.schema.reviews import TO_DELIVER, TO_DRAFT, deliveries, replies, reviews
from rejoinder.ledger.schema.states import STORE_PREFIX, DeliveryKind, DeliveryState
from rejoinder.ledger.schema.stores import connections
from rejoinder.ledger.sending import Destinations
from rejoinder.records import Origin, Review

_UNRATED = 3
_SWITCHED_ON = sa.select(connections.c.app_id).where(connections.c.posting)


class OutgoingReply(NamedTuple):
    review: Review
    text: str
    origin: Origin


def store_destination(app_id: str) -> str:
    return STORE_PREFIX + app_id


def with_stores(transaction: Transaction, destinations: Destinations) -> Destinations:
    """Adds the store of each app whose posting is on, as the deciding transaction sees it."""
    posting = set(transaction.connection.scalars(_SWITCHED_ON))

    def and_the_store(kind: DeliveryKind, app_id: str) -> Sequence[str]:
        if kind is DeliveryKind.REPLY and app_id in posting:
            return [*destinations(kind, app_id), store_destination(app_id)]
        return destinations(kind, app_id)

    return and_the_store


def precedence(destination: str) -> list[sa.ColumnElement[Any]]:
    """What orders deliveries before their due time. A store has quotas, so the order matters."""
    if not destination.startswith(STORE_PREFIX):
        return []
    automatic = sa.select(replies.c.origin == Origin.AUTOMATIC).where(ITS_REPLY)
    stars = sa.select(sa.func.coalesce(reviews.c.rating, _UNRATED)).where(
        reviews.c.id == deliveries.c.review_pk
    )
    return [query.correlate(deliveries).scalar_subquery() for query in (automatic, stars)]


class StoreReplies(LedgerPart):
    def apps_with_some_due(self) -> list[str]:
        with self._database.read() as transaction:
            query = sa.select(deliveries.c.destination).where(TO_A_STORE, is_due(transaction.now))
            names = transaction.connection.scalars(query.distinct())
            return sorted(name.removeprefix(STORE_PREFIX) for name in names)

    def defer(self, app_id: str, until: datetime) -> None:
        """All fall due at one moment, so that `precedence` decides which go first."""
        self._set_due(app_id, deliveries.c.due_at < until, until)

    def make_due(self, app_id: str) -> None:
        """All but those whose last request may still be in flight."""
        self._set_due(app_id, ~deliveries.c.outcome_unknown, None)

    def ours(self, delivery_ids: Collection[int]) -> dict[int, list[str]]:
        """For each delivery, every reply that was ever approved here for its review."""
        found: dict[int, list[str]] = {id_: [] for id_ in delivery_ids}
        with self._database.read() as transaction:
            for id_, text in transaction.execute(
                sa.select(deliveries.c.id, replies.c.text)
                .join(replies, replies.c.review_pk == deliveries.c.review_pk)
                .where(transaction.among(deliveries.c.id, delivery_ids))
                .where(replies.c.origin != Origin.IMPORTED)
            ):
                found[id_].append(text)
        return found

    def newest_reviews(self, app_id: str, limit: int) -> Sequence[str]:
        """Their ids, in about the order in which the store lists them."""
        query = sa.select(reviews.c.review_id).where(
            reviews.c.app_id == app_id, ~reviews.c.synthetic
        )
        newest = query.order_by(reviews.c.written_at.desc()).limit(limit)
        return self._database.fetch(newest).scalars().all()

    def waiting(self, app_id: str) -> dict[int, OutgoingReply]:
        """By delivery id, in the order in which they would be sent."""
        name = store_destination(app_id)
        query = (
            sa.select(*REVIEW_COLUMNS, deliveries.c.id, replies.c.origin)
            .add_columns(deliveries.c.text.label("message"))
            .select_from(deliveries.join(reviews).join(replies, ITS_REPLY))
            .where(TO_DELIVER, deliveries.c.destination == name)
            .order_by(*precedence(name), deliveries.c.due_at, deliveries.c.id)
        )
        return {
            row.id: OutgoingReply(read_review(row), row.message, Origin(row.origin))
            for row in self._database.fetch(query)
        }

    def undrafted(self, app_id: str) -> list[Review]:
        query = sa.select(*REVIEW_COLUMNS).where(
            TO_DRAFT, reviews.c.app_id == app_id, ~reviews.c.synthetic
        )
        return list(map(read_review, self._database.fetch(query.order_by(reviews.c.id))))

    def _set_due(self, app_id: str, which: sa.ColumnElement[bool], due: datetime | None) -> None:
        with self._database.write() as transaction:
            ids = transaction.connection.scalars(
                sa.select(deliveries.c.id)
                .where(TO_DELIVER, deliveries.c.destination == store_destination(app_id))
                .where(deliveries.c.progress == DeliveryState.PENDING, which)
                .with_for_update(key_share=True, skip_locked=True)
            ).all()
            for chunk in chunks(ids):
                chosen = deliveries.update().where(transaction.among(deliveries.c.id, chunk))
                transaction.execute(chosen.values(due_at=due or transaction.now))
