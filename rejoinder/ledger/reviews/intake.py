"""Reviews coming in. Taking in the same reviews again changes nothing."""

from collections.abc import Callable, Collection, Mapping, Sequence

import sqlalchemy as sa

from rejoinder.ledger.apps.apple_ids import with_known_app_ids
from rejoinder.ledger.database import Insertion, LedgerPart, Transaction, Values, chunks
from rejoinder.ledger.learning.history import record_changes
from rejoinder.ledger.reviews.entries import Reply
from rejoinder.ledger.reviews.other_ids import same_reviews, with_reply_origins
from rejoinder.ledger.reviews.revision_rules import Arrival, Content, ReviewRecord
from rejoinder.ledger.reviews.transitions import (
    append_events,
    cancel_deliveries,
    lock_reviews,
    move,
)
from rejoinder.ledger.schema.reviews import deliveries, replies, reviews, revisions
from rejoinder.ledger.schema.states import DeliveryKind, DeliveryState, State
from rejoinder.ledger.statements import kept
from rejoinder.records import DETAILS, Origin, Review, ReviewKey

OnFilled = Callable[[ReviewKey], object]


def _ignore(_key: ReviewKey) -> None:
    pass


class Intake(LedgerPart):
    def receive(self, copies: Sequence[Review]) -> list[Arrival]:
        """Store reviews to be answered, and say what each turned out to be."""
        return self._store(copies, to_answer=True)

    def import_history(
        self, copies: Sequence[Review], on_filled: OnFilled = _ignore
    ) -> list[Arrival]:
        """Store past reviews and their replies. Nothing is queued, and nothing synthetic kept.

        `on_filled` is told of each stored review whose details change.
        """
        real = [copy for copy in copies if not copy.synthetic]
        stored = iter(self._store(real, to_answer=False, on_filled=on_filled))
        return [Arrival.DUPLICATE if copy.synthetic else next(stored) for copy in copies]

    def _store(
        self, copies: Sequence[Review], *, to_answer: bool, on_filled: OnFilled = _ignore
    ) -> list[Arrival]:
        arrivals = []
        for chunk in chunks(copies):
            with self._database.write() as transaction:
                arrivals += store_copies(
                    transaction, chunk, to_answer=to_answer, on_filled=on_filled
                )
        return arrivals


def store_copies(
    transaction: Transaction,
    copies: Sequence[Review],
    *,
    to_answer: bool,
    on_filled: OnFilled = _ignore,
) -> list[Arrival]:
    """A copy that repeats a review under another id is kept, but neither answered nor learned."""
    copies = with_reply_origins(transaction, with_known_app_ids(transaction, copies))
    same = same_reviews(transaction, copies, to_answer=to_answer)
    if not same:
        return _store_chunk(transaction, copies, to_answer, on_filled)
    own = [copy for copy in copies if copy.key not in same]
    repeats = [copy for copy in copies if copy.key in same]
    # The reply and the details may be news to the review that it repeats.
    renamed = [copy.model_copy(update={"review_id": same[copy.key]}) for copy in repeats]
    replied = [copy for copy in renamed if copy.reply]
    arrivals = iter(_store_chunk(transaction, own + replied, to_answer, on_filled))
    _fill_in(transaction, [copy for copy in renamed if not copy.reply], on_filled)
    _store_repeats(transaction, repeats, same)
    return [Arrival.DUPLICATE if copy.key in same else next(arrivals) for copy in copies]


def _fill_in(transaction: Transaction, copies: Sequence[Review], on_filled: OnFilled) -> None:
    """Takes only their details, so that another tool's spacing doesn't pass for an edit."""
    records = _lock_stored(transaction, {copy.key for copy in copies})
    before = {key: _details(record.row) for key, record in records.items()}
    for copy in copies:
        if (record := records.get(copy.key)) and not record.row["erased_at"]:
            record.take_details(copy)
    filled = {key: one.row for key, one in records.items() if _details(one.row) != before[key]}
    transaction.update(reviews, [{"id": row["id"], **_details(row)} for row in filled.values()])
    for key in filled:
        on_filled(key)


def _details(row: Values) -> Values:
    return {name: row[name] for name in DETAILS}


def _store_repeats(
    transaction: Transaction, copies: Sequence[Review], same: Mapping[ReviewKey, str]
) -> None:
    if not copies:
        return
    _store_chunk(transaction, [c.model_copy(update={"reply": None}) for c in copies], False)
    named = transaction.among(reviews.c.review_id, {copy.review_id for copy in copies})
    unmarked = reviews.c.replied_revision.is_(None) & (reviews.c.state == State.IMPORTED)
    for row in lock_reviews(transaction, named, unmarked):
        if first := same.get(ReviewKey(row.app_id, row.review_id)):
            # The other may be answered, so an edit that comes under this id goes to a person.
            note = f"The same review as {first}."
            move(transaction, [row.id], State.IMPORTED, note=note, replied_revision=row.revision)


def _store_chunk(
    transaction: Transaction,
    copies: Sequence[Review],
    to_answer: bool,
    on_filled: OnFilled = _ignore,
) -> list[Arrival]:
    if not copies:
        return []
    now = transaction.now
    keys = [copy.key for copy in copies]
    firsts: dict[ReviewKey, ReviewRecord] = {}
    for key, copy in zip(keys, copies, strict=True):
        if key not in firsts:
            firsts[key] = ReviewRecord.first(copy, now, to_answer=to_answer)
        elif firsts[key].row["synthetic"] and not copy.synthetic:
            firsts[key] = ReviewRecord.first(copy, now, to_answer=to_answer)
            firsts[key].row["was_synthetic"] = True
    records, just_inserted = _insert_or_lock(transaction, firsts)
    before: dict[ReviewKey, Values] = {}

    arrivals = []
    for key, copy in zip(keys, copies, strict=True):
        if key in just_inserted and copy.synthetic == firsts[key].row["synthetic"]:
            just_inserted.remove(key)
            arrivals.append(Arrival.ANSWERED if copy.reply else Arrival.UNANSWERED)
        else:
            before.setdefault(key, dict(records[key].row))
            arrivals.append(records[key].take(copy, now, to_answer=to_answer))

    changed, moved = [], []
    for key, was in before.items():
        row = records[key].row
        if row != was:
            changed.append(row)
            if _details(row) != _details(was):
                on_filled(key)
        if any(row[name] != was[name] for name in ("state", "revision", "last_reply")):
            moved.append(row["id"])
    names = {"id", *next(iter(firsts.values())).row}
    transaction.update(reviews, [{name: row[name] for name in names} for row in changed])
    append_events(transaction, moved)
    _withdraw_deliveries(transaction, moved)
    _write_pasts(transaction, records.values())
    return arrivals


def _insert_or_lock(
    transaction: Transaction, firsts: dict[ReviewKey, ReviewRecord]
) -> tuple[dict[ReviewKey, ReviewRecord], set[ReviewKey]]:
    """Each key's standing, and which are new.

    A synthetic review is deleted whole to make way for an unmarked one with its id, so none of
    its words, drafts or events pass to it. That, or its expiry just now, takes a second round.
    """
    records: dict[ReviewKey, ReviewRecord] = {}
    new: set[ReviewKey] = set()
    while missing := firsts.keys() - records.keys():
        inserted = _insert_new(transaction, {key: firsts[key] for key in missing})
        records |= inserted
        new.update(inserted)
        in_the_way = []
        for key, stored in _lock_stored(transaction, missing - new).items():
            row, first = stored.row, firsts[key].row
            if row["synthetic"] and not (row["erased_at"] or first["synthetic"]):
                in_the_way.append(row["id"])
                first["was_synthetic"] = True
            else:
                records[key] = stored
        if in_the_way:
            transaction.execute(reviews.delete().where(transaction.among(reviews.c.id, in_the_way)))
    return records, new


def _insert_new(
    transaction: Transaction, firsts: dict[ReviewKey, ReviewRecord]
) -> dict[ReviewKey, ReviewRecord]:
    """The unique key decides what is new, so two processes can't both think so."""
    inserted = {}
    for id_, app_id, review_id in transaction.insert(
        _unless_stored(transaction.insertion(reviews)), [firsts[key].row for key in sorted(firsts)]
    ):
        key = ReviewKey(app_id, review_id)
        inserted[key] = firsts[key]
        inserted[key].row["id"] = id_
    append_events(transaction, [record.row["id"] for record in inserted.values()])
    return inserted


@kept
def _unless_stored(adding: Insertion) -> sa.Insert:
    return adding.on_conflict_do_nothing().returning(*reviews.c["id", "app_id", "review_id"])


def _lock_stored(
    transaction: Transaction, keys: Collection[ReviewKey]
) -> dict[ReviewKey, ReviewRecord]:
    if not keys:
        return {}
    named = transaction.among(reviews.c.review_id, {key.review_id for key in keys})
    by_id = {
        row.id: ReviewRecord(row._asdict())
        for row in lock_reviews(transaction, named)
        if (row.app_id, row.review_id) in keys
    }
    edited = [id_ for id_, record in by_id.items() if record.row["revision"] > 1]
    for row in transaction.execute(
        sa.select(revisions)
        .where(transaction.among(revisions.c.review_pk, edited))
        .order_by(revisions.c.revision)
    ):
        by_id[row.review_pk].earlier[Content(row.title, row.text, row.rating)] = row.revision
    for row in transaction.execute(
        sa.select(replies)
        .where(transaction.among(replies.c.review_pk, list(by_id)))
        .order_by(replies.c.number)
    ):
        reply = Reply(row.text, Origin(row.origin), row.revision, row.actor, row.replied_at)
        by_id[row.review_pk].replies.append(reply)
    return {ReviewKey(s.row["app_id"], s.row["review_id"]): s for s in by_id.values()}


def _withdraw_deliveries(transaction: Transaction, ids: Sequence[int]) -> None:
    """Cancel what was decided before an edit or someone else's reply.

    If one of our replies may have got out, the review counts as replied to, which sends its next
    draft to a person. This is read after cancelling, when no worker can lease one any more.
    """
    if not ids:
        return
    cancel_deliveries(transaction, ids)
    may_be_public = (
        sa.select(sa.func.max(deliveries.c.revision))
        .where(
            deliveries.c.review_pk == reviews.c.id,
            deliveries.c.kind == DeliveryKind.REPLY,
            (deliveries.c.progress == DeliveryState.SENT) | deliveries.c.outcome_unknown,
        )
        .scalar_subquery()
    )
    transaction.execute(
        reviews.update()
        .where(transaction.among(reviews.c.id, ids), reviews.c.state != State.ANSWERED)
        .where(reviews.c.replied_revision.is_(None))
        .values(replied_revision=may_be_public)
    )


def _write_pasts(transaction: Transaction, records: Collection[ReviewRecord]) -> None:
    transaction.insert(
        revisions, [{"review_pk": s.row["id"], **old} for s in records for old in s.superseded]
    )
    transaction.insert(
        replies, [{"review_pk": s.row["id"], **new} for s in records for new in s.new_replies]
    )
    record_changes(
        transaction, {s.row["id"]: s.reply_to_learn for s in records if s.reply_to_learn}
    )
