"""The rows of files that weren't reviews. Nothing is thrown away."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime

import sqlalchemy as sa

from rejoinder.ledger.database import LedgerPart, chunks
from rejoinder.ledger.schema.reviews import rejects
from rejoinder.records import storable


@dataclass(frozen=True)
class Reject:
    source: str
    position: str
    reason: str
    payload: bytes
    id: int | None = None
    rejected_at: datetime | None = None


class Rejects(LedgerPart):
    def keep(self, given: Sequence[Reject]) -> None:
        """The same input at the same place is kept once, however often it is read."""
        for chunk in chunks(given):
            with self._database.write() as transaction:
                rows = [
                    {
                        "fingerprint": _fingerprint(reject),
                        "source": storable(reject.source),
                        "position": storable(reject.position),
                        "reason": storable(reject.reason),
                        "payload": reject.payload,
                        "rejected_at": transaction.now,
                    }
                    for reject in chunk
                ]
                transaction.take_turn("rejects")
                transaction.execute(transaction.insertion(rejects).on_conflict_do_nothing(), rows)

    def page(self, limit: int = 50, *, after: int = 0, source: str | None = None) -> list[Reject]:
        """Oldest first, from the one after the id `after`."""
        query = sa.select(rejects).where(rejects.c.id > after).order_by(rejects.c.id).limit(limit)
        if source is not None:
            query = query.where(rejects.c.source == source)
        return [
            Reject(row.source, row.position, row.reason, row.payload, row.id, row.rejected_at)
            for row in self._database.fetch(query)
        ]

    def count(self) -> int:
        return self._database.fetch(sa.select(sa.func.count(rejects.c.id))).scalar_one()

    def remove(self, ids: Sequence[int]) -> None:
        """Forget those that have been put right."""
        for chunk in chunks(ids):
            with self._database.write() as transaction:
                transaction.execute(rejects.delete().where(transaction.among(rejects.c.id, chunk)))


def _fingerprint(reject: Reject) -> str:
    return hashlib.sha256(
        ascii((reject.source, reject.position)).encode() + reject.payload
    ).hexdigest()
