"""Pinned answers. An ended one is kept, so that its words can be kept out of history."""

from collections import defaultdict
from collections.abc import Mapping
from datetime import timedelta

import sqlalchemy as sa

from rejoinder.errors import UserError
from rejoinder.ledger.database import LedgerPart, Transaction
from rejoinder.ledger.reviews.entries import REVIEW_COLUMNS, read_review
from rejoinder.ledger.schema.reviews import replies, reviews
from rejoinder.ledger.schema.topics import topics
from rejoinder.ledger.schema.voice import pin_examples, pins
from rejoinder.ledger.topics.cache import read_topics, require_unchanged
from rejoinder.voice import Pin

_REMEMBERED = timedelta(days=30)
# A batch that was being drafted as the pin ended reaches the queue later, so it is cleared twice.
_SECOND_CLEARING = timedelta(minutes=1)


class Pins(LedgerPart):
    def add(self, pin: Pin) -> int:
        """Gives its id. Its examples are stored as pointers, so erasing one takes it out."""
        with self._database.write() as transaction:
            if pin.topic:
                require_unchanged(transaction, pin.topic)
            added = pins.insert().values(
                app_id=pin.app_id,
                text=pin.text,
                phrases=list(pin.phrases),
                topic_id=pin.topic and pin.topic.id,
                praise_too=pin.praise_too,
                until=pin.until,
                clear_at=pin.until,
                actor=pin.actor,
            )
            id_: int = transaction.execute(added.returning(pins.c.id)).scalar_one()
            examples = sa.select(sa.literal(id_), reviews.c.id).where(
                reviews.c.app_id == pin.app_id,
                reviews.c.review_id.in_([review.review_id for review in pin.examples]),
            )
            transaction.execute(
                pin_examples.insert().from_select(["pin_id", "review_pk"], examples)
            )
        return id_

    def recent(self) -> list[Pin]:
        """Those in force or lately ended, newest first."""
        with self._database.read() as transaction:
            return read_pins(transaction, pins.c.until > transaction.now - _REMEMBERED)

    def end(self, id_: int) -> None:
        with self._database.write() as transaction:
            in_force = pins.update().where(pins.c.id == id_, pins.c.until > transaction.now)
            ended = in_force.values(until=transaction.now, clear_at=transaction.now)
            if not transaction.execute(ended).rowcount:
                raise UserError(f"No pin {id_} is in force.")

    def to_clear(self) -> list[Pin]:
        """The ended pins whose drafts may still be in the queue."""
        with self._database.read() as transaction:
            return read_pins(transaction, pins.c.clear_at <= transaction.now)

    def cleared(self, pin: Pin) -> None:
        with self._database.write() as transaction:
            again = pin.until + _SECOND_CLEARING
            this = pins.update().where(pins.c.id == pin.id)
            transaction.execute(this.values(clear_at=again if again > transaction.now else None))


def read_pins(transaction: Transaction, condition: sa.ColumnElement[bool]) -> list[Pin]:
    rows = transaction.execute(sa.select(pins).where(condition).order_by(pins.c.id.desc())).all()
    examples = defaultdict(list)
    if rows:
        query = sa.select(*REVIEW_COLUMNS, pin_examples.c.pin_id).select_from(
            pin_examples.join(reviews).join(pins)
        )
        for row in transaction.execute(query.where(condition).order_by(reviews.c.id)):
            examples[row.pin_id].append(read_review(row))
    ids = {row.topic_id for row in rows} - {None}
    about = {t.id: t for t in read_topics(transaction, topics.c.id.in_(ids))} if ids else {}
    return [
        Pin(
            app_id=row.app_id,
            text=row.text,
            until=row.until,
            phrases=tuple(row.phrases),
            examples=tuple(examples[row.id]),
            praise_too=row.praise_too,
            actor=row.actor,
            id=row.id,
            topic=about.get(row.topic_id),
        )
        for row in rows
    ]


def echoing_a_pin(transaction: Transaction, reply_numbers: Mapping[int, int | None]) -> set[int]:
    """The reviews whose reply is mostly a recent pin's words, however a person touched it up."""
    pinned = read_pins(transaction, pins.c.until > transaction.now - _REMEMBERED)
    if not pinned:
        return set()
    written = transaction.execute(
        sa.select(reviews.c.id, reviews.c.app_id, replies.c.number, replies.c.text)
        .select_from(reviews.join(replies))
        .where(transaction.among(reviews.c.id, list(reply_numbers)))
    )
    return {
        row.id
        for row in written
        for pin in pinned
        if (row.app_id, row.number) == (pin.app_id, reply_numbers[row.id])
        and pin.is_echoed_by(row.text)
    }
