"""The switch that stops all automatic posting. Replies that a person approves still go out."""

from dataclasses import dataclass
from datetime import datetime

import sqlalchemy as sa

from rejoinder.ledger.database import Database, Transaction, chunks
from rejoinder.ledger.delivery.destinations import Destinations
from rejoinder.ledger.reviews import transitions
from rejoinder.ledger.schema.desk import claims, pause, verdicts
from rejoinder.ledger.schema.reviews import IN_QUEUE, TO_DELIVER, deliveries, replies, reviews
from rejoinder.ledger.schema.states import Origin, State
from rejoinder.reasons import Reason


@dataclass(frozen=True)
class Pause:
    actor: str
    at: datetime


class PauseSwitch:
    def __init__(self, database: Database, destinations: Destinations) -> None:
        self._database = database
        self._destinations = destinations

    def current(self) -> Pause | None:
        with self._database.read() as transaction:
            row = transaction.execute(sa.select(pause)).one()
        return None if row.actor is None else Pause(row.actor, row.at)

    def set(self, actor: str) -> int:
        """Pause, hold the automatic replies that aren't fully sent, and say how many those were.

        Taking the row waits for every drafter that has read it, so none can approve afterwards.
        """
        with self._database.write() as transaction:
            if transaction.execute(sa.select(pause.c.actor).with_for_update()).scalar() is None:
                transaction.execute(pause.update().values(actor=actor, at=transaction.now))
            note = "Stopped by the pause."
            return withdraw_unsent(transaction, self._destinations, Reason.PAUSED, note, actor)

    def lift(self, *, redraft: bool = False) -> int:
        """Resume. With `redraft`, what only the pause held is decided again; says how many."""
        with self._database.write() as transaction:
            transaction.execute(pause.update().values(actor=None, at=None))
            if not redraft:
                return 0
            looked_at = sa.select(claims.c.review_pk).where(claims.c.until > transaction.now)
            rows = transitions.lock_reviews(
                transaction,
                sa.and_(IN_QUEUE, reviews.c.reasons == Reason.PAUSED),
                reviews.c.last_reply == 0,  # One that was withdrawn may be partly sent.
                reviews.c.id.not_in(looked_at),
                reviews.c.id.not_in(sa.select(verdicts.c.review_pk)),
            )
            for ids in chunks([row.id for row in rows]):
                transitions.cancel_deliveries(transaction, ids)
                transitions.move(transaction, ids, State.RECEIVED, attempts=0)
        return len(rows)


def withdraw_unsent(
    transaction: Transaction,
    destinations: Destinations,
    reason: Reason,
    note: str,
    actor: str | None,
    *among: sa.ColumnElement[bool],
) -> int:
    """Hold the automatic replies that aren't fully sent, and say how many those were."""
    automatic = sa.exists().where(
        replies.c.review_pk == reviews.c.id,
        replies.c.number == reviews.c.last_reply,
        replies.c.origin == Origin.AUTOMATIC,
    )
    unsent = reviews.c.id.in_(sa.select(deliveries.c.review_pk).where(TO_DELIVER))
    approved = reviews.c.state == State.APPROVED
    rows = transitions.lock_reviews(transaction, unsent, approved, automatic, *among)
    for chunk in chunks(rows):
        transitions.cancel_deliveries(transaction, [row.id for row in chunk])
        transitions.hold(
            transaction,
            destinations,
            [transitions.Hold(row, [reason]) for row in chunk],
            note,
            actor,
        )
    return len(rows)


def wait_for_drafters(transaction: Transaction) -> None:
    """Every later decision sees what this transaction writes. Call it before locking a review."""
    transaction.execute(sa.select(pause.c.actor).with_for_update())


def is_paused(transaction: Transaction) -> bool:
    """Stays true or false until the transaction ends. Call it before locking any review."""
    query = sa.select(pause.c.actor).with_for_update(read=True)
    return transaction.execute(query).scalar() is not None
