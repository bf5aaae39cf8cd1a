"""Kafka messages that weren't reviews, kept whole until they are replayed or discarded."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, fields
from datetime import datetime, timedelta

import sqlalchemy as sa

from rejoinder.ledger.database import LedgerPart, Row
from rejoinder.ledger.schema.reviews import TO_ANNOUNCE, dead_letters

# Few, since each may be a megabyte.
_AT_ONCE = 50
_ANNOUNCING_LEASE = timedelta(seconds=20)


@dataclass(frozen=True)
class DeadLetter:
    topic: str
    partition: int
    offset: int
    timestamp_ms: int
    key: bytes | None
    value: bytes
    reason: str
    id: int = 0
    stored_at: datetime | None = None


class DeadLetters(LedgerPart):
    def keep(self, letters: Sequence[DeadLetter]) -> None:
        """A message is kept once, however often it is read."""
        if not letters:
            return
        with self._database.write() as transaction:
            now = {"stored_at": transaction.now, "announce_at": transaction.now}
            rows = [{k: v for k, v in vars(one).items() if k != "id"} | now for one in letters]
            transaction.take_turn("dead letters")
            transaction.execute(transaction.insertion(dead_letters).on_conflict_do_nothing(), rows)

    def get(self, id_: int) -> DeadLetter | None:
        row = self._database.fetch(dead_letters.select().where(dead_letters.c.id == id_)).first()
        return _read(row) if row else None

    def all(self) -> Iterator[DeadLetter]:
        """Oldest first. No transaction stays open between them."""
        query, after = dead_letters.select().order_by(dead_letters.c.id).limit(_AT_ONCE), 0
        while True:
            rows = self._database.fetch(query.where(dead_letters.c.id > after)).all()
            if not rows:
                return
            yield from map(_read, rows)
            after = rows[-1].id

    def count(self) -> int:
        return self._database.fetch(sa.select(sa.func.count(dead_letters.c.id))).scalar_one()

    def remove(self, id_: int) -> None:
        self._database.change(dead_letters.delete().where(dead_letters.c.id == id_))

    def lease_unannounced(self) -> list[DeadLetter]:
        """Lease some that the dead-letter topic lacks. They come back unless they are marked."""
        with self._database.write() as transaction:
            rows = transaction.execute(
                dead_letters.select()
                .where(TO_ANNOUNCE, dead_letters.c.announce_at <= transaction.now)
                .order_by(dead_letters.c.id)
                .limit(_AT_ONCE)
                .with_for_update(skip_locked=True)
            ).all()
            until = transaction.now + _ANNOUNCING_LEASE
            transaction.update(dead_letters, [{"id": r.id, "announce_at": until} for r in rows])
        return list(map(_read, rows))

    def mark_announced(self, ids: Collection[int]) -> None:
        with self._database.write() as transaction:
            chosen = dead_letters.update().where(transaction.among(dead_letters.c.id, ids))
            transaction.execute(chosen.values(announce_at=None))


def _read(row: Row) -> DeadLetter:
    return DeadLetter(**{column.name: getattr(row, column.name) for column in fields(DeadLetter)})
