"""Leasing deliveries to a sender, and recording how they went."""

import secrets
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta

import sqlalchemy as sa

from rejoinder.ledger.database import Row, Transaction, Values
from rejoinder.ledger.delivery.due import ITS_REPLY, TO_A_STORE, WAITS_FOR_THE_PAUSE, is_due
from rejoinder.ledger.delivery.quotas import start_pause
from rejoinder.ledger.delivery.settling import OF_THE_LATEST_REPLY, TO_SETTLE, settle
from rejoinder.ledger.delivery.store_replies import precedence
from rejoinder.ledger.reviews import transitions
from rejoinder.ledger.reviews.entries import read_reasons
from rejoinder.ledger.reviews.lookup import has_key
from rejoinder.ledger.schema.reviews import (
    TO_DELIVER,
    TO_DELIVER_AGAIN,
    deliveries,
    replies,
    reviews,
)
from rejoinder.ledger.schema.states import STORE_PREFIX, DeliveryKind, DeliveryState
from rejoinder.ledger.sending import Busy, Delivery, Outcome, Postponed, Refused, Retry, Sent
from rejoinder.ledger.statements import kept
from rejoinder.ledger.trust.router import RoutedPart, Router
from rejoinder.records import Origin, Review, ReviewKey, storable

_SENDING = deliveries.c.progress == DeliveryState.SENDING
_MAY_HAVE_ARRIVED = deliveries.c.outcome_unknown | _SENDING
_SENT = {
    "progress": DeliveryState.SENT,
    "outcome_unknown": False,
    **dict.fromkeys(("lease_token", "error", "failing_since")),
}
_STILL_NEW = 0.1  # Of `lease_seconds`.
_ERROR_LENGTH = 1_000


@dataclass(frozen=True)
class DeliveryLease:
    token: str
    length: timedelta
    deliveries: list[Delivery]

    @property
    def ids(self) -> list[int]:
        return [delivery.id for delivery in self.deliveries]


class Deliveries(RoutedPart):
    def __init__(self, router: Router, holder: str) -> None:
        super().__init__(router)
        self._holder = holder

    def backlog(self) -> dict[str, int]:
        """How many deliveries each destination has yet to take."""
        query = sa.select(deliveries.c.destination, sa.func.count()).where(TO_DELIVER)
        return dict(self._database.fetch(query.group_by(deliveries.c.destination)).all())

    def lease(
        self, destination: str, limit: int | None = None, *, request_seconds: float = 0
    ) -> DeliveryLease | None:
        """Lease what is due, once it has passed the last check.

        The lease outlasts a request that starts at its last moment.
        """
        size = limit or self._settings.ledger.batch_size
        head = _head(destination, self._settings.ledger.delivery_attempts, size)
        while True:
            with self._database.write(head_of_queue=True) as transaction:
                if not (due := transaction.execute(head, {"now": transaction.now}).all()):
                    return None
                checked = self._router.last_check(transaction, [row.review_pk for row in due])
                if not checked.stopped:
                    if not destination.startswith(STORE_PREFIX):
                        due = sorted(due, key=lambda row: row.id)  # As they were decided.
                    to_send = [_read(row, *checked.reviews[row.review_pk]) for row in due]
                    return self._lease(transaction, to_send, request_seconds)
            # Apart, since a review is always locked before its deliveries.
            with self._database.write() as transaction:
                theirs = transaction.among(reviews.c.id, checked.stopped)
                self._router.withdraw(transaction, "Stopped on its way out.", None, theirs)

    def renew(self, lease: DeliveryLease) -> set[int]:
        """Extend the lease, and give the ids that weren't cancelled, paused or leased again."""
        with self._database.read() as transaction:
            ours = sa.and_(
                transaction.among(deliveries.c.id, lease.ids),
                _SENDING & (deliveries.c.lease_token == lease.token) & ~WAITS_FOR_THE_PAUSE,
            )
            # A destination asks just after it was leased, when there is nothing yet to extend.
            slack = timedelta(seconds=self._settings.ledger.lease_seconds * _STILL_NEW)
            is_new = deliveries.c.due_at > transaction.now + lease.length - slack
            found = dict(transaction.execute(sa.select(deliveries.c.id, is_new).where(ours)).all())
        if all(found.values()):
            return set(found)
        with self._database.write() as transaction:
            theirs = _are_of(transaction, lease.ids)
            transitions.lock_reviews(transaction, theirs, columns=[reviews.c.id])
            renewal = deliveries.update().where(ours).values(due_at=transaction.now + lease.length)
            return set(transaction.connection.scalars(renewal.returning(deliveries.c.id)))

    def record(self, lease: DeliveryLease, outcomes: Mapping[int, Outcome]) -> None:
        """Record outcomes by id, where the lease still holds."""
        with self._database.write() as transaction:
            self._record(transaction, deliveries.c.lease_token == lease.token, outcomes)

    def finish(self, lease: DeliveryLease, outcomes: Mapping[int, Outcome]) -> None:
        """As `record`, and the rest go back as untried."""
        self.record(lease, {id_: outcomes.get(id_) or Postponed(0) for id_ in lease.ids})

    def found_in_store(self, keys: Sequence[ReviewKey]) -> None:
        """The store shows these reviews' latest replies, which had been given up on."""
        given_up = deliveries.c.progress.in_([DeliveryState.FAILED, DeliveryState.CANCELLED])
        for key in keys:
            with self._database.write() as transaction:
                its = sa.select(deliveries.c.id).where(
                    OF_THE_LATEST_REPLY, has_key(key), TO_A_STORE
                )
                ids = transaction.connection.scalars(its).all()
                self._record(transaction, given_up, dict.fromkeys(ids, Sent()))

    def give_up_on_exhausted(self) -> int:
        """Fail the deliveries whose last allowed lease has expired."""
        waiting = TO_DELIVER_AGAIN if self._settings.ledger.delivery_attempts > 1 else TO_DELIVER
        if not self._database.fetch(
            sa.select(sa.exists().where(waiting, self._exhausted))
        ).scalar():
            return 0
        with self._database.write() as transaction:
            spent = sa.and_(waiting, self._exhausted, deliveries.c.due_at <= transaction.now)
            query = sa.select(deliveries.c.id).where(spent).limit(self._settings.ledger.batch_size)
            if ids := transaction.connection.scalars(query).all():
                lost = Retry("its sender stopped; it may have arrived", may_have_arrived=True)
                self._record(transaction, spent, dict.fromkeys(ids, lost))
        return len(ids)

    def expire_leases(self, holder: str, destination: str, request_seconds: float = 0) -> None:
        """End a dead process's leases, as soon as its last request must be over."""
        with self._database.write() as transaction:
            ending = transaction.now + timedelta(seconds=request_seconds)
            theirs = (
                sa.select(deliveries.c.id)
                .where(TO_DELIVER, _SENDING, deliveries.c.destination == destination)
                .where(deliveries.c.lease_token.startswith(f"{holder}:"))
                .where(deliveries.c.due_at > ending)
                .with_for_update(key_share=True, skip_locked=True)
            )
            ids = transaction.connection.scalars(theirs).all()
            transaction.update(deliveries, [{"id": id_, "due_at": ending} for id_ in ids])

    @property
    def _exhausted(self) -> sa.ColumnElement[bool]:
        return deliveries.c.attempts >= self._settings.ledger.delivery_attempts

    def _lease(
        self, transaction: Transaction, to_send: list[Delivery], request_seconds: float
    ) -> DeliveryLease:
        token = f"{self._holder}:{secrets.token_hex(8)}"
        length = timedelta(seconds=self._settings.ledger.lease_seconds + request_seconds)
        transaction.execute(
            deliveries.update()
            .where(transaction.among(deliveries.c.id, [delivery.id for delivery in to_send]))
            .values(
                progress=DeliveryState.SENDING,
                lease_token=token,
                due_at=transaction.now + length,
                attempts=deliveries.c.attempts + 1,
                outcome_unknown=_MAY_HAVE_ARRIVED,
            )
        )
        return DeliveryLease(token, length, to_send)

    def _record(
        self,
        transaction: Transaction,
        fence: sa.ColumnElement[bool],
        outcomes: Mapping[int, Outcome],
    ) -> None:
        theirs = _are_of(transaction, list(outcomes))
        their_reviews = transitions.lock_reviews(transaction, theirs, columns=TO_SETTLE)
        rows: Sequence[Row] = []
        # Even one that was cancelled while in flight.
        if sent := {id_ for id_, outcome in outcomes.items() if isinstance(outcome, Sent)}:
            chosen = deliveries.update().where(transaction.among(deliveries.c.id, sent), fence)
            transaction.execute(chosen.values(sent_at=transaction.now, **_SENT))
        if others := outcomes.keys() - sent:
            query = sa.select(deliveries).where(transaction.among(deliveries.c.id, others), fence)
            rows = transaction.execute(query.with_for_update(key_share=True)).all()
        transaction.update(deliveries, [self._after(transaction, r, outcomes[r.id]) for r in rows])
        settle(transaction, self._destinations, their_reviews)
        for row in rows:
            if isinstance(busy := outcomes[row.id], Busy) and busy.seconds:
                start_pause(transaction, row.destination, busy.seconds)

    def _after(self, transaction: Transaction, row: Row, outcome: Outcome) -> Values:
        assert not isinstance(outcome, Sent)
        kept = ("id", "progress", "due_at", "attempts", "outcome_unknown", "error", "failing_since")
        values = {name: getattr(row, name) for name in kept}
        values["lease_token"] = None
        if row.progress == DeliveryState.CANCELLED:
            return values
        if isinstance(outcome, Postponed):
            values["attempts"] -= 1
        else:
            values["error"] = storable(outcome.error)[:_ERROR_LENGTH]
            values["failing_since"] = row.failing_since or transaction.now
            values["outcome_unknown"] |= isinstance(outcome, Retry) and outcome.may_have_arrived
        seconds = 0.0 if isinstance(outcome, Refused) else self._wait(row, outcome)
        gives_up = values["attempts"] >= self._settings.ledger.delivery_attempts
        failed = gives_up or isinstance(outcome, Refused)
        return values | {
            "progress": DeliveryState.FAILED if failed else DeliveryState.PENDING,
            "due_at": transaction.now + timedelta(seconds=seconds),
        }

    def _wait(self, row: Row, outcome: Retry | Postponed) -> float:
        if outcome.seconds is not None and not isinstance(outcome, Busy):
            return outcome.seconds
        return max(outcome.seconds or 0, self._settings.ledger.backoff(row.attempts))


@kept
def _head(destination: str, attempts: int, size: int) -> sa.Executable:
    """Locks the first deliveries that are due at the parameter `now`."""
    origin = sa.select(replies.c.origin).where(ITS_REPLY).correlate(deliveries)
    return (
        sa.select(*deliveries.c["id", "review_pk", "kind", "idempotency_key", "revision", "text"])
        .add_columns(*deliveries.c["reasons", "decided_at", "attempts"])
        .add_columns(_MAY_HAVE_ARRIVED.label("may_have_arrived"), origin.label("origin"))
        .where(deliveries.c.destination == destination, deliveries.c.attempts < attempts)
        .where(is_due(sa.bindparam("now", type_=deliveries.c.due_at.type)))
        .order_by(*precedence(destination), deliveries.c.due_at, deliveries.c.id)
        .limit(size)
        .with_for_update(key_share=True, skip_locked=True)
    )


def _are_of(transaction: Transaction, ids: Collection[int]) -> sa.ColumnElement[bool]:
    """These deliveries' reviews. Whoever waits for a delivery's row locks its review's first."""
    theirs = sa.select(deliveries.c.review_pk).where(transaction.among(deliveries.c.id, ids))
    return reviews.c.id.in_(theirs)


def _read(row: Row, review: Review, queued_at: datetime) -> Delivery:
    """From a row of `_head`, as it is once leased."""
    return Delivery(
        id=row.id,
        kind=DeliveryKind(row.kind),
        idempotency_key=row.idempotency_key,
        review=review,
        revision=row.revision,
        text=row.text,
        origin=Origin(row.origin) if row.origin else None,
        reasons=read_reasons(row.reasons),
        queued_at=queued_at,
        decided_at=row.decided_at,
        attempt=row.attempts + 1,
        outcome_unknown=row.may_have_arrived,
    )
