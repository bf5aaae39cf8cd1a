"""What needs a person now, and whose turn it is to say so.

A channel has one turn for each kind of alert. Whoever takes it sends all that the channel hasn't
heard as one message, so however many workers and alerts there are, a kind gives a channel one
message in each quiet period.
"""

from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Any

import sqlalchemy as sa

from rejoinder.ledger.database import LedgerPart, Row, Transaction, chunks
from rejoinder.ledger.notifications.channels import Channel, note_outcome
from rejoinder.ledger.notifications.turns import LEASE, backoff, schedule
from rejoinder.ledger.schema.access import alerts
from rejoinder.ledger.schema.notifications import receipts, turns
from rejoinder.ledger.schema.reviews import reviews
from rejoinder.ledger.schema.topics import release_alerts, topics

_SURGE = "topic_surge"
_EVERY_KIND = "*"
_REMINDER = timedelta(hours=24)
# An alert about one app has a review, topic or release of it, or its id as the key.
_APP = sa.func.coalesce(
    sa.select(reviews.c.app_id).where(reviews.c.id == alerts.c.review_pk).scalar_subquery(),
    sa.select(topics.c.app_id)
    .where(alerts.c.kind == _SURGE, sa.cast(topics.c.id, sa.String) == alerts.c.key)
    .scalar_subquery(),
    sa.select(release_alerts.c.app_id)
    .where(release_alerts.c.alert_key == alerts.c.key)
    .scalar_subquery(),
    alerts.c.key,
)


@dataclass(frozen=True)
class Alert:
    kind: str
    key: str
    text: str
    raised_at: datetime


@dataclass(frozen=True)
class Turn:
    channel_id: str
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

    def count(self) -> int:
        return self._database.fetch(sa.select(sa.func.count()).select_from(alerts)).scalar_one()

    def is_due(self, channel: Channel) -> bool:
        with self._database.read() as transaction:
            return transaction.execute(_due_kind(transaction, channel)).first() is not None

    def take_turn(self, channel: Channel) -> Turn | None:
        """Lease a kind that has alerts to send. If the taker dies, they are sent again."""
        with self._database.write() as transaction:
            transaction.take_turn("alerts")
            if (due := transaction.execute(_due_kind(transaction, channel)).first()) is None:
                return None
            waiting = _unsent(transaction, channel).where(alerts.c.kind == due.kind)
            rows = transaction.execute(waiting.order_by(alerts.c.raised_at, alerts.c.key))
            turn = Turn(channel.id, due.kind, list(map(_read, rows)), due.failures or 0)
            is_leased = schedule(transaction, channel.id, turn.kind, LEASE, turn.failures)
        return turn if is_leased and turn.alerts else None

    def sent(self, turn: Turn, quiet: timedelta, problem: str | None = None) -> None:
        """With a `problem`, only some of the channel's recipients have it."""
        with self._database.write() as transaction:
            transaction.take_turn("alerts")
            if not note_outcome(transaction, turn.channel_id, problem):
                return
            receipt = {"channel_id": turn.channel_id, "kind": turn.kind, "sent_at": transaction.now}
            for keys in chunks([alert.key for alert in turn.alerts]):
                told = (alerts.c.kind == turn.kind) & transaction.among(alerts.c.key, keys)
                still_open = sa.select(alerts.c.key).where(told)
                # Only one that is being deleted is skipped.
                locked = still_open.with_for_update(read=True, key_share=True, skip_locked=True)
                rows = [receipt | {"key": key} for key in transaction.connection.scalars(locked)]
                transaction.upsert(receipts, rows)
            schedule(transaction, turn.channel_id, turn.kind, quiet, failures=0)

    def are_stuck(self, channel_id: str) -> bool:
        """Whether the last try at sending it some open alert failed."""
        failing = sa.exists().where(
            turns.c.channel_id == channel_id, turns.c.kind == alerts.c.kind, turns.c.failures > 0
        )
        return self._database.fetch(sa.select(failing)).scalar_one()

    def failed(self, turn: Turn, problem: str, asked_seconds: float = 0) -> None:
        """It is tried again, ever more slowly, for as long as its alerts are open.

        A wait that the channel asked for holds back every kind.
        """
        asked = timedelta(seconds=asked_seconds)
        wait = max(backoff(turn.failures), asked)
        with self._database.write() as transaction:
            transaction.take_turn("alerts")
            note_outcome(transaction, turn.channel_id, problem)
            schedule(transaction, turn.channel_id, _EVERY_KIND, asked, failures=0)
            schedule(transaction, turn.channel_id, turn.kind, wait, turn.failures + 1)


def raise_alert(transaction: Transaction, kind: str, key: str, text: str) -> None:
    row = {"kind": kind, "key": key, "text": text, "raised_at": transaction.now}
    raising = transaction.insertion(alerts).values(row)
    transaction.execute(
        raising.on_conflict_do_update(index_elements=alerts.primary_key, set_={"text": text})
    )


def _read(row: Row) -> Alert:
    return Alert(row.kind, row.key, row.text, row.raised_at)


def _unsent(transaction: Transaction, channel: Channel) -> sa.Select[*tuple[Any, ...]]:
    """A review is reported once; a lasting condition, once a day.

    What was open before the channel took alerts counts as sent at that moment.
    """
    sent_at: sa.ColumnElement[datetime] = receipts.c.sent_at
    if since := channel.alerts_since:
        assumed = sa.case((alerts.c.raised_at < since, sa.literal(since, sent_at.type)))
        sent_at = sa.func.coalesce(sent_at, assumed)
    lasting = alerts.c.review_pk.is_(None) & (sent_at < transaction.now - _REMINDER)
    its = (receipts.c.kind == alerts.c.kind) & (receipts.c.key == alerts.c.key)
    query = alerts.select().outerjoin(receipts, its & (receipts.c.channel_id == channel.id))
    if channel.plan.apps is not None:
        query = query.where(_APP.in_(channel.plan.apps))
    return query.where(sent_at.is_(None) | lasting)


def _due_kind(transaction: Transaction, channel: Channel) -> sa.Select[str, int | None]:
    every = turns.alias()
    is_asked_to_wait = sa.exists().where(
        every.c.channel_id == channel.id,
        every.c.kind == _EVERY_KIND,
        every.c.due_at > transaction.now,
    )
    return (
        _unsent(transaction, channel)
        .outerjoin(turns, (turns.c.channel_id == channel.id) & (turns.c.kind == alerts.c.kind))
        .with_only_columns(alerts.c.kind, turns.c.failures)
        .where(turns.c.due_at.is_(None) | (turns.c.due_at <= transaction.now), ~is_asked_to_wait)
        .limit(1)
    )
