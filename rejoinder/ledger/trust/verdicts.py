"""People's verdicts on single drafts: the labels from which the filter can be fitted again.

A draft is good if a person approved it alone and unchanged, and bad if one said that it was wrong.
An edit, a dismissal or a group's approval says neither.
"""

from dataclasses import dataclass
from datetime import datetime

import sqlalchemy as sa

from rejoinder.ledger.database import LedgerPart, Transaction
from rejoinder.ledger.reviews.entries import REVIEW_COLUMNS, read_candidates, read_review
from rejoinder.ledger.reviews.lookup import has_key
from rejoinder.ledger.schema.desk import verdicts
from rejoinder.ledger.schema.reviews import drafts, reviews, revisions
from rejoinder.records import Candidate, Review, ReviewKey, Source

# Of a review: someone has said that a draft for it, as it now reads, is wrong.
MARKED_WRONG = (
    sa.exists()
    .where(
        verdicts.c.review_pk == reviews.c.id,
        verdicts.c.revision == reviews.c.revision,
        ~verdicts.c.good,
    )
    .correlate(reviews)
)
# The same, where that is still its draft. The query must join `ITS_DRAFT`.
DRAFT_IS_WRONG = MARKED_WRONG.where(verdicts.c.candidate_id == drafts.c.candidate_id).correlate(
    reviews, drafts
)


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


class Verdicts(LedgerPart):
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
            .order_by(verdicts.c.at, verdicts.c.review_pk, verdicts.c.good)
        )
        return [
            Verdict(
                review=read_review(row),
                revision=row.its_revision,
                draft=Candidate(row.its_text, Source(row.its_source), id=row.its_candidate_id),
                model_id=row.its_model_id,
                good=row.its_good,
                actor=row.its_actor,
                at=row.its_at,
            )
            for row in self._database.fetch(query)
        ]


def judge(
    transaction: Transaction, review_pk: int, revision: int, text: str, *, good: bool, actor: str
) -> None:
    """Record a verdict on the candidate with this text. Other words get none."""
    about = {"review_pk": review_pk, "revision": revision}
    draft = transaction.execute(sa.select(drafts).filter_by(**about)).first()
    if draft and (
        one := next((c for c in read_candidates(draft.candidates) if c.says(text)), None)
    ):
        judged = {"candidate_id": one.id, "text": one.text, "source": one.source}
        said = {"model_id": draft.model_id, "good": good, "actor": actor, "at": transaction.now}
        transaction.upsert(verdicts, [about | judged | said])


def withdraw(transaction: Transaction, review_pk: int, revision: int, **which: object) -> None:
    """Take back those of a revision's verdicts that have these values."""
    transaction.execute(
        verdicts.delete().filter_by(review_pk=review_pk, revision=revision, **which)
    )
