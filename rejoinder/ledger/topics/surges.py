"""Surges: the reviews that they are judged from, and starting and ending them."""

from dataclasses import replace
from datetime import datetime
from typing import NamedTuple

import sqlalchemy as sa

from rejoinder.errors import UserError
from rejoinder.ledger.database import Transaction
from rejoinder.ledger.desk.alerts import raise_alert
from rejoinder.ledger.schema.access import alerts
from rejoinder.ledger.schema.reviews import reviews
from rejoinder.ledger.schema.states import State
from rejoinder.ledger.schema.topics import surges, topics
from rejoinder.ledger.topics.cache import add_topic, begin_change, read_topics
from rejoinder.ledger.topics.tags import IS_DATED, LATEST_FIRST, real_reviews_of
from rejoinder.ledger.trust.router import RoutedPart
from rejoinder.topics import Surge, Topic
from rejoinder.topics.rises import LOW_STARS

ALERT = "topic_surge"
# An undated review was written when it arrived, unless it came as history.
_HAS_A_TIME = IS_DATED | reviews.c.state.not_in([State.IMPORTED, State.ANSWERED])


class Written(NamedTuple):
    review_id: str
    at: datetime
    rating: int | None
    text: str
    author: str


class Surges(RoutedPart):
    def written_between(
        self, app_id: str, start: datetime, end: datetime, limit: int, *, low_only: bool
    ) -> list[Written]:
        """The latest, oldest first. Those that still wait for a drafter are among them."""
        within = reviews.c.written_at.between(start, end) & _HAS_A_TIME
        return self._written(app_id, within, limit, low_only)

    def written_before(
        self, app_id: str, end: datetime, limit: int, *, low_only: bool
    ) -> list[Written]:
        return self._written(app_id, (reviews.c.written_at < end) | ~_HAS_A_TIME, limit, low_only)

    def start(self, topic: Topic, surge: Surge, now: datetime) -> bool:
        """Alert, and hold the topic's unsent replies. An unstored topic is added first.

        False if another process has seen the same rise first, or has retired the topic.
        """
        with self._database.write() as transaction:
            begin_change(transaction, topic.app_id)
            stored = read_topics(transaction, topics.c.app_id == topic.app_id)
            rising = [t for t in stored if t.surge and t.surge.until > now]
            if topic.id:
                if topic.id in {t.id for t in rising} or topic.id not in {t.id for t in stored}:
                    return False
            elif any(other.keywords[0] in topic.words for other in rising):
                return False
            else:
                topic = replace(topic, id=add_topic(transaction, topic.app_id, topic.wording))
                begin_change(transaction, topic.app_id, is_tagged=False)
            transaction.upsert(surges, [{"topic_id": topic.id, **vars(surge)}])
            text = f"{topic.app_id}, topic {topic.id} ({topic.name}): {surge.text}"
            raise_alert(transaction, ALERT, str(topic.id), f"{text} Its replies are held.")
            note = f"Stopped by the surge in topic {topic.id}."
            self._router.withdraw(transaction, note, None, reviews.c.app_id == topic.app_id)
        return True

    def prolong(self, topic: Topic, latest: datetime, until: datetime, now: datetime) -> None:
        """An `until` that has come ends it."""
        with self._database.write() as transaction:
            begin_change(transaction, topic.app_id)
            going_on = (surges.c.topic_id == topic.id) & (surges.c.until > now)
            transaction.execute(surges.update().where(going_on).values(latest=latest, until=until))

    def end(self, topic: Topic, actor: str) -> None:
        with self._database.write() as transaction:
            begin_change(transaction, topic.app_id)
            this = surges.update().where(surges.c.topic_id == topic.id, _holds(transaction))
            if not transaction.execute(this.values(ended_by=actor)).rowcount:
                raise UserError(f"Topic {topic.id} has no surge to end.")
        self.clear_alerts()

    def clear_alerts(self) -> None:
        """Those of the surges that have subsided or were ended."""
        with self._database.read() as transaction:
            if not transaction.execute(
                sa.select(sa.exists().where(_is_over(transaction)))
            ).scalar():
                return
        with self._database.write() as transaction:
            transaction.take_turn("alerts")
            transaction.execute(alerts.delete().where(_is_over(transaction)))

    def _written(
        self, app_id: str, when: sa.ColumnElement[bool], limit: int, low_only: bool
    ) -> list[Written]:
        names = ("review_id", "written_at", "rating", "title", "text", "author")
        query = sa.select(*(reviews.c[name] for name in names)).where(real_reviews_of(app_id), when)
        if low_only:
            query = query.where(reviews.c.rating <= LOW_STARS)
        rows = self._database.fetch(query.order_by(*LATEST_FIRST).limit(limit)).all()
        return [
            Written(review_id, at, rating, f"{title}\n{text}".strip(), author)
            for review_id, at, rating, title, text, author in reversed(rows)
        ]


def _holds(transaction: Transaction) -> sa.ColumnElement[bool]:
    return surges.c.ended_by.is_(None) & (surges.c.until > transaction.now)


def _is_over(transaction: Transaction) -> sa.ColumnElement[bool]:
    holding = sa.select(sa.cast(surges.c.topic_id, sa.String)).where(_holds(transaction))
    return (alerts.c.kind == ALERT) & alerts.c.key.not_in(holding)
