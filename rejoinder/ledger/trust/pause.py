"""The switch that stops all automatic posting. Replies that a person approves still go out."""

from dataclasses import dataclass
from datetime import datetime

import sqlalchemy as sa

from rejoinder.ledger.database import chunks
from rejoinder.ledger.reviews import transitions
from rejoinder.ledger.schema.desk import claims, pause, verdicts
from rejoinder.ledger.schema.reviews import IN_QUEUE, reviews
from rejoinder.ledger.schema.states import State
from rejoinder.ledger.trust.router import RoutedPart
from rejoinder.reasons import Reason


@dataclass(frozen=True)
class Pause:
    actor: str
    at: datetime


class PauseSwitch(RoutedPart):
    def current(self) -> Pause | None:
        row = self._database.fetch(sa.select(pause)).one()
        return None if row.actor is None else Pause(row.actor, row.at)

    def set(self, actor: str) -> int:
        """Pause, hold the automatic replies that aren't fully sent, and say how many those were.

        Taking the row waits for every drafter that has read it, so none can approve afterwards.
        """
        with self._database.write() as transaction:
            if transaction.execute(sa.select(pause.c.actor).with_for_update()).scalar() is None:
                transaction.execute(pause.update().values(actor=actor, at=transaction.now))
            return self._router.withdraw(transaction, "Stopped by the pause.", actor)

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
