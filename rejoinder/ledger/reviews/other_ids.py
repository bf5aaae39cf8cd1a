"""Knowing a review, and our reply to it, under another id.

Google Play has given one review both a `gp:` id and a UUID, and a file without ids gets derived
ones.
"""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from datetime import datetime, time, timedelta

import sqlalchemy as sa

from rejoinder.ledger.database import Row, Transaction
from rejoinder.ledger.reviews.entries import REVIEW_COLUMNS, read_review, review_words_key
from rejoinder.ledger.reviews.id_forms import DERIVED, FORMS, as_stored, form_of, without_form
from rejoinder.ledger.reviews.revision_rules import predates
from rejoinder.ledger.schema.reviews import replies, reviews
from rejoinder.ledger.schema.states import State
from rejoinder.records import Origin, Review, ReviewKey
from rejoinder.text.folding import folded, words_key

TELLING_TEXT = 30  # Two people may write the same shorter text by chance.
_ZONES_APART = timedelta(days=1)  # Some tools write local time, or only the day.


def same_reviews(
    transaction: Transaction, copies: Sequence[Review], *, to_answer: bool
) -> dict[ReviewKey, str]:
    """For each copy that repeats a review under another id, that review's id."""
    dated = [(c, c.written_at) for c in copies if c.written_at and not c.synthetic]
    if not dated:
        return {}
    keys = [review_words_key(copy) for copy, _ in dated]
    forms = [form_of(copy.review_id) for copy, _ in dated]
    known: dict[tuple[str, str], dict[int, list[Review]]] = defaultdict(lambda: defaultdict(list))
    settled, same = set(), {}
    for row in _with_same_words(transaction, dated, keys, forms):
        review, form = read_review(row), form_of(row.review_id)
        if not review.written_at and form == DERIVED:
            form = -1  # The same row gets another derived id once its date is read.
        known[row.app_id, without_form(row.words_key)][form].append(review)
        settled.add((row.app_id, row.review_id))
    for form, key, (copy, _) in sorted(zip(forms, keys, dated, strict=True), key=lambda t: t[0]):
        if copy.key in settled:
            continue
        alike = known[copy.app_id, key]
        others = (other for its, listed in alike.items() if its != form for other in listed)
        if first := next((other for other in others if _is_same(copy, other)), None):
            same[copy.key] = first.review_id
        elif to_answer or copy.reply:
            alike[form].append(copy)
    return same


def with_reply_origins(transaction: Transaction, copies: Sequence[Review]) -> Sequence[Review]:
    """Marks each reply that the model wrote to the same words, so that it is never learned."""
    keys = {i: review_words_key(copy) for i, copy in enumerate(copies) if copy.reply}
    if not keys:
        return copies
    ours = {
        (row.app_id, without_form(row.words_key), words_key(row.text)): row
        for row in transaction.execute(_own_replies(transaction, keys.values()))
    }
    marked = list(copies)
    for i, key in keys.items() if ours else ():
        copy = copies[i]
        own = ours.get((copy.app_id, key, words_key(copy.reply or "")))
        # The model reuses people's words, so an earlier reply with them is still a person's.
        if own and not predates(copy.replied_at, own.replied_at - _ZONES_APART):
            marked[i] = copy.model_copy(update={"reply_origin": Origin(own.origin)})
    return marked


def _with_same_words(
    transaction: Transaction,
    dated: Sequence[tuple[Review, datetime]],
    keys: Sequence[str],
    forms: Sequence[int],
) -> list[Row]:
    """Those that the copies may repeat and, if there are any, the copies' own rows. By id."""
    moments = [moment for _, moment in dated]
    near = reviews.c.written_at.between(min(moments) - _ZONES_APART, max(moments) + _ZONES_APART)
    undated = reviews.c.created_at.is_(None) & reviews.c.updated_at.is_(None)
    stored = sa.select(*REVIEW_COLUMNS, reviews.c.id, reviews.c.words_key).where(
        near | (undated & (sa.func.length(reviews.c.text) >= TELLING_TEXT)),
        reviews.c.state != State.IMPORTED,
        ~reviews.c.synthetic,
    )
    rows: list[Row] = []
    for form in set(forms):
        its = [n for n, other in enumerate(forms) if other == form]
        others = [other for other in FORMS if other != form or form == DERIVED]
        rows += transaction.execute(
            stored.where(
                transaction.among(reviews.c.words_key, as_stored({keys[n] for n in its}, others)),
                transaction.among(reviews.c.app_id, {dated[n][0].app_id for n in its}),
            )
        )
    if rows:
        own = transaction.among(reviews.c.review_id, {copy.review_id for copy, _ in dated})
        found, words = transaction.execute(stored.where(own)), set(keys)
        rows += (row for row in found if without_form(row.words_key) in words)
    return sorted({row.id: row for row in rows}.values(), key=lambda row: row.id)


def _own_replies(transaction: Transaction, keys: Iterable[str]) -> sa.Executable:
    return (
        sa.select(*reviews.c["app_id", "words_key"], *replies.c["text", "origin", "replied_at"])
        .join(replies)
        .where(transaction.among(reviews.c.words_key, as_stored(set(keys))), ~reviews.c.synthetic)
        .where(replies.c.origin.in_([origin for origin in Origin if not origin.is_history]))
        .where(replies.c.replied_at.is_not(None))
        .order_by(replies.c.replied_at.desc())
    )


def _is_same(one: Review, other: Review) -> bool:
    """For two with the same words. Without a name, only the very second tells."""
    are_named = one.author and other.author
    if are_named and folded(one.author) != folded(other.author):
        return False
    if one.rating and other.rating and one.rating != other.rating:
        return False
    if not (one.written_at and other.written_at):
        return len(one.text) >= TELLING_TEXT
    if are_named:
        return abs(one.written_at - other.written_at) <= _ZONES_APART
    second = _to_the_second(one.written_at)
    return second == _to_the_second(other.written_at) and second.time() != time.min


def _to_the_second(moment: datetime) -> datetime:
    return moment.replace(microsecond=0)
