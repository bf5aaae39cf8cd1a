"""What each destination still lacks and why, and a person's two remedies."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import timedelta

import sqlalchemy as sa

from rejoinder.ledger.database import Row, Transaction, chunks
from rejoinder.ledger.delivery.due import TO_A_STORE
from rejoinder.ledger.delivery.quotas import end_pause
from rejoinder.ledger.delivery.settling import OF_THE_LATEST_REPLY, settle
from rejoinder.ledger.reviews import transitions
from rejoinder.ledger.schema.desk import undos
from rejoinder.ledger.schema.reviews import FAILED, TO_DELIVER, deliveries, reviews
from rejoinder.ledger.schema.states import STORE_PREFIX, DeliveryKind, DeliveryState, State
from rejoinder.ledger.trust.router import RoutedPart
from rejoinder.settings import OUTBOX

# Only a person's approval sends such a reply again.
_CAME_BACK = sa.exists().where(OF_THE_LATEST_REPLY, reviews.c.state == State.HELD)


@dataclass(frozen=True)
class Unsent:
    """At one destination."""

    destination: str
    waiting: int
    failed: int
    """Refused or given up on, and still wanted. A store's are left out: they are in the queue."""
    failing_for: timedelta | None
    """Since the first failure of any that waits."""
    error: str | None
    is_set_up: bool


class UnsentDeliveries(RoutedPart):
    def by_destination(self) -> list[Unsent]:
        name, since = deliveries.c.destination, deliveries.c.failing_since
        summary = sa.select(name, sa.func.count(), sa.func.min(since)).group_by(name)
        with self._database.read() as transaction:
            waiting = {row[0]: row[1:] for row in transaction.execute(summary.where(TO_DELIVER))}
            given_up = summary.where(FAILED, ~TO_A_STORE)
            failed = {row[0]: row[1] for row in transaction.execute(given_up)}
            found = []
            for destination in sorted({*waiting, *failed}):
                count, first_failure = waiting.get(destination, (0, None))
                error = _latest_error(transaction, destination, of_waiting=bool(first_failure))
                found.append(
                    Unsent(
                        destination,
                        count,
                        failed.get(destination, 0),
                        first_failure and transaction.now - first_failure,
                        error,
                        self._is_set_up(destination),
                    )
                )
        return found

    def retry(self, destination: str) -> int:
        """Make due what has failed there or waits, and say how many that is."""
        may_be_in_flight = TO_A_STORE & deliveries.c.outcome_unknown
        chosen = sa.and_(
            deliveries.c.destination == destination,
            deliveries.c.progress.in_([DeliveryState.PENDING, DeliveryState.FAILED]),
            ~may_be_in_flight,
            ~_CAME_BACK,
        )
        with self._database.write() as transaction:
            end_pause(transaction, destination)
        count = 0
        for ids in self._their_reviews(chosen):
            with self._database.write() as transaction:
                _lock(transaction, ids)
                theirs = deliveries.update().where(transaction.among(deliveries.c.review_pk, ids))
                undoable = sa.select(undos.c.review_pk).where(undos.c.until > transaction.now)
                # Its error stays, and so does the alert, until it has arrived.
                failure = {"error": deliveries.c.error, "failing_since": deliveries.c.failing_since}
                again = theirs.where(chosen, deliveries.c.review_pk.not_in(undoable)).values(
                    transitions.waiting_again(transaction) | failure
                )
                count += transaction.execute(again).rowcount
        return count

    def drop(self, destination: str, actor: str) -> int:
        """Cancel all that it lacks, and say how many. A reply that this strands is held."""
        chosen = (deliveries.c.destination == destination) & transitions.UNSENT
        count = 0
        for ids in self._their_reviews(chosen):
            with self._database.write() as transaction:
                locked = _lock(transaction, ids)
                theirs = deliveries.update().where(transaction.among(deliveries.c.review_pk, ids))
                dropped = transitions.CANCELLED | {"error": f"Dropped by {actor}."}
                count += transaction.execute(theirs.where(chosen).values(dropped)).rowcount
                settle(transaction, self._destinations, locked)
        return count

    def _their_reviews(self, chosen: sa.ColumnElement[bool]) -> Iterator[Sequence[int]]:
        query = sa.select(deliveries.c.review_pk).where(chosen).distinct()
        return chunks(self._database.fetch(query).scalars().all())

    def _is_set_up(self, destination: str) -> bool:
        """A store or the outbox that was switched off still empties itself."""
        named = {name for kind in DeliveryKind for name in self._destinations(kind, "")}
        return destination in {*named, OUTBOX} or destination.startswith(STORE_PREFIX)


def _lock(transaction: Transaction, ids: Sequence[int]) -> Sequence[Row]:
    return transitions.lock_reviews(transaction, transaction.among(reviews.c.id, ids))


def _latest_error(transaction: Transaction, destination: str, *, of_waiting: bool) -> str | None:
    query = (
        sa.select(deliveries.c.error)
        .where(TO_DELIVER if of_waiting else FAILED, deliveries.c.destination == destination)
        .where(deliveries.c.error.is_not(None))
        .order_by(deliveries.c.due_at.desc())
    )
    return transaction.execute(query.limit(1)).scalar()
