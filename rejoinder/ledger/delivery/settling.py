"""Whether a reply is posted, given how its deliveries went. The caller holds the reviews' locks.

Its store decides. With no store, it is posted once any destination has it, since any may be the
one that makes it public, and it goes to a person only when none can take it.
"""

from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence

import sqlalchemy as sa

from rejoinder.ledger.database import Row, Transaction
from rejoinder.ledger.delivery.due import TO_A_STORE
from rejoinder.ledger.reviews import transitions
from rejoinder.ledger.reviews.entries import read_reasons
from rejoinder.ledger.schema.reviews import deliveries, drafts, replies, reviews
from rejoinder.ledger.schema.states import DeliveryState, State
from rejoinder.ledger.sending import Destinations
from rejoinder.reasons import Reason
from rejoinder.records import Origin

OF_THE_LATEST_REPLY = sa.and_(
    deliveries.c.review_pk == reviews.c.id,
    deliveries.c.reply_number == reviews.c.last_reply,
    deliveries.c.revision == reviews.c.revision,
)
TO_SETTLE = reviews.c["id", "state", "last_reply"]
_GIVEN_UP = {DeliveryState.FAILED, DeliveryState.CANCELLED}


def settle(transaction: Transaction, destinations: Destinations, locked: Sequence[Row]) -> None:
    """`locked` are reviews, with at least the columns `TO_SETTLE`."""
    by_id = {
        review.id: review
        for review in locked
        if review.last_reply and review.state in (State.APPROVED, State.HELD)
    }
    posted, undelivered = [], []
    for id_, rows in _deciding(transaction, by_id).items():
        progress = {row.progress for row in rows}
        if DeliveryState.SENT in progress:
            posted.append(id_)
        elif progress <= _GIVEN_UP and by_id[id_].state == State.APPROVED:
            undelivered.append(rows[-1])
    if held := [id_ for id_ in posted if by_id[id_].state == State.HELD]:
        _release(transaction, held)
    transitions.mark_posted(transaction, posted)
    if undelivered:
        _hold(transaction, destinations, {row.review_pk: row for row in undelivered})


def send_again(
    transaction: Transaction, destinations: Destinations, review: Row, text: str, actor: str
) -> None:
    """Approve a held review's undelivered reply. It keeps its key, and goes where it is missing."""
    transitions.cancel_deliveries(transaction, [review.id])
    # A person now stands behind it, so the pause must not stop it.
    transaction.execute(
        replies.update()
        .where(replies.c.review_pk == review.id, replies.c.number == review.last_reply)
        .where(replies.c.origin == Origin.AUTOMATIC)
        .values(origin=Origin.APPROVED, actor=actor)
    )
    transitions.deliver_again(transaction, destinations, review, text)
    transitions.move(transaction, [review.id], State.APPROVED, actor=actor)
    approved = transitions.lock_reviews(transaction, reviews.c.id == review.id)
    settle(transaction, destinations, approved)


def _deciding(transaction: Transaction, ids: Collection[int]) -> dict[int, list[Row]]:
    """The deliveries that decide, for each review's latest reply."""
    if not ids:
        return {}
    to_store, to_others = defaultdict[int, list[Row]](list), defaultdict[int, list[Row]](list)
    for row in transaction.execute(
        sa.select(*deliveries.c["review_pk", "revision", "destination", "progress"])
        .add_columns(deliveries.c.text, deliveries.c.error, TO_A_STORE.label("to_a_store"))
        .where(OF_THE_LATEST_REPLY, transaction.among(reviews.c.id, ids))
        .order_by(deliveries.c.id)
    ):
        (to_store if row.to_a_store else to_others)[row.review_pk].append(row)
    return to_others | to_store


def _release(transaction: Transaction, ids: Collection[int]) -> None:
    """These replies were stopped too late, so the other destinations get them after all."""
    transitions.cancel_deliveries(transaction, ids)
    transaction.execute(
        deliveries.update()
        .where(transaction.among(deliveries.c.review_pk, ids))
        .where(sa.exists().where(OF_THE_LATEST_REPLY))
        .where(deliveries.c.progress == DeliveryState.CANCELLED)
        .values(transitions.waiting_again(transaction))
    )
    transitions.move(transaction, ids, State.APPROVED, note="It had gone out already.")


def _hold(transaction: Transaction, destinations: Destinations, failed: Mapping[int, Row]) -> None:
    """`failed` has the delivery that failed, by its review's id."""
    ids = list(failed)
    transitions.cancel_deliveries(transaction, ids, failed_too=False)
    drafted = sa.select(drafts.c.review_pk, drafts.c.revision, drafts.c.reasons).where(
        transaction.among(drafts.c.review_pk, ids)
    )
    earlier = {(pk, revision): why for pk, revision, why in transaction.execute(drafted)}
    by_note: dict[str, list[transitions.Hold]] = defaultdict(list)
    for review in transitions.lock_reviews(transaction, transaction.among(reviews.c.id, ids)):
        row = failed[review.id]
        why = read_reasons(earlier.get((review.id, row.revision), ""))
        held = transitions.Hold(review, (Reason.DELIVERY_FAILED, *why), row.text)
        by_note[f"{row.destination}: {row.error}"].append(held)
    for note, holds in by_note.items():
        transitions.hold(transaction, destinations, holds, note)
