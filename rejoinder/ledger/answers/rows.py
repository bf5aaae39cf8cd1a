"""Answers from their rows, and those in force kept in memory."""

import secrets
from collections import defaultdict
from collections.abc import Collection, Mapping
from datetime import datetime, timedelta
from typing import Any

import sqlalchemy as sa

from rejoinder.answers import Answer, AnswerKind, AnswerStatus, Example
from rejoinder.ledger.database import Row, Transaction
from rejoinder.ledger.schema.answers import answer_examples, answer_vectors, answers
from rejoinder.ledger.schema.reviews import reviews, revisions
from rejoinder.ledger.schema.topics import topics
from rejoinder.ledger.topics.cache import read_topics
from rejoinder.records import Store

REMEMBERED = timedelta(days=30)  # After its end, an answer is listed and kept out of history.
Condition = sa.ColumnElement[bool]


class AnswerCache:
    """Checked with one small query. Threads may share one: it only ever swaps in whole mappings.

    Stamps are random, so a change that was rolled back can't be taken for a later one.
    """

    def __init__(self) -> None:
        self._known: dict[str, tuple[int, Mapping[str, Answer]]] = {}

    def in_force(
        self, transaction: Transaction, app_ids: Collection[str] | None = None
    ) -> dict[str, Mapping[str, Answer]]:
        """By app and by key, newest first. An app's is the same object until any of it changes."""
        found = {}
        for app, stamps in transaction.of_apps(_STAMPS, app_ids, now=transaction.now).all():
            known_stamps, found[app] = self._known.get(app, (None, {}))
            if stamps != known_stamps:
                its = in_force(transaction) & (answers.c.app_id == app)
                found[app] = _renewed(transaction, its, found[app])
                self._known[app] = sum(one.stamp for one in found[app].values()), found[app]
        return found


def _renewed(
    transaction: Transaction, chosen: Condition, known: Mapping[str, Answer]
) -> dict[str, Answer]:
    stamped = sa.select(answers.c.id, answers.c.stamp).where(chosen).order_by(answers.c.id.desc())
    stamps = dict(transaction.execute(stamped).all())
    by_id = {one.id: one for one in known.values() if stamps.get(one.id) == one.stamp}
    changed = transaction.among(answers.c.id, stamps.keys() - by_id.keys()) if by_id else chosen
    by_id |= {one.id: one for one in read_answers(transaction, changed)}
    return {by_id[id_].key: by_id[id_] for id_ in stamps if id_ in by_id}


def in_force(transaction: Transaction) -> Condition:
    return _in_force_at(transaction.now)


def _in_force_at(now: datetime | sa.BindParameter[datetime]) -> Condition:
    is_approved = answers.c.status.in_([AnswerStatus.SUGGESTED, AnswerStatus.POSTED])
    return is_approved & (answers.c.until.is_(None) | (answers.c.until > now))


_STAMPS = (
    sa.select(answers.c.app_id, sa.func.sum(answers.c.stamp))
    .where(_in_force_at(sa.bindparam("now")), answers.c.app_id.is_not(None))
    .group_by(answers.c.app_id)
)


def _new_stamp() -> int:
    return secrets.randbits(31)


def restamp(transaction: Transaction, ids: Collection[int]) -> None:
    """So every drafter hears of a change. Their vectors go, since a lost example's must."""
    transaction.take_turn("answers")  # Or two people's replies could lock two in opposite orders.
    theirs = answers.update().where(transaction.among(answers.c.id, ids))
    transaction.execute(theirs.values(stamp=_new_stamp()))
    vectors = answer_vectors.delete().where(transaction.among(answer_vectors.c.answer_id, ids))
    transaction.execute(vectors)


def forget_examples(transaction: Transaction, review_pks: Collection[int]) -> None:
    """Before these reviews are erased."""
    theirs = transaction.among(answer_examples.c.review_pk, review_pks)
    if ids := transaction.connection.scalars(
        sa.select(answer_examples.c.answer_id).where(theirs)
    ).all():
        restamp(transaction, ids)


def read_answers(transaction: Transaction, chosen: Condition) -> list[Answer]:
    """Newest first."""
    rows = transaction.execute(sa.select(answers).where(chosen).order_by(answers.c.id.desc())).all()
    if not rows:
        return []
    examples = defaultdict(list)
    for row in transaction.execute(_EXAMPLES.where(chosen)):
        text = f"{row.title}\n{row.text}".strip()
        examples[row.answer_id].append(Example(text, row.review_id, row.fits, bool(row.learned_at)))
    ids = {row.topic_id for row in rows} - {None}
    about = {t.id: t for t in read_topics(transaction, topics.c.id.in_(ids))} if ids else {}
    return [
        Answer(
            **{name: getattr(row, name) for name in _AS_STORED},
            **_converted(row),
            examples=(*map(Example, row.typed_examples), *examples[row.id]),
            topic=about.get(row.topic_id),
        )
        for row in rows
    ]


def answer_row(answer: Answer) -> dict[str, object]:
    """All but its id."""
    names = {*_AS_STORED, "kind", "status", "store"} - {"id"}
    return {name: getattr(answer, name) for name in sorted(names)} | {
        "stamp": _new_stamp(),
        "typed_examples": [one.text for one in answer.examples if not one.review_id],
        "phrases": list(answer.phrases),
        "topic_id": answer.topic and answer.topic.id,
    }


def _converted(row: Row) -> dict[str, Any]:
    return {
        "kind": AnswerKind(row.kind),
        "status": AnswerStatus(row.status),
        "store": row.store and Store(row.store),
        "phrases": tuple(row.phrases),
    }


_AS_STORED = (
    *("id", "edition", "stamp", "app_id", "title", "text", "translations", "fixed_in", "until"),
    *("praise_too", "proposed_from", "actor"),
)
_AS_IT_READ = (revisions.c.review_pk == reviews.c.id) & (
    revisions.c.revision == answer_examples.c.revision
)
_EXAMPLES = (
    sa.select(*answer_examples.c["answer_id", "fits", "learned_at"], reviews.c.review_id)
    .add_columns(
        *(sa.func.coalesce(revisions.c[n], reviews.c[n]).label(n) for n in ("title", "text"))
    )
    .select_from(answer_examples.join(answers).join(reviews).outerjoin(revisions, _AS_IT_READ))
    .order_by(reviews.c.id)
)
