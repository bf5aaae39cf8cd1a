"""The changes of state that several jobs share. The caller holds the reviews' row locks."""

import hashlib
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import sqlalchemy as sa

from rejoinder.ledger.database import Row, Transaction, Values
from rejoinder.ledger.delivery.due import TO_A_STORE
from rejoinder.ledger.delivery.store_replies import with_stores
from rejoinder.ledger.reviews.duplicate_key import duplicate_key
from rejoinder.ledger.reviews.entries import stored_reasons
from rejoinder.ledger.schema.desk import pause
from rejoinder.ledger.schema.reviews import (
    ITS_READING,
    TO_DELIVER,
    deliveries,
    events,
    readings,
    replies,
    reviews,
)
from rejoinder.ledger.schema.states import DeliveryKind, DeliveryState, State
from rejoinder.ledger.sending import Destinations
from rejoinder.ledger.statements import Query, among_given, kept
from rejoinder.reasons import URGENT, Reason
from rejoinder.records import Origin
from rejoinder.text.folding import folded

NO_LEASE = {"lease_token": None, "lease_until": None}
UNSENT = deliveries.c.progress.not_in([DeliveryState.SENT, DeliveryState.CANCELLED])
CANCELLED = {
    "progress": DeliveryState.CANCELLED,
    # A request in flight can't be stopped.
    "outcome_unknown": deliveries.c.outcome_unknown
    | (deliveries.c.progress == DeliveryState.SENDING),
}
_IS_CANCELLED = deliveries.c.progress == DeliveryState.CANCELLED
_CHOSEN = among_given(reviews.c.id)
_OF_AN_EVENT = tuple(reviews.c["id", "revision", "state"])
_NEXT_REPLY = reviews.c.last_reply + 1
_READ_AS = (
    sa.select(*readings.c["review_pk", "subjects", "language"])
    .join(reviews, ITS_READING)
    .where(_CHOSEN)
)
_SHARING_THE_PAUSE = sa.select(pause.c.actor).with_for_update(read=True)
_UNRATED = 3
_NOT_URGENT = 10
_INDEXED_BYTES = 600  # PostgreSQL takes 2,700 for an index's whole row.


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
    transaction: Transaction,
    *conditions: sa.ColumnElement[bool] | sa.TextClause,
    columns: Iterable[sa.ColumnElement[Any]] = reviews.c,
) -> Sequence[Row]:
    return transaction.execute(locking(*conditions, columns=columns)).all()


def locking(
    *conditions: sa.ColumnElement[bool] | sa.TextClause, columns: Iterable[sa.ColumnElement[Any]]
) -> Query:
    """Reviews are locked in the order of their ids."""
    query = sa.select(*columns).where(*conditions).order_by(reviews.c.id)
    return query.with_for_update(key_share=True)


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
    if not ids:
        return
    ended = [*NO_LEASE, "held_subjects", "held_language", "held_text"]
    if state not in (State.RECEIVED, State.DRAFTING):  # A snooze outlasts only a new draft.
        ended.append("snoozed_until")
    if "erased_at" in values:
        ended += ["assignee", "team_tags"]
    changes = {"state": state, "reasons": "", **dict.fromkeys(ended), **values}
    computed = {name: one for name, one in changes.items() if isinstance(one, sa.ColumnElement)}
    given = {f"new_{name}": one for name, one in changes.items() if name not in computed}
    given |= _told(transaction, ids, actor, note)
    change = _moving(tuple(changes), **computed)
    transaction.change_then(change, _OF_AN_EVENT, _events_of, given)


@kept
def _moving(names: tuple[str, ...], **computed: sa.ColumnElement[Any]) -> sa.Update:
    """It is built again for each new expression, so a batch's are constants."""
    values = {name: computed.get(name, sa.bindparam(f"new_{name}")) for name in names}
    return reviews.update().where(_CHOSEN).values(values)


def append_events(
    transaction: Transaction,
    ids: Collection[int],
    *,
    actor: str | None = None,
    note: str | None = None,
) -> None:
    """Record the state and revision that these reviews now have."""
    if ids:
        transaction.execute(_APPENDING, _told(transaction, ids, actor, note))


def _told(
    transaction: Transaction, ids: Collection[int], actor: str | None, note: str | None
) -> dict[str, object]:
    return {"ids": ids, "its_at": transaction.now, "its_actor": actor, "its_note": note}


def _events_of(rows: sa.FromClause) -> sa.Insert:
    told = events.c["at", "actor", "note"]
    happened = sa.select(rows, *(sa.bindparam(f"its_{c.name}", type_=c.type) for c in told))
    return events.insert().from_select(["review_pk", "revision", "state", *told], happened)


_APPENDING = _events_of(sa.select(*_OF_AN_EVENT).where(_CHOSEN).subquery())


def hold(
    transaction: Transaction,
    destinations: Destinations,
    holds: Sequence[Hold],
    note: str | None = None,
    actor: str | None = None,
) -> None:
    """Hand reviews to a person, and escalate them."""
    put_in_queue(transaction, holds, note, actor)
    escalations = [
        row
        for held in holds
        for row in _deliveries(
            transaction,
            destinations,
            held.review,
            DeliveryKind.ESCALATION,
            held.review.last_reply,
            held.draft,
            held.reasons,
        )
    ]
    _add_deliveries(transaction, escalations)


def hold_again(transaction: Transaction, holds: Sequence[Hold], note: str, actor: str) -> None:
    """Put back what a person took out of the queue. Only an unsent escalation is sent now."""
    put_in_queue(transaction, holds, note, actor)
    latest = (
        sa.select(sa.func.max(deliveries.c.id))
        .join(reviews)
        .where(transaction.among(reviews.c.id, [held.review.id for held in holds]))
        .where(deliveries.c.revision == reviews.c.revision)
        .where(deliveries.c.kind == DeliveryKind.ESCALATION)
        .group_by(deliveries.c.review_pk, deliveries.c.destination)
        .correlate(None)
    )
    unsent = deliveries.update().where(deliveries.c.id.in_(latest), _IS_CANCELLED)
    transaction.execute(unsent.values(waiting_again(transaction)))


def put_in_queue(
    transaction: Transaction, holds: Sequence[Hold], note: str | None, actor: str | None
) -> None:
    if not (ids := [held.review.id for held in holds]):
        return
    rows = transaction.execute(_READ_AS, {"ids": ids})
    read = {id_: {"held_subjects": about, "held_language": code} for id_, about, code in rows}
    changes = [
        {
            "id": held.review.id,
            "state": State.HELD,
            "reasons": stored_reasons(held.reasons),
            "urgency": (held.review.rating or _UNRATED)
            + (_NOT_URGENT if URGENT.isdisjoint(held.reasons) else 0),
            "duplicate_key": duplicate_key(held.review, held.reasons),
            "held_text": _text_to_index(held.review),
            **read.get(held.review.id, {"held_subjects": None, "held_language": None}),
            **NO_LEASE,
        }
        for held in holds
    ]
    transaction.update(reviews, changes)
    append_events(transaction, ids, actor=actor, note=note)


def _text_to_index(review: Row) -> str | None:
    fits = not review.last_reply and len(review.search_text.encode()) <= _INDEXED_BYTES
    return review.search_text if fits else None


def approve(
    transaction: Transaction,
    destinations: Destinations,
    approvals: Sequence[Approval],
    actor: str | None = None,
) -> None:
    """Commit each reply's exact text, with its deliveries, before anything can send it."""
    if not approvals:
        return
    destinations = with_stores(transaction, destinations)
    # An earlier reply that some destination still lacks mustn't arrive after this one.
    cancel_deliveries(transaction, [one.review.id for one in approvals if one.review.last_reply])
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
        rows = _deliveries(
            transaction, destinations, review, DeliveryKind.REPLY, review.last_reply, approval.text
        )
        to_send += rows
        if not rows:
            with_nowhere_to_go.append(review.id)
    transaction.insert(replies, written)
    transaction.insert(deliveries, to_send)
    ids = [approval.review.id for approval in approvals]
    move(transaction, ids, State.APPROVED, actor=actor, last_reply=_NEXT_REPLY)
    mark_posted(transaction, with_nowhere_to_go)


def mark_posted(transaction: Transaction, ids: Collection[int]) -> None:
    move(transaction, ids, State.POSTED, replied_revision=reviews.c.revision)


def cancel_deliveries(
    transaction: Transaction, ids: Collection[int], *, failed_too: bool = True
) -> None:
    """Stop what is still to be sent for these reviews. One that failed can't be retried then."""
    if ids:
        theirs = deliveries.update().where(transaction.among(deliveries.c.review_pk, ids))
        transaction.execute(theirs.where(UNSENT if failed_too else TO_DELIVER).values(CANCELLED))


def deliver_again(
    transaction: Transaction, destinations: Destinations, review: Row, text: str
) -> None:
    """Have its latest reply sent to each of today's destinations that lacks it.

    A store that it was meant for stays among them, so that it can't count as posted without it.
    """
    meant_for = sa.select(deliveries.c.destination).where(
        deliveries.c.review_pk == review.id,
        deliveries.c.reply_number == review.last_reply,
        TO_A_STORE,
    )
    today = with_stores(transaction, destinations)(DeliveryKind.REPLY, review.app_id)
    names = sorted({*today, *transaction.connection.scalars(meant_for)})
    rows = _deliveries(
        transaction, lambda *_: names, review, DeliveryKind.REPLY, review.last_reply - 1, text
    )
    _add_deliveries(transaction, rows)


def waiting_again(transaction: Transaction) -> dict[str, object]:
    """The values that give a delivery a fresh start."""
    now = sa.literal(transaction.now, deliveries.c.due_at.type)
    may_be_in_flight = deliveries.c.lease_token.is_not(None) | (
        TO_A_STORE & deliveries.c.outcome_unknown
    )
    return {
        "progress": DeliveryState.PENDING,
        "due_at": sa.case((may_be_in_flight, deliveries.c.due_at), else_=now),
        "attempts": 0,
        **dict.fromkeys(("lease_token", "error", "failing_since")),
    }


def _add_deliveries(transaction: Transaction, rows: Sequence[Values]) -> None:
    """One that was cancelled is sent after all. One that has arrived isn't sent twice."""
    if rows:
        adding = transaction.insertion(deliveries)
        renewed = waiting_again(transaction) | {"reasons": adding.excluded.reasons}
        identity = deliveries.c["review_pk", "idempotency_key", "destination"]
        adding = adding.on_conflict_do_update(
            index_elements=identity, set_=renewed, where=_IS_CANCELLED
        )
        transaction.insert(adding, rows)


def _deliveries(
    transaction: Transaction,
    destinations: Destinations,
    review: Row,
    kind: DeliveryKind,
    replies_before: int,
    text: str | None,
    reasons: Sequence[Reason] = (),
) -> list[Values]:
    names = () if review.synthetic else destinations(kind, review.app_id)
    if not names:
        return []
    identity = [review.app_id, review.review_id, review.revision, kind, replies_before, text]
    key = hashlib.sha256("\0".join(map(str, identity)).encode()).hexdigest()[:32]
    return [
        {
            "review_pk": review.id,
            "revision": review.revision,
            "kind": kind,
            "reply_number": replies_before + 1 if kind is DeliveryKind.REPLY else None,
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
    transaction.execute(_SHARING_THE_PAUSE)
