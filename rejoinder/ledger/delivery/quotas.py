"""The stores' quotas, which every process on the ledger draws from.

A window rolls, so it also keeps within a store that counts by the clock's hour or day.
"""

from dataclasses import dataclass
from datetime import datetime, timedelta

import sqlalchemy as sa

from rejoinder.ledger.database import LedgerPart, Transaction
from rejoinder.ledger.schema.stores import store_calls

# The store counts a request a little later than we do.
_TRAVEL = timedelta(minutes=1)


@dataclass(frozen=True)
class Quota:
    name: str
    limit: int
    window: timedelta


class Quotas(LedgerPart):
    """`reserve` is the share of a quota that the caller leaves for more urgent work."""

    def spend(self, quota: Quota, reserve: float = 0) -> datetime | None:
        """Count one request, or else say when there will be room for it."""
        with self._database.write() as transaction:
            transaction.take_turn(quota.name)
            over = (store_calls.c.quota == quota.name) & (store_calls.c.until <= transaction.now)
            transaction.execute(store_calls.delete().where(over))
            if until := _spent_until(transaction, quota, reserve):
                return until
            _add(transaction, quota.name, quota.window + _TRAVEL, is_pause=False)
        return None

    def pause(self, quota: Quota, seconds: float) -> None:
        with self._database.write() as transaction:
            start_pause(transaction, quota.name, seconds)

    def spent_until(self, quota: Quota, reserve: float = 0) -> datetime | None:
        with self._database.read() as transaction:
            return _spent_until(transaction, quota, reserve)

    def wait(self, quota: Quota) -> float:
        """The seconds until there is room for a request."""
        with self._database.read() as transaction:
            until = _spent_until(transaction, quota, reserve=0) or transaction.now
            return (until - transaction.now).total_seconds()

    def left(self, quota: Quota) -> int:
        with self._database.read() as transaction:
            spent = sa.select(sa.func.count()).where(
                store_calls.c.quota == quota.name,
                store_calls.c.is_pause == sa.false(),
                store_calls.c.until > transaction.now,
            )
            return quota.limit - transaction.execute(spent).scalar_one()


def start_pause(transaction: Transaction, name: str, seconds: float) -> None:
    """`name` is a quota's, or a destination's."""
    over = (store_calls.c.quota == name) & (store_calls.c.until <= transaction.now)
    transaction.take_turn(name)
    transaction.execute(store_calls.delete().where(over))
    _add(transaction, name, timedelta(seconds=seconds), is_pause=True)


def end_pause(transaction: Transaction, name: str) -> None:
    transaction.take_turn(name)
    transaction.execute(store_calls.delete().filter_by(quota=name, is_pause=True))


def _add(transaction: Transaction, name: str, lasting: timedelta, *, is_pause: bool) -> None:
    until = transaction.now + lasting
    transaction.execute(store_calls.insert().values(quota=name, is_pause=is_pause, until=until))


def _spent_until(transaction: Transaction, quota: Quota, reserve: float) -> datetime | None:
    latest_first = (
        sa.select(store_calls.c.until)
        .where(store_calls.c.quota == quota.name, store_calls.c.until > transaction.now)
        .order_by(store_calls.c.until.desc())
        .limit(1)
    )
    allowed = quota.limit - int(quota.limit * reserve)
    pause = latest_first.where(store_calls.c.is_pause == sa.true())
    one_too_many = latest_first.where(store_calls.c.is_pause == sa.false()).offset(allowed - 1)
    ends: list[datetime | None] = list(map(transaction.connection.scalar, (pause, one_too_many)))
    return max(filter(None, ends), default=None)
