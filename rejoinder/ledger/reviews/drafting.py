"""Leasing reviews to a drafter, and recording what it decides."""

import secrets
from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from math import ceil

import sqlalchemy as sa

from rejoinder.ledger.database import Row, Transaction, Values
from rejoinder.ledger.reviews import transitions
from rejoinder.ledger.reviews.decisions import carry_out
from rejoinder.ledger.reviews.entries import REVIEW_COLUMNS, read_review, read_stored
from rejoinder.ledger.reviews.readings import corrected_among
from rejoinder.ledger.schema.reviews import TO_DRAFT, TO_DRAFT_AGAIN, reviews
from rejoinder.ledger.schema.states import State
from rejoinder.ledger.statements import Query, among_given, kept
from rejoinder.ledger.tickets.joining import note_arrivals
from rejoinder.ledger.trust.router import RoutedPart, Router
from rejoinder.ledger.writer.writing import Ask, ask_the_writer, room_for_jobs
from rejoinder.reasons import Reason
from rejoinder.records import Choice, Decision, Review, ReviewKey
from rejoinder.routing import route
from rejoinder.writing import Need, need_of

_SHRINK = 8
_TURNS_IN_A_BATCH = 4  # Few, since each app in a batch is searched and judged apart.
_AS_INDEXED = (reviews.c.synthetic, reviews.c.app_id, reviews.c.queued_at, reviews.c.id)
_UNLEASED = reviews.c.lease_until.is_(None) | (reviews.c.lease_until <= sa.bindparam("now"))
_WAITING = sa.select(reviews.c.synthetic).where(TO_DRAFT, _UNLEASED).order_by(*_AS_INDEXED)
_TO_DECIDE = reviews.c[
    *("id", "app_id", "review_id", "revision", "title", "text", "rating", "search_text", "topics"),
    *("synthetic", "was_synthetic", "last_reply", "replied_revision"),
]
_STILL_LEASED = transitions.locking(
    among_given(reviews.c.id), reviews.c.lease_token == sa.bindparam("token"), columns=_TO_DECIDE
)
_NEXT_ATTEMPT = reviews.c.attempts + 1


@dataclass(frozen=True)
class DraftLease:
    token: str
    ids: list[int]
    reviews: list[Review]
    queued_at: list[datetime]


class Drafting(RoutedPart):
    def __init__(self, router: Router, holder: str) -> None:
        super().__init__(router)
        self._holder = holder
        self._length = timedelta(seconds=self._settings.ledger.lease_seconds)
        self._last_app = ""  # The last to have had a turn in this process.

    def backlog(self, *, real_only: bool = False) -> int:
        """How many reviews wait for a decision, leased or not."""
        with self._database.read() as transaction:
            query = sa.select(sa.func.count()).select_from(reviews).where(TO_DRAFT)
            if real_only:
                query = query.where(~reviews.c.synthetic)
            return transaction.execute(query).scalar_one()

    def has_work(self) -> bool:
        with self._database.read(head_of_queue=True) as transaction:
            return transaction.execute(_WAITING.limit(1), _now(transaction)).first() is not None

    def lease(self, limit: int | None = None) -> DraftLease | None:
        """Lease reviews that wait, or whose lease has expired. Each app's oldest go first."""
        with self._database.write(head_of_queue=True) as transaction:
            waiting = self._next_batch(transaction, limit or self._settings.ledger.batch_size)
            if not waiting:
                return None
            rows = self._safe_batch(sorted(waiting, key=lambda row: (row.queued_at, row.id)))
            ids = [row.id for row in rows]
            token = f"{self._holder}:{secrets.token_hex(8)}"
            transitions.move(
                transaction,
                ids,
                State.DRAFTING,
                lease_token=token,
                lease_until=transaction.now + self._length,
                attempts=_NEXT_ATTEMPT,
            )
        return DraftLease(token, ids, list(map(read_review, rows)), [r.queued_at for r in rows])

    def renew(self, lease: DraftLease) -> int:
        """Extend the lease, and say on how many reviews it still holds."""
        with self._database.write() as transaction:
            ids = [row.id for row in _still_leased(transaction, lease)]
            chosen = reviews.update().where(transaction.among(reviews.c.id, ids))
            transaction.execute(chosen.values(lease_until=transaction.now + self._length))
        return len(ids)

    def release(self, lease: DraftLease) -> None:
        """Give reviews back undecided, without counting the attempt."""
        with self._database.write() as transaction:
            ids = [row.id for row in _still_leased(transaction, lease)]
            transitions.move(transaction, ids, State.RECEIVED, attempts=reviews.c.attempts - 1)

    def decide(self, lease: DraftLease, choices: Sequence[Choice]) -> dict[ReviewKey, Decision]:
        """Route one choice for each leased review, and return the decisions that counted.

        A review that was edited, answered or leased again meanwhile has lost this lease's token,
        so a late choice for it is dropped. One that now waits for the writer isn't decided yet.
        """
        drafted = dict(zip(lease.ids, zip(lease.reviews, choices, strict=True), strict=True))
        with self._database.write() as transaction:
            transitions.keep_app_states(transaction)
            rows = _still_leased(transaction, lease)
            apps = self._router.app_states(transaction, {row.app_id for row in rows})
            # From the ledger, since the drafter may not have heard of a correction yet.
            corrected = corrected_among(transaction, [row.id for row in rows])
            with_writer = [row.id for row in rows if apps[row.app_id].policy.has_writer]
            room = room_for_jobs(transaction, with_writer)
            decided, asks = [], list[Ask]()
            for row in rows:
                (review, choice), app = drafted[row.id], apps[row.app_id]
                stored = read_stored(row, corrected.get(row.id))
                decision = route(review, choice, app, stored)
                need = need_of(review, choice, app, stored) if len(asks) < room else None
                if need:
                    asks.append(Ask(row, replace(decision, reasons=choice.reasons), need))
                if need is not Need.REPLY:
                    decided.append((row, decision))
            carry_out(transaction, self._router, decided)
            ask_the_writer(transaction, self._settings.writer, asks)
            note_arrivals(transaction, [row.id for row in rows])
        return {ReviewKey(row.app_id, row.review_id): decision for row, decision in decided}

    def give_up_on_exhausted(self) -> int:
        """Hold the reviews whose last allowed lease has expired."""
        allowed = self._settings.ledger.draft_attempts
        spent = (TO_DRAFT_AGAIN if allowed > 1 else TO_DRAFT), reviews.c.attempts >= allowed
        if not self._database.fetch(sa.select(sa.exists().where(*spent))).scalar():
            return 0
        with self._database.write() as transaction:
            rows = transaction.execute(
                sa.select(reviews)
                .where(*spent, _UNLEASED)
                .limit(self._settings.ledger.batch_size)
                .with_for_update(key_share=True, skip_locked=True),
                _now(transaction),
            ).all()
            holds = [transitions.Hold(row, [Reason.DRAFT_FAILED]) for row in rows]
            transitions.hold(
                transaction, self._destinations, holds, "Its worker stopped on every attempt."
            )
        return len(rows)

    def expire_leases(self, holder: str) -> None:
        """End the leases of a process that is known to be dead."""
        with self._database.write() as transaction:
            theirs = sa.and_(TO_DRAFT, reviews.c.lease_token.startswith(f"{holder}:"))
            rows = transitions.lock_reviews(transaction, theirs)
            transaction.update(
                reviews, [{"id": r.id, "lease_until": transaction.now} for r in rows]
            )

    def _next_batch(self, transaction: Transaction, limit: int) -> Sequence[Row]:
        """Everything, if it fits or is of one app. Otherwise apps take turns."""
        attempts, now = self._settings.ledger.draft_attempts, _now(transaction)
        ahead = transaction.connection.scalars(_kinds_ahead(attempts, limit + 1), now).all()
        if not ahead:
            return []
        # Real reviews go first and by themselves, so a load test delays them by one batch.
        waiting = _head(attempts, limit, synthetic=ahead[0])
        if ahead.count(ahead[0]) > limit:
            rows = self._take_turns(transaction, waiting, limit)
            if len(rows) == limit or len({row.app_id for row in rows}) > 1:
                return rows
        return transaction.execute(waiting, now).all()

    def _take_turns(self, transaction: Transaction, waiting: Query, limit: int) -> list[Row]:
        """At most once round the apps, from where the last batch stopped. Quiet ones share a turn.

        A batch isn't filled up from a flood, which a quiet app's review would then wait for.
        """
        rows: list[Row] = []
        start, share = self._last_app, ceil(limit / _TURNS_IN_A_BATCH)
        for turns, after in zip(_turns(waiting), (start, ""), strict=True):
            while room := min(share, limit - len(rows)):
                given = {"after": after, "start": start, "room": room, **_now(transaction)}
                if not (turn := transaction.execute(turns, given).all()):
                    break
                rows += turn
                after = self._last_app = turn[-1].app_id
        return rows

    def _safe_batch(self, waiting: Sequence[Row]) -> Sequence[Row]:
        """A review may be what kills its worker, so each retry has less company, the last none."""
        size = len(waiting)
        for position, row in enumerate(waiting):
            if row.attempts:
                retries_left = self._settings.ledger.draft_attempts - row.attempts - 1
                size = min(size, max(position, _SHRINK**retries_left))
        return waiting[:size]


def _now(transaction: Transaction) -> Values:
    """For a statement with `_UNLEASED`."""
    return {"now": transaction.now}


@kept
def _kinds_ahead(attempts: int, size: int) -> sa.Select[bool]:
    return _WAITING.where(reviews.c.attempts < attempts).limit(size)


@kept
def _head(attempts: int, size: int, *, synthetic: bool) -> Query:
    return (
        _kinds_ahead(attempts, size)
        .with_only_columns(*REVIEW_COLUMNS, *reviews.c["id", "attempts", "queued_at"])
        .where(reviews.c.synthetic == synthetic)
        .with_for_update(key_share=True, skip_locked=True)
    )


@kept
def _turns(waiting: Query) -> tuple[Query, Query]:
    """Of the apps that come after one: to the last, or only as far as the start."""
    app = reviews.c.app_id
    following = waiting.where(app > sa.bindparam("after")).limit(sa.bindparam("room"))
    return following, following.where(app <= sa.bindparam("start"))


def _still_leased(transaction: Transaction, lease: DraftLease) -> Sequence[Row]:
    return transaction.execute(_STILL_LEASED, {"ids": lease.ids, "token": lease.token}).all()
