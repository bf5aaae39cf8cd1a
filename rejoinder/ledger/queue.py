"""The reviews that wait for a person, and what a person does with them."""

from collections.abc import Callable

import sqlalchemy as sa

from rejoinder.errors import UserError
from rejoinder.ledger import moves
from rejoinder.ledger.database import Database, Row, Transaction
from rejoinder.ledger.entries import Entry
from rejoinder.ledger.history import record_changes
from rejoinder.ledger.lookup import has_key, read_entry, select_entries
from rejoinder.ledger.routing import Routing
from rejoinder.ledger.states import DeliveryState, Origin, State
from rejoinder.ledger.tables import IN_QUEUE, deliveries, reviews
from rejoinder.policy import AppPolicy, reply_length
from rejoinder.reasons import Reason
from rejoinder.records import ReviewKey


class StaleActionError(UserError):
    """The review isn't as the person saw it, so nothing was changed."""


class Queue:
    def __init__(
        self, database: Database, routing: Routing, policy: Callable[[str], AppPolicy]
    ) -> None:
        self._database = database
        self._routing = routing
        self._policy = policy

    def page(
        self,
        limit: int = 50,
        offset: int = 0,
        *,
        app_id: str | None = None,
        reason: Reason | None = None,
    ) -> list[Entry]:
        """Most urgent first: sensitive, then low stars, then oldest."""
        order = (reviews.c.urgency, reviews.c.written_at, reviews.c.id)
        ids = sa.select(reviews.c.id).where(_waiting(app_id, reason)).order_by(*order)
        chosen = reviews.c.id.in_(ids.limit(limit).offset(offset).correlate(None))
        with self._database.read() as transaction:
            rows = transaction.execute(select_entries().where(chosen).order_by(*order)).all()
        return list(map(read_entry, rows))

    def count(self, *, app_id: str | None = None, reason: Reason | None = None) -> int:
        query = sa.select(sa.func.count()).select_from(reviews).where(_waiting(app_id, reason))
        with self._database.read() as transaction:
            return transaction.execute(query).scalar_one()

    def approve(
        self, key: ReviewKey, text: str | None = None, *, actor: str, revision: int | None = None
    ) -> Origin:
        """Send `text`, or else the entry's `proposal`. Only a person's own words become history.

        With `revision`, it is refused if the reviewer has edited the review since that one.
        """
        with self._database.write() as transaction:
            review = _lock_held(transaction, key, revision)
            entry = read_entry(transaction.execute(select_entries().where(has_key(key))).one())
            text = self._checked(entry, entry.proposal if text is None else text)
            if entry.undelivered and entry.undelivered.text == text:
                _send_again(transaction, review, actor)
                return entry.undelivered.origin
            origin = _origin(entry, text)
            moves.cancel_deliveries(transaction, [review.id])
            moves.approve(transaction, self._routing, [moves.Approval(review, text, origin)], actor)
            if origin.is_history:
                record_changes(transaction, {review.id: review.last_reply + 1})
        return origin

    def dismiss(self, key: ReviewKey, *, actor: str, revision: int | None = None) -> None:
        """Leave it unanswered. It comes back only if the reviewer edits it."""
        with self._database.write() as transaction:
            review = _lock_held(transaction, key, revision)
            moves.cancel_deliveries(transaction, [review.id])
            moves.move(transaction, [review.id], State.DISMISSED, actor=actor)

    def _checked(self, entry: Entry, text: str | None) -> str:
        if text is None:
            raise UserError(f"Review {entry.review.review_id} has no draft. Write a reply for it.")
        text = text.replace("\0", "").replace("\r\n", "\n").encode(errors="ignore").decode().strip()
        if not text:
            raise UserError("The reply is empty. To leave a review unanswered, dismiss it.")
        limit = self._policy(entry.review.app_id).reply_limit(entry.review)
        if (length := reply_length(text)) > limit:
            raise UserError(
                f"The reply has {length:,} characters and the store takes {limit:,}. "
                f"Shorten it by {length - limit:,}."
            )
        return text


def _waiting(app_id: str | None, reason: Reason | None) -> sa.ColumnElement[bool]:
    conditions = []
    if app_id is not None:
        conditions.append(reviews.c.app_id == app_id)
    if reason is not None:
        conditions.append((" " + reviews.c.reasons + " ").contains(f" {reason} ", autoescape=True))
    return sa.and_(IN_QUEUE, *conditions)


def _lock_held(transaction: Transaction, key: ReviewKey, revision: int | None) -> Row:
    """Of two people who act at once, the second finds here that it is no longer held."""
    found = moves.lock_reviews(transaction, has_key(key), ~reviews.c.synthetic)
    if not found:
        raise UserError(f"There is no review {key.review_id} of {key.app_id}.")
    review = found[0]
    if revision is not None and review.revision != revision:
        raise StaleActionError(f"Review {key.review_id} was edited meanwhile. Read it again.")
    if review.state != State.HELD:
        raise StaleActionError(f"Review {key.review_id} isn't in the queue: it is {review.state}.")
    return review


def _origin(entry: Entry, text: str) -> Origin:
    if entry.decision is None or entry.decision.draft is None:
        return Origin.WRITTEN
    drafted = (entry.decision.draft, *entry.decision.alternatives)
    unchanged = any(candidate.text.split() == text.split() for candidate in drafted)
    return Origin.APPROVED if unchanged else Origin.EDITED


def _send_again(transaction: Transaction, review: Row, actor: str) -> None:
    """The same reply keeps its idempotency key, and goes only where it hasn't arrived."""
    moves.cancel_deliveries(transaction, [review.id])
    revived = transaction.execute(
        deliveries.update()
        .where(deliveries.c.review_pk == review.id, deliveries.c.reply_number == review.last_reply)
        .where(deliveries.c.progress != DeliveryState.SENT)
        .values(
            progress=DeliveryState.PENDING,
            attempts=0,
            lease_token=None,
            # One that was cancelled in flight still waits out its lease.
            due_at=sa.case(
                (deliveries.c.lease_token.is_not(None), deliveries.c.due_at),
                else_=sa.literal(transaction.now, deliveries.c.due_at.type),
            ),
        )
    )
    moves.move(transaction, [review.id], State.APPROVED, actor=actor)
    if not revived.rowcount:
        moves.mark_posted(transaction, [review.id])
