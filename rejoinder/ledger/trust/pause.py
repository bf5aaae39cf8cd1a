"""The switch that stops all automatic posting. Replies that a person approves still go out."""

from dataclasses import dataclass
from datetime import datetime

import sqlalchemy as sa

from rejoinder.ledger.desk.redrafting import redraft_where
from rejoinder.ledger.schema.desk import pause
from rejoinder.ledger.schema.reviews import reviews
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
        """Resume. With `redraft`, what only the pause held gets a new draft; says how many."""
        with self._database.write() as transaction:
            transaction.execute(pause.update().values(actor=None, at=None))
            return redraft_where(transaction, reviews.c.reasons == Reason.PAUSED) if redraft else 0
