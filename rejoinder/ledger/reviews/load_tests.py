"""The synthetic reviews in the ledger: what came of each load test, and their removal."""

from collections import Counter, defaultdict
from dataclasses import dataclass
from datetime import datetime, timedelta

import sqlalchemy as sa

from rejoinder.ledger.database import LedgerPart
from rejoinder.ledger.reviews.entries import read_reasons
from rejoinder.ledger.schema.reviews import ITS_DRAFT, SYNTHETIC, drafts, reviews
from rejoinder.ledger.schema.states import State
from rejoinder.reasons import Reason
from rejoinder.records import SYNTHETIC_PREFIX

KEPT_FOR = timedelta(days=1)
_DELETED_AT_ONCE = 1_000


def generated_id(run: str, number: int) -> str:
    return f"{SYNTHETIC_PREFIX}{run}:{number}"


@dataclass(frozen=True)
class LoadTest:
    """One run's reviews, as far as they have reached the ledger."""

    run: str | None  # None for marked reviews that came from elsewhere.
    app_id: str
    waiting: int
    posted: int
    held: int
    reasons: Counter[Reason]
    sent_and_routed: list[tuple[datetime, datetime]]

    @property
    def rate(self) -> float | None:
        """Reviews routed in a second, from the first one sent to the last one routed."""
        if not self.sent_and_routed:
            return None
        sent, routed = zip(*self.sent_and_routed, strict=True)
        seconds = (max(routed) - min(sent)).total_seconds()
        return round(len(routed) / seconds, 1) if seconds > 0 else None

    def wait(self, share: float) -> float | None:
        """The seconds within which this share was routed. It compares machines' clocks."""
        waits = sorted((routed - sent).total_seconds() for sent, routed in self.sent_and_routed)
        return round(waits[int(share * len(waits))], 3) if waits else None


class LoadTests(LedgerPart):
    def load_tests(self) -> list[LoadTest]:
        """Oldest first."""
        sent_at = sa.func.coalesce(reviews.c.created_at, reviews.c.queued_at)
        query = (
            sa.select(*reviews.c["app_id", "review_id", "state", "reasons", "queued_at"])
            .add_columns(sent_at.label("sent_at"), drafts.c.drafted_at)
            .select_from(reviews.outerjoin(drafts, ITS_DRAFT))
            .where(SYNTHETIC)
            .order_by(reviews.c.queued_at)
        )
        by_run = defaultdict(list)
        for row in self._database.fetch(query):
            by_run[_run_of(row.review_id), row.app_id].append(row)
        tests = []
        for (run, app_id), rows in by_run.items():
            states = Counter(row.state for row in rows)
            tests.append(
                LoadTest(
                    run,
                    app_id,
                    waiting=states[State.RECEIVED] + states[State.DRAFTING],
                    posted=states[State.POSTED],
                    held=states[State.HELD],
                    reasons=Counter(why for row in rows for why in read_reasons(row.reasons)),
                    sent_and_routed=[
                        (row.sent_at if run else row.queued_at, row.drafted_at)
                        for row in rows
                        if row.drafted_at
                    ],
                )
            )
        return tests

    def expire(self, older_than: timedelta = KEPT_FOR) -> int:
        """Delete one batch, with all that was made from it, and say how many that was."""
        with self._database.read() as transaction:
            old = sa.select(reviews.c.id).where(
                SYNTHETIC, reviews.c.queued_at <= transaction.now - older_than
            )
            old = old.order_by(reviews.c.queued_at).limit(_DELETED_AT_ONCE)
            if not transaction.execute(old).first():
                return 0
        with self._database.write() as transaction:
            ids = transaction.connection.scalars(old.with_for_update(skip_locked=True)).all()
            transaction.execute(reviews.delete().where(transaction.among(reviews.c.id, ids)))
        return len(ids)


def _run_of(review_id: str) -> str | None:
    run, _, _number = review_id.removeprefix(SYNTHETIC_PREFIX).rpartition(":")
    return run if run and review_id.startswith(SYNTHETIC_PREFIX) else None
