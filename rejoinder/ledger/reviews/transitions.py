"""The changes of state that several jobs share. The caller holds the reviews' row locks."""

import hashlib
from collections.abc import Collection, Sequence
from dataclasses import dataclass

import sqlalchemy as sa

from rejoinder.ledger.database import Row, Transaction, Values
from rejoinder.ledger.delivery.store_replies import with_stores
from rejoinder.ledger.reviews.duplicate_key import duplicate_key
from rejoinder.ledger.reviews.entries import stored_reasons
from rejoinder.ledger.schema.desk import pause
from rejoinder.ledger.schema.reviews import TO_DELIVER, deliveries, events, replies, reviews
from rejoinder.ledger.schema.states import DeliveryKind, DeliveryState, State
from rejoinder.ledger.sending import Destinations
from rejoinder.reasons import Reason
from rejoinder.records import Origin
from rejoinder.text.folding import folded

NO_LEASE = {"lease_token": None, "lease_until": None}
_UNRATED = 3
_NOT_SENSITIVE = 10


@dataclass(frozen=True)
class Hold:
    review: Row
    reasons: Sequence[Reason]
    draft: str | None = None


@dataclass(frozen=True)
class Approval:
    review: Row
    text: str
    origin: Origin


def lock_reviews(
    transaction: Transaction, *conditions: sa.ColumnElement[bool] | sa.TextClause
) -> Sequence[Row]:
    """Whole rows, locked in the order of their ids."""
    query = sa.select(reviews).where(*conditions).order_by(reviews.c.id)
    return transaction.execute(query.with_for_update(key_share=True)).all()


def move(
    transaction: Transaction,
    ids: Collection[int],
    state: State,
    *,
    actor: str | None = None,
    note: str | None = None,
    **values: object,
) -> None:
    """Put reviews in a state other than held, and append the event."""
    if ids:
        chosen = reviews.update().where(transaction.among(reviews.c.id, ids))
        transaction.execute(chosen.values({"state": state, "reasons": "", **NO_LEASE, **values}))
        append_events(transaction, ids, actor=actor, note=note)


def append_events(
    transaction: Transaction,
    ids: Collection[int],
    *,
    actor: str | None = None,
    note: str | None = None,
) -> None:
    """Record the state and revision that these reviews now have."""
    if not ids:
        return
    told = {"at": transaction.now, "actor": actor, "note": note}
    happened = sa.select(
        reviews.c.id,
        reviews.c.revision,
        reviews.c.state,
        *(sa.literal(value, events.c[name].type) for name, value in told.items()),
    ).where(transaction.among(reviews.c.id, ids))
    transaction.execute(
        events.insert().from_select(["review_pk", "revision", "state", *told], happened)
    )


def hold(
    transaction: Transaction,
    destinations: Destinations,
    holds: Sequence[Hold],
    note: str | None = None,
    actor: str | None = None,
) -> None:
    """Hand reviews to a person, and escalate them."""
    changes = [
        {
            "id": held.review.id,
            "state": State.HELD,
            "reasons": stored_reasons(held.reasons),
            "urgency": (held.review.rating or _UNRATED)
            + (0 if Reason.SENSITIVE in held.reasons else _NOT_SENSITIVE),
            "duplicate_key": duplicate_key(held.review, held.reasons),
            **NO_LEASE,
        }
        for held in holds
    ]
    transaction.update(reviews, changes)
    append_events(transaction, [held.review.id for held in holds], actor=actor, note=note)
    escalations = [
        row
        for held in holds
        for row in _deliveries(
            transaction,
            destinations,
            held.review,
            DeliveryKind.ESCALATION,
            held.draft,
            held.reasons,
        )
    ]
    transaction.insert(transaction.insertion(deliveries).on_conflict_do_nothing(), escalations)


def approve(
    transaction: Transaction,
    destinations: Destinations,
    approvals: Sequence[Approval],
    actor: str | None = None,
) -> None:
    """Commit each reply's exact text, with its deliveries, before anything can send it."""
    destinations = with_stores(transaction, destinations)
    written, to_send, with_nowhere_to_go = [], [], []
    for approval in approvals:
        review = approval.review
        written.append(
            {
                "review_pk": review.id,
                "number": review.last_reply + 1,
                "revision": review.revision,
                "text": approval.text,
                "search_text": folded(approval.text),
                "origin": approval.origin,
                "actor": actor,
                "replied_at": transaction.now,
            }
        )
        rows = _deliveries(transaction, destinations, review, DeliveryKind.REPLY, approval.text)
        to_send += rows
        if not rows:
            with_nowhere_to_go.append(review.id)
    transaction.insert(replies, written)
    transaction.insert(deliveries, to_send)
    ids = [approval.review.id for approval in approvals]
    move(transaction, ids, State.APPROVED, actor=actor, last_reply=reviews.c.last_reply + 1)
    mark_posted(transaction, with_nowhere_to_go)


def mark_posted(transaction: Transaction, ids: Collection[int]) -> None:
    move(transaction, ids, State.POSTED, replied_revision=reviews.c.revision)


def cancel_deliveries(transaction: Transaction, ids: Collection[int]) -> None:
    """Stop what is still to be sent for these reviews. A request in flight can't be stopped."""
    if not ids:
        return
    theirs = transaction.among(deliveries.c.review_pk, ids)
    in_flight = deliveries.c.progress == DeliveryState.SENDING
    transaction.execute(
        deliveries.update()
        .where(theirs, TO_DELIVER)
        .values(
            progress=DeliveryState.CANCELLED,
            outcome_unknown=deliveries.c.outcome_unknown | in_flight,
        )
    )


def _deliveries(
    transaction: Transaction,
    destinations: Destinations,
    review: Row,
    kind: DeliveryKind,
    text: str | None,
    reasons: Sequence[Reason] = (),
) -> list[Values]:
    names = () if review.synthetic else destinations(kind, review.app_id)
    if not names:
        return []
    identity = [review.app_id, review.review_id, review.revision, kind, review.last_reply, text]
    key = hashlib.sha256("\0".join(map(str, identity)).encode()).hexdigest()[:32]
    return [
        {
            "review_pk": review.id,
            "revision": review.revision,
            "kind": kind,
            "reply_number": review.last_reply + 1 if kind is DeliveryKind.REPLY else None,
            "destination": destination,
            "idempotency_key": key,
            "text": text,
            "reasons": stored_reasons(reasons),
            "progress": DeliveryState.PENDING,
            "due_at": transaction.now,
            "attempts": 0,
            "outcome_unknown": False,
            "decided_at": transaction.now,
        }
        for destination in names
    ]


def wait_for_drafters(transaction: Transaction) -> None:
    """Every later decision sees what this transaction writes. Call it before locking a review."""
    transaction.execute(sa.select(pause.c.actor).with_for_update())


def keep_app_states(transaction: Transaction) -> None:
    """The other side of `wait_for_drafters`: no app's state changes until this transaction ends."""
    transaction.execute(sa.select(pause.c.actor).with_for_update(read=True))
