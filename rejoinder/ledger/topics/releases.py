"""Alerts about a complaint that has risen in a new version."""

import json
from collections.abc import Mapping, Sequence
from datetime import timedelta
from typing import NamedTuple

import sqlalchemy as sa

from rejoinder.ledger.desk.alerts import raise_alert
from rejoinder.ledger.schema.access import alerts
from rejoinder.ledger.schema.reports import fact_blocks
from rejoinder.ledger.schema.reviews import UNCOUNTED, reviews
from rejoinder.ledger.schema.topics import release_alerts, topic_sets
from rejoinder.ledger.trust.router import RoutedPart

ALERT = "release_complaint"
_OPEN_FOR = timedelta(days=3)  # Unless someone dismisses it. It outlasts a weekend.
_STAMP = sa.select(
    sa.exists().select_from(reviews).where(UNCOUNTED),
    sa.select(sa.func.aggregate_strings(fact_blocks.c.digest, "")).scalar_subquery(),
    sa.select(sa.func.sum(topic_sets.c.version)).scalar_subquery(),
)


class Risen(NamedTuple):
    """What one alert is about."""

    app_id: str
    version: str
    subject: str


class OpenAlert(NamedTuple):
    risen: Risen
    text: str


class Releases(RoutedPart):
    watched: object = None  # The `stamp` at which this process began its last round.
    to_watch: Sequence[Mapping[str, list[str]]] = ()  # The rest of it: groups of apps' versions.

    def stamp(self) -> object:
        """It changes with the reviews' facts and the lists of subjects."""
        is_behind, *sums = self._database.fetch(_STAMP).one()
        return object() if is_behind else sums

    def alerted(self, app_id: str, version: str) -> list[str]:
        """The subjects, whether or not their alerts are still open."""
        query = sa.select(release_alerts.c.subject).filter_by(app_id=app_id, version=version)
        return list(self._database.fetch(query).scalars())

    def alert(self, risen: Risen, text: str) -> bool:
        """False if there has been one, from this process or another."""
        key = json.dumps(risen)
        with self._database.write() as transaction:
            row = transaction.insertion(release_alerts).values(**risen._asdict(), alert_key=key)
            adding = row.on_conflict_do_nothing().returning(release_alerts.c.subject)
            if is_new := transaction.execute(adding).first() is not None:
                raise_alert(transaction, ALERT, key, text)
        return is_new

    def open(self) -> dict[str, OpenAlert]:
        """By key, oldest first."""
        its = (alerts.c.kind == ALERT) & (alerts.c.key == release_alerts.c.alert_key)
        query = sa.select(alerts.c.key, alerts.c.text, *release_alerts.c[Risen._fields]).where(its)
        rows = self._database.fetch(query.order_by(alerts.c.raised_at, alerts.c.key))
        return {key: OpenAlert(Risen(*risen), text) for key, text, *risen in rows}

    def clear_old_alerts(self) -> None:
        with self._database.read() as transaction:
            is_old = (alerts.c.kind == ALERT) & (alerts.c.raised_at < transaction.now - _OPEN_FOR)
            if not transaction.execute(sa.select(sa.exists().where(is_old))).scalar():
                return
        with self._database.write() as transaction:
            transaction.take_turn("alerts")
            transaction.execute(alerts.delete().where(is_old))
