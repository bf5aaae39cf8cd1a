"""People's verdicts on single drafts: the labels from which the filter can be fitted again.

A draft is good if a person approved it alone and unchanged, and bad if one said that it was wrong.
An edit, a dismissal or a group's approval says neither.
"""

from dataclasses import dataclass
from datetime import datetime

import sqlalchemy as sa

from rejoinder.ledger.database import Database, Transaction
from rejoinder.ledger.reviews.entries import REVIEW_COLUMNS, read_review
from rejoinder.ledger.reviews.lookup import has_key
from rejoinder.ledger.schema.desk import verdicts
from rejoinder.ledger.schema.reviews import drafts, reviews, revisions
from rejoinder.records import Candidate, Review, ReviewKey, Source


@dataclass(frozen=True)
class Verdict:
    """`review` reads as it did at `revision`, so the draft's signals can be computed again."""

    review: Review
    revision: int
    draft: Candidate
    model_id: str | None
    good: bool
    actor: str
    at: datetime


class Verdicts:
    def __init__(self, database: Database) -> None:
        self._database = database

    def all(self, key: ReviewKey | None = None) -> list[Verdict]:
        """Oldest first: every review's, or one's."""
        earlier = (revisions.c.review_pk == reviews.c.id) & (
            revisions.c.revision == verdicts.c.revision
        )
        then = [
            sa.case((revisions.c.revision.is_(None), column), else_=revisions.c[column.name])
            if column.name in revisions.c
            else column
            for column in REVIEW_COLUMNS
        ]
        query = (
            sa.select(*then, *(column.label(f"its_{column.name}") for column in verdicts.c))
            .select_from(verdicts.join(reviews).outerjoin(revisions, earlier))
            .where(has_key(key) if key else sa.true())
            .order_by(verdicts.c.at, verdicts.c.review_pk, verdicts.c.candidate)
        )
        with self._database.read() as transaction:
            return [
                Verdict(
                    review=read_review(row),
                    revision=row.its_revision,
                    draft=Candidate(row.its_text, Source(row.its_source)),
                    model_id=row.its_model_id,
                    good=row.its_good,
                    actor=row.its_actor,
                    at=row.its_at,
                )
                for row in transaction.execute(query)
            ]


def judge(
    transaction: Transaction, review_pk: int, revision: int, text: str, *, good: bool, actor: str
) -> None:
    """Record a verdict on the drafted reply with this text. Other words get none."""
    of_revision = (drafts.c.review_pk == review_pk) & (drafts.c.revision == revision)
    draft = transaction.execute(sa.select(drafts).where(of_revision)).first()
    if draft is None or draft.text is None:
        return
    candidates = [{"text": draft.text, "source": draft.source}, *draft.alternatives]
    for position, candidate in enumerate(candidates):
        if candidate["text"].split() == text.split():
            about = {"review_pk": review_pk, "revision": revision, "candidate": position}
            said = {"model_id": draft.model_id, "good": good, "actor": actor, "at": transaction.now}
            transaction.upsert(verdicts, [about | candidate | said])
            return


def withdraw(transaction: Transaction, review_pk: int, revision: int, *, good: bool) -> None:
    """Take back a revision's good verdicts, or its bad ones."""
    of_revision = (verdicts.c.review_pk == review_pk) & (verdicts.c.revision == revision)
    transaction.execute(verdicts.delete().where(of_revision, verdicts.c.good == good))
