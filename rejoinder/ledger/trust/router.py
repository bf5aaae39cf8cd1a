"""Gives `route` each app's state, and takes back the unsent replies that it no longer allows."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import NamedTuple

import sqlalchemy as sa

from rejoinder.evidence import Status
from rejoinder.ledger.answers.rows import AnswerCache
from rejoinder.ledger.apps.policies import read_policies
from rejoinder.ledger.apps.voices import read_voices
from rejoinder.ledger.database import Database, LedgerPart, Row, Transaction, chunks
from rejoinder.ledger.delivery.due import HAS_NO_STORE
from rejoinder.ledger.desk.redrafting import redraft_unsent
from rejoinder.ledger.reviews import transitions
from rejoinder.ledger.reviews.entries import REVIEW_COLUMNS, read_candidates, read_review
from rejoinder.ledger.reviews.readings import READING_COLUMNS, read_reading
from rejoinder.ledger.schema.desk import pause
from rejoinder.ledger.schema.reviews import (
    ITS_DRAFT,
    ITS_READING,
    LATEST_REPLY,
    TO_DELIVER,
    deliveries,
    drafts,
    readings,
    replies,
    reviews,
)
from rejoinder.ledger.schema.states import State
from rejoinder.ledger.schema.trust import trust
from rejoinder.ledger.sending import Destinations
from rejoinder.ledger.statements import among_given
from rejoinder.ledger.topics.cache import TopicCache
from rejoinder.ledger.trust.verdicts import DRAFT_IS_WRONG
from rejoinder.reasons import URGENT, Reason
from rejoinder.records import Choice, Origin, Review
from rejoinder.reply_check import faults_in
from rejoinder.routing import AppState, Mode, route
from rejoinder.settings import Settings
from rejoinder.topics import Tagger
from rejoinder.voice import Voice

ON_ITS_WAY = sa.and_(
    reviews.c.id.in_(sa.select(deliveries.c.review_pk).where(TO_DELIVER)),
    reviews.c.state == State.APPROVED,
)
# It counts as posted, but a destination that lacks it may be the one that makes it public.
_PARTLY_SENT = sa.and_(
    reviews.c.id.in_(sa.select(deliveries.c.review_pk).where(transitions.UNSENT, HAS_NO_STORE)),
    reviews.c.state == State.POSTED,
)
# Only its words stand in the way of a reply that is stopped for these, so other words may do.
_OF_ITS_WORDS = {Reason.WITHDRAWN, Reason.UNKNOWN_CONTACT, Reason.NEW_STARTER}
# Of a reply that is partly sent.
_STOP_THE_REST = {*_OF_ITS_WORDS, *URGENT, Reason.SUGGESTED_ANSWER}

IsOutdated = Callable[[str, str], bool]
"""Of a reply's text and the review's author: for words that the app's state no longer tells of."""


class Checked(NamedTuple):
    reviews: dict[int, tuple[Review, datetime]]  # By id, with when each was queued.
    stopped: list[int]


@dataclass(frozen=True)
class Router:
    database: Database
    destinations: Destinations
    settings: Settings
    cache: TopicCache
    answers: AnswerCache

    def app_states(
        self, transaction: Transaction, app_ids: Collection[str], cache: TopicCache | None = None
    ) -> dict[str, AppState]:
        is_paused = is_paused_in(transaction)
        terms = {row.app_id: row for row in transaction.of_apps(_TERMS, app_ids)}
        voices = read_voices(transaction, self.answers, app_ids)
        taggers = (cache or self.cache).taggers(transaction)
        policy_of = read_policies(transaction, self.settings, app_ids)
        states, no_topics, no_voice = {}, Tagger(()), Voice()
        for app_id in app_ids:
            row, tagger = terms.get(app_id), taggers.get(app_id) or no_topics
            states[app_id] = AppState(
                policy=policy_of(app_id),
                voice=voices.get(app_id) or no_voice,
                tagger=tagger,
                topic_holds=tagger.holds(transaction.now),
                is_paused=is_paused,
                mode=Mode(row.mode) if row else Mode.AUTO,
                status=Status(row.status) if row else Status.UNCALIBRATED,
                writer_status=Status(row.writer_status) if row else Status.UNCALIBRATED,
                usual_audit_share=self.settings.trust.audit_share,
            )
        return states

    def stopped(
        self,
        transaction: Transaction,
        ids: Collection[int],
        cache: TopicCache | None = None,
        is_outdated: IsOutdated | None = None,
        state: State = State.APPROVED,
    ) -> dict[int, tuple[Reason, ...]]:
        """Which of these reviews' approved replies may not go out now, and why."""
        chosen = _REPLIES.where(transaction.among(reviews.c.id, ids), reviews.c.state == state)
        read = [(row, read_review(row)) for row in transaction.execute(chosen)]
        return self._stopped(transaction, read, cache, is_outdated)

    def last_check(self, transaction: Transaction, ids: Collection[int]) -> Checked:
        """`stopped`, with the reviews that it had to read anyway."""
        rows = transaction.execute(_WITH_ANY_APPROVED, {"ids": ids})
        read = [(row, read_review(row)) for row in rows.all()]
        stopped = self._stopped(transaction, [pair for pair in read if pair[0].origin])
        return Checked({row.id: (review, row.queued_at) for row, review in read}, list(stopped))

    def recheck(
        self, app_id: str, note: str, actor: str | None, is_outdated: IsOutdated | None = None
    ) -> int:
        """`withdraw`, for a change to the app that has been stored already."""
        with self.database.write() as transaction:
            transitions.wait_for_drafters(transaction)
            of_app = reviews.c.app_id == app_id
            return self.withdraw(transaction, note, actor, of_app, is_outdated=is_outdated)

    def count_outdated(self, app_id: str, is_outdated: IsOutdated) -> int:
        """How many of the app's replies that are on their way have such words."""
        rows = self.database.fetch(_REPLIES.where(ON_ITS_WAY, reviews.c.app_id == app_id))
        return sum(is_outdated(row.reply, row.author) for row in rows)

    def withdraw(
        self,
        transaction: Transaction,
        note: str,
        actor: str | None,
        *among: sa.ColumnElement[bool],
        is_outdated: IsOutdated | None = None,
    ) -> int:
        """Take back the replies that are `stopped` and not fully sent, and say how many those were.

        Each review is held, unless it needs only other words and can be drafted again.
        """
        count, cache = 0, TopicCache()  # The shared one mustn't keep what may be rolled back.
        for chunk in chunks(transitions.lock_reviews(transaction, ON_ITS_WAY, *among)):
            stopped = self.stopped(transaction, [row.id for row in chunk], cache, is_outdated)
            count += len(stopped)
            reworded = [id_ for id_, why in stopped.items() if _OF_ITS_WORDS.issuperset(why)]
            for id_ in redraft_unsent(transaction, reworded, note, actor):
                del stopped[id_]
            transitions.cancel_deliveries(transaction, list(stopped))
            holds = [transitions.Hold(row, stopped[row.id]) for row in chunk if row.id in stopped]
            transitions.hold(transaction, self.destinations, holds, note, actor)
        for chunk in chunks(transitions.lock_reviews(transaction, _PARTLY_SENT, *among)):
            ids = [row.id for row in chunk]
            stopped = self.stopped(transaction, ids, cache, is_outdated, state=State.POSTED)
            cut_short = [id_ for id_, why in stopped.items() if _STOP_THE_REST.intersection(why)]
            transitions.cancel_deliveries(transaction, cut_short)
            told = f"{note} Destinations that lacked the reply don't get it."
            transitions.append_events(transaction, cut_short, actor=actor, note=told)
            count += len(cut_short)
        return count

    def _stopped(
        self,
        transaction: Transaction,
        read: Sequence[tuple[Row, Review]],
        cache: TopicCache | None = None,
        is_outdated: IsOutdated | None = None,
    ) -> dict[int, tuple[Reason, ...]]:
        app_ids = {review.app_id for _, review in read}
        apps = self.app_states(transaction, app_ids, cache) if read else {}
        reasons = {}
        for row, review in read:
            if why := _reasons_against(row, review, apps[review.app_id]):
                reasons[row.id] = why
            elif is_outdated and is_outdated(row.reply, review.author):
                reasons[row.id] = (Reason.WITHDRAWN,)
        return reasons


_TO_CHECK = (
    sa.select(*REVIEW_COLUMNS, *reviews.c["id", "queued_at"], *drafts.c["candidates", "is_praise"])
    .add_columns(replies.c.origin, replies.c.text.label("reply"), DRAFT_IS_WRONG.label("is_wrong"))
    .add_columns(*READING_COLUMNS)
)
_REPLIES = _TO_CHECK.select_from(
    reviews.join(replies, LATEST_REPLY)
    .outerjoin(drafts, ITS_DRAFT)
    .outerjoin(readings, ITS_READING)
)
_IS_APPROVED = reviews.c.state == State.APPROVED
_WITH_ANY_APPROVED = _TO_CHECK.select_from(
    reviews.outerjoin(replies, LATEST_REPLY & _IS_APPROVED)
    .outerjoin(drafts, ITS_DRAFT & _IS_APPROVED)
    .outerjoin(readings, ITS_READING & _IS_APPROVED)
).where(among_given(reviews.c.id))
_TERMS = sa.select(*trust.c["app_id", "mode", "status", "writer_status"])
_PAUSED_BY = sa.select(pause.c.actor)


def is_paused_in(transaction: Transaction) -> bool:
    return transaction.execute(_PAUSED_BY).scalar() is not None


def _reasons_against(row: Row, review: Review, app: AppState) -> tuple[Reason, ...]:
    """An automatic reply is routed again. A person's needs only its words to stand."""
    if row.origin == Origin.AUTOMATIC:
        marked = (Reason.MARKED_WRONG,) if row.is_wrong else ()
        draft = read_candidates(row.candidates[:1])
        choice = Choice(draft, marked, is_praise=row.is_praise, reading=read_reading(row))
        return route(review, choice, app).reasons
    if app.has_withdrawn(row.reply, review, read_candidates(row.candidates or ())):
        return (Reason.WITHDRAWN,)
    return tuple(faults_in(row.reply, app.policy.reply_limit(review), app.voice))


class RoutedPart(LedgerPart):
    """A part of the ledger that approves, holds or stops replies."""

    def __init__(self, router: Router) -> None:
        super().__init__(router.database)
        self._router = router
        self._destinations = router.destinations
        self._settings = router.settings
