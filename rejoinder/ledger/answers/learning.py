"""What answers learn from people: using one adds an example, and rejecting one a counter-example.

And what history must not learn from them.
"""

from collections.abc import Collection, Mapping
from enum import StrEnum

import sqlalchemy as sa

from rejoinder.answers import Answer, answer_id
from rejoinder.ledger.answers.rows import REMEMBERED, read_answers, restamp
from rejoinder.ledger.database import Row, Transaction
from rejoinder.ledger.reviews.entries import Entry
from rejoinder.ledger.schema.answers import answer_examples, answers
from rejoinder.ledger.schema.reviews import replies, reviews
from rejoinder.reasons import WOULD_BE_POSTED, Reason
from rejoinder.records import Candidate
from rejoinder.text.tokens import words

_MOST_LEARNED = 30  # Of examples, and of counter-examples. The oldest go.
_LEAST_OF_A_REPLY = 0.4  # Or a "Thank you" would be found in them all.
# Held for no more than these, other words can only mean that the answer didn't fit.
_ONLY_TO_CONFIRM = {Reason.SUGGESTED_ANSWER, Reason.UNSURE_ANSWER, *WOULD_BE_POSTED}


class LearnedFrom(StrEnum):
    REPLY = "reply"
    MARK = "mark"


def learn_from_reply(
    transaction: Transaction, review: Row, entry: Entry, text: str, in_force: Collection[Answer]
) -> None:
    """For a locked review that a person has answered."""
    drafted = answer_id(entry.candidates[0]) if entry.candidates else None
    used = _used(text, in_force, drafted)
    if drafted and drafted != used and (used or _ONLY_TO_CONFIRM.issuperset(entry.reasons)):
        _learn(transaction, drafted, review, LearnedFrom.REPLY, fits=False)
    if used and entry.review.full_text:
        _learn(transaction, used, review, LearnedFrom.REPLY, fits=True)


def learn_from_mark(transaction: Transaction, review: Row, wrong: Candidate) -> None:
    if id_ := answer_id(wrong):
        _learn(transaction, id_, review, LearnedFrom.MARK, fits=False)


def unlearn(transaction: Transaction, review_pk: int, source: LearnedFrom) -> None:
    theirs = answer_examples.delete().filter_by(review_pk=review_pk, learned_from=source)
    if ids := transaction.connection.scalars(theirs.returning(answer_examples.c.answer_id)).all():
        restamp(transaction, ids)


def echoing_a_passing_answer(
    transaction: Transaction, reply_numbers: Mapping[int, int | None]
) -> set[int]:
    """The reviews whose reply is mostly an answer that only holds for a time, version or store."""
    is_recent = answers.c.until > transaction.now - REMEMBERED
    is_limited = (answers.c.fixed_in != "") | answers.c.store.is_not(None)
    if not (passing := read_answers(transaction, is_recent | is_limited)):
        return set()
    written = transaction.execute(
        sa.select(reviews.c.id, reviews.c.app_id, replies.c.number, replies.c.text)
        .select_from(reviews.join(replies))
        .where(transaction.among(reviews.c.id, list(reply_numbers)))
    )
    return {
        row.id
        for row in written
        if row.number == reply_numbers[row.id]
        and any(row.app_id == one.app_id and one.echo_in(row.text) for one in passing)
    }


def _used(text: str, in_force: Collection[Answer], drafted: int | None) -> int | None:
    least = _LEAST_OF_A_REPLY * len(set(words(text)))
    echoes = [(len(one.echo_in(text)), one.id == drafted, one.id) for one in in_force]
    most, _, id_ = max(echoes, default=(0, False, None))
    return id_ if most and most >= least else None


def _learn(
    transaction: Transaction, id_: int, review: Row, source: LearnedFrom, *, fits: bool
) -> None:
    restamp(transaction, [id_])
    about = {"answer_id": id_, "review_pk": review.id, "revision": review.revision, "fits": fits}
    if transaction.execute(sa.select(answer_examples).filter_by(**about)).first():
        return
    transaction.upsert(
        answer_examples, [about | {"learned_from": source, "learned_at": transaction.now}]
    )
    learned_at, alike = answer_examples.c.learned_at, {"answer_id": id_, "fits": fits}
    newest_first = (
        sa.select(answer_examples.c.review_pk).filter_by(**alike).order_by(learned_at.desc())
    )
    oldest = newest_first.where(learned_at.is_not(None)).offset(_MOST_LEARNED).correlate(None)
    surplus = answer_examples.c.review_pk.in_(oldest)
    transaction.execute(answer_examples.delete().filter_by(**alike).where(surplus))
