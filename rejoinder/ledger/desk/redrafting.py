"""Bringing the drafts that wait in the queue up to date with what the team has since said."""

from collections.abc import Callable, Sequence

import sqlalchemy as sa

from rejoinder.ledger.database import LedgerPart, Row, Transaction, Values, chunks
from rejoinder.ledger.desk.browse import Filter
from rejoinder.ledger.reviews import transitions
from rejoinder.ledger.reviews.entries import Entry, read_candidates, stored_candidates
from rejoinder.ledger.reviews.lookup import read_entry, select_entries
from rejoinder.ledger.schema.desk import claims, verdicts
from rejoinder.ledger.schema.reviews import IN_QUEUE, drafts, replies, reviews
from rejoinder.ledger.schema.states import State
from rejoinder.reasons import Reason
from rejoinder.records import Candidate

Restate = Callable[[Candidate, str], Candidate | None]
"""From a candidate and the review's author to the one that takes its place, if any."""

# One that came back undelivered may be partly sent.
_UNANSWERED = ~sa.exists().where(
    replies.c.review_pk == reviews.c.id, replies.c.revision == reviews.c.revision
).correlate(reviews)


class Redrafting(LedgerPart):
    def entries(self, app_id: str, reason: Reason | None = None) -> list[Entry]:
        query = select_entries().where(Filter(app_id=app_id, reason=reason).condition())
        return list(map(read_entry, self._database.fetch(query.order_by(reviews.c.id))))

    def restate(self, app_id: str, change: Restate) -> int:
        """Change candidates in place, and say for how many reviews. All stay held."""
        of_app = sa.select(reviews.c.id).where(IN_QUEUE, reviews.c.app_id == app_id)
        ids = self._database.fetch(of_app).scalars().all()
        changed = 0
        for chunk in chunks(ids):
            with self._database.write() as transaction:
                rows = transitions.lock_reviews(
                    transaction, transaction.among(reviews.c.id, chunk), sa.and_(IN_QUEUE)
                )
                authors = {(row.id, row.revision): row.author for row in rows}
                stored = sa.select(drafts).where(transaction.among(drafts.c.review_pk, chunk))
                restated = [
                    new
                    for draft in transaction.execute(stored).all()
                    if (author := authors.get((draft.review_pk, draft.revision))) is not None
                    and (new := _restated(draft, author, change))
                ]
                transaction.upsert(drafts, restated)
            changed += len(restated)
        return changed

    def redraft(self, entries: Sequence[Entry], note: str, *, even_if_open: bool = False) -> int:
        """As `redraft_where`, for these held reviews of one app."""
        count = 0
        for chunk in chunks(entries):
            with self._database.write() as transaction:
                named = transaction.among(reviews.c.review_id, [e.review.review_id for e in chunk])
                named &= reviews.c.app_id == chunk[0].review.app_id
                count += redraft_where(transaction, named, note, even_if_open=even_if_open)
        return count


def redraft_where(
    transaction: Transaction,
    condition: sa.ColumnElement[bool],
    note: str | None = None,
    *,
    even_if_open: bool = False,
) -> int:
    """Have held reviews drafted again, and say how many.

    Unless `even_if_open`, one that a person has open, has skipped or has judged is left alone,
    and so is an audit, which must be judged as it was drawn.
    """
    if not even_if_open:
        claimed = sa.select(claims.c.review_pk).where(claims.c.until > transaction.now)
        condition &= reviews.c.id.not_in(claimed) & ~reviews.c.reasons.contains(Reason.AUDIT)
        condition &= reviews.c.id.not_in(sa.select(verdicts.c.review_pk))
    rows = transitions.lock_reviews(transaction, IN_QUEUE, _UNANSWERED, condition)
    for ids in chunks([row.id for row in rows]):
        transitions.cancel_deliveries(transaction, ids)
        transitions.move(transaction, ids, State.RECEIVED, note=note, attempts=0)
    return len(rows)


def _restated(draft: Row, author: str, change: Restate) -> Values | None:
    before, after = read_candidates(draft.candidates), dict[str, Candidate]()
    for new in filter(None, (change(old, author) for old in before)):
        after.setdefault(new.text, new)
    kept = tuple(after.values())
    return None if kept == before else draft._asdict() | stored_candidates(kept)
