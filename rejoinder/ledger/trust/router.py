"""Gives `route` each app's state, and takes back the unsent replies that it no longer allows."""

from collections.abc import Collection
from dataclasses import dataclass

import sqlalchemy as sa

from rejoinder.evidence import Status
from rejoinder.ledger.apps.voices import read_edits
from rejoinder.ledger.database import Database, LedgerPart, Transaction, chunks
from rejoinder.ledger.reviews import transitions
from rejoinder.ledger.reviews.entries import REVIEW_COLUMNS, read_candidates, read_review
from rejoinder.ledger.schema.desk import pause
from rejoinder.ledger.schema.reviews import (
    ITS_DRAFT,
    LATEST_REPLY,
    TO_DELIVER,
    deliveries,
    drafts,
    replies,
    reviews,
)
from rejoinder.ledger.schema.states import State
from rejoinder.ledger.schema.trust import trust
from rejoinder.ledger.sending import Destinations
from rejoinder.ledger.topics.cache import TopicCache
from rejoinder.reasons import Reason
from rejoinder.records import Choice, Origin
from rejoinder.reply_check import faults_in
from rejoinder.routing import AppState, Mode, route
from rejoinder.settings import Settings
from rejoinder.topics import Tagger
from rejoinder.voice import Voice

ON_ITS_WAY = sa.and_(
    reviews.c.id.in_(sa.select(deliveries.c.review_pk).where(TO_DELIVER)),
    reviews.c.state == State.APPROVED,
)


@dataclass(frozen=True)
class Router:
    database: Database
    destinations: Destinations
    settings: Settings
    cache: TopicCache

    def app_states(
        self, transaction: Transaction, app_ids: Collection[str], cache: TopicCache | None = None
    ) -> dict[str, AppState]:
        is_paused = transaction.execute(sa.select(pause.c.actor)).scalar() is not None
        theirs = sa.select(trust).where(transaction.among(trust.c.app_id, app_ids))
        terms = {row.app_id: row for row in transaction.execute(theirs)}
        voices, taggers = read_edits(transaction), (cache or self.cache).taggers(transaction)
        states = {}
        for app_id in app_ids:
            row, tagger = terms.get(app_id), taggers.get(app_id) or Tagger(())
            states[app_id] = AppState(
                policy=self.settings.policy(app_id),
                voice=voices.get(app_id) or Voice(),
                tagger=tagger,
                topic_holds=tagger.holds(transaction.now),
                is_paused=is_paused,
                mode=Mode(row.mode) if row else Mode.AUTO,
                status=Status(row.status) if row else Status.UNCALIBRATED,
                usual_audit_share=self.settings.trust.audit_share,
            )
        return states

    def stopped(
        self, transaction: Transaction, ids: Collection[int], cache: TopicCache | None = None
    ) -> dict[int, tuple[Reason, ...]]:
        """Which of these reviews' approved replies may not go out now, and why.

        An automatic one is routed again. A person's needs only its text to be sound.
        """
        rows = transaction.execute(
            sa.select(*REVIEW_COLUMNS, reviews.c.id, drafts.c.candidates, drafts.c.is_praise)
            .add_columns(replies.c.origin, replies.c.text.label("reply"))
            .select_from(reviews.join(replies, LATEST_REPLY).outerjoin(drafts, ITS_DRAFT))
            .where(transaction.among(reviews.c.id, ids), reviews.c.state == State.APPROVED)
        ).all()
        apps = self.app_states(transaction, {row.app_id for row in rows}, cache) if rows else {}
        reasons = {}
        for row in rows:
            review, app = read_review(row), apps[row.app_id]
            if row.origin == Origin.AUTOMATIC:
                choice = Choice(read_candidates(row.candidates[:1]), is_praise=row.is_praise)
                reasons[row.id] = route(review, choice, app).reasons
            else:
                limit = app.policy.reply_limit(review)
                reasons[row.id] = tuple(faults_in(row.reply, limit, app.voice))
        return {id_: why for id_, why in reasons.items() if why}

    def recheck(self, app_id: str, note: str, actor: str) -> int:
        """`withdraw`, for a change to the app that has been stored already."""
        with self.database.write() as transaction:
            transitions.wait_for_drafters(transaction)
            return self.withdraw(transaction, note, actor, reviews.c.app_id == app_id)

    def withdraw(
        self, transaction: Transaction, note: str, actor: str | None, *among: sa.ColumnElement[bool]
    ) -> int:
        """Hold the replies that are `stopped` and not fully sent, and say how many those were."""
        count, cache = 0, TopicCache()  # The shared one mustn't keep what may be rolled back.
        for chunk in chunks(transitions.lock_reviews(transaction, ON_ITS_WAY, *among)):
            stopped = self.stopped(transaction, [row.id for row in chunk], cache)
            transitions.cancel_deliveries(transaction, list(stopped))
            holds = [transitions.Hold(row, stopped[row.id]) for row in chunk if row.id in stopped]
            transitions.hold(transaction, self.destinations, holds, note, actor)
            count += len(holds)
        return count


class RoutedPart(LedgerPart):
    """A part of the ledger that approves, holds or stops replies."""

    def __init__(self, router: Router) -> None:
        super().__init__(router.database)
        self._router = router
        self._destinations = router.destinations
        self._settings = router.settings
