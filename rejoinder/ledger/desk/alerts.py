"""What needs a person now, and whose turn it is to say so.

A kind of alert has one turn. Whoever takes it sends all that are waiting as one message, so
however many workers and alerts there are, a kind gives one message in each quiet period.
"""

from dataclasses import dataclass
from datetime import datetime, timedelta

import sqlalchemy as sa

from rejoinder.ledger.database import LedgerPart, Row, Transaction, chunks
from rejoinder.ledger.schema.access import alert_turns, alerts

_EVERY_KIND = "*"
_LEASE = timedelta(minutes=1)
_REMINDER = timedelta(hours=24)
_FIRST_RETRY_SECONDS = 5
_LONGEST_RETRY_SECONDS = 900


@dataclass(frozen=True)
class Alert:
    kind: str
    key: str
    text: str
    raised_at: datetime


@dataclass(frozen=True)
class Turn:
    kind: str
    alerts: list[Alert]
    failures: int


class Alerts(LedgerPart):
    def raise_(self, kind: str, key: str, text: str) -> None:
        """Open an alert. Raising an open one only brings its text up to date.

        `kind` heads the message, so make it words: `stalled_sync` reads "Stalled sync".
        """
        with self._database.write() as transaction:
            raise_alert(transaction, kind, key, text)

    def clear(self, kind: str, key: str) -> None:
        """Close it, if it is open. One that hasn't been sent never will be."""
        named = (alerts.c.kind == kind) & (alerts.c.key == key)
        with self._database.read() as transaction:  # Mostly there is none: no need for a lock.
            if not transaction.execute(sa.select(sa.exists().where(named))).scalar():
                return
        self._database.change(alerts.delete().where(named))

    def open(self, *, about_reviews: bool = True) -> list[Alert]:
        """Oldest first."""
        query = alerts.select().order_by(alerts.c.raised_at, alerts.c.key)
        if not about_reviews:
            query = query.where(alerts.c.review_pk.is_(None))
        return list(map(_read, self._database.fetch(query)))

    def take_turn(self) -> Turn | None:
        """Lease a kind that has alerts to send. If the taker dies, they are sent again."""
        with self._database.read() as transaction:
            if transaction.execute(_due_kind(transaction)).first() is None:
                return None
        with self._database.write() as transaction:
            transaction.take_turn("alerts")
            if (due := transaction.execute(_due_kind(transaction)).first()) is None:
                return None
            waiting = alerts.select().where(alerts.c.kind == due.kind, _unsent(transaction))
            rows = transaction.execute(waiting.order_by(alerts.c.raised_at, alerts.c.key))
            turn = Turn(due.kind, list(map(_read, rows)), due.failures or 0)
            _schedule(transaction, turn.kind, _LEASE, turn.failures)
        return turn if turn.alerts else None

    def sent(self, turn: Turn, quiet: timedelta) -> None:
        with self._database.write() as transaction:
            transaction.take_turn("alerts")
            for keys in chunks([alert.key for alert in turn.alerts]):
                told = (alerts.c.kind == turn.kind) & transaction.among(alerts.c.key, keys)
                transaction.execute(alerts.update().where(told).values(sent_at=transaction.now))
            _schedule(transaction, turn.kind, quiet, failures=0)

    def are_stuck(self) -> bool:
        """Whether the last try at sending some open alert failed."""
        failing = (alert_turns.c.kind == alerts.c.kind) & (alert_turns.c.failures > 0)
        return self._database.fetch(sa.select(sa.exists().where(failing))).scalar_one()

    def failed(self, turn: Turn, asked_seconds: float = 0) -> None:
        """It is tried again, ever more slowly, for as long as its alerts are open.

        A wait that the chat asked for holds back every kind.
        """
        backoff = min(_FIRST_RETRY_SECONDS << turn.failures, _LONGEST_RETRY_SECONDS)
        seconds = max(backoff, asked_seconds)
        with self._database.write() as transaction:
            _schedule(transaction, _EVERY_KIND, timedelta(seconds=asked_seconds), failures=0)
            _schedule(transaction, turn.kind, timedelta(seconds=seconds), turn.failures + 1)


def raise_alert(transaction: Transaction, kind: str, key: str, text: str) -> None:
    row = {"kind": kind, "key": key, "text": text, "raised_at": transaction.now}
    raising = transaction.insertion(alerts).values(row)
    transaction.execute(
        raising.on_conflict_do_update(index_elements=alerts.primary_key, set_={"text": text})
    )


def _read(row: Row) -> Alert:
    return Alert(row.kind, row.key, row.text, row.raised_at)


def _unsent(transaction: Transaction) -> sa.ColumnElement[bool]:
    """A review is reported once; a lasting condition, once a day."""
    lasting = alerts.c.review_pk.is_(None) & (alerts.c.sent_at < transaction.now - _REMINDER)
    return alerts.c.sent_at.is_(None) | lasting


def _due_kind(transaction: Transaction) -> sa.Select[str, int | None]:
    due_at, every = alert_turns.c.due_at, alert_turns.alias()
    return (
        sa.select(alerts.c.kind, alert_turns.c.failures)
        .outerjoin(alert_turns, alert_turns.c.kind == alerts.c.kind)
        .where(_unsent(transaction), due_at.is_(None) | (due_at <= transaction.now))
        .where(~sa.exists().where(every.c.kind == _EVERY_KIND, every.c.due_at > transaction.now))
        .limit(1)
    )


def _schedule(transaction: Transaction, kind: str, wait: timedelta, failures: int) -> None:
    row = {"kind": kind, "due_at": transaction.now + wait, "failures": failures}
    transaction.upsert(alert_turns, [row])
