"""One app that is connected to a stand-in, with the steps of its reviews' way."""

from datetime import timedelta

import pytest
import sqlalchemy as sa

from ingest.poller import poll
from rejoinder.ledger.delivery.connections import Access
from rejoinder.ledger.schema.reviews import deliveries
from rejoinder.ledger.schema.stores import connections, store_calls
from rejoinder.records import ReviewKey, Store
from tests.support.builders import post
from tests.support.stores.appstore import ISSUER_ID, KEY_ID
from tests.support.stores.play import PlayStandIn
from workers.runtime.one_process import run_stages

PLAY_APP, APPLE_APP = "com.example.larderly", "ios:381840917"
DAY = 86_400

on_both_databases = pytest.mark.parametrize("database", ["sqlite", "postgres"], indirect=True)


class Rig:
    def __init__(self, store, settings, ledger, app_id):
        self.store, self.settings, self.ledger, self.app_id = store, settings, ledger, app_id
        self.is_play = isinstance(store, PlayStandIn)
        key = str(store.write_key(settings.home))
        store.permitted.add(app_id)
        ledger.connections.connect(
            Access(app_id, Store.PLAY, key)
            if self.is_play
            else Access(app_id, Store.APPSTORE, key, KEY_ID, ISSUER_ID)
        )
        ledger.connections.switch_posting(app_id, on=True)

    @property
    def connection(self):
        return self.ledger.connections.get(self.app_id)

    def configure(self, **values):
        self.settings = self.settings.overridden("stores", **values)

    def add(self, review_id="r1", text="Great", age=0, **fields):
        fields.setdefault("written_at", self.store.now - age)
        return self.store.add(self.app_id, review_id, text, **fields)

    def sync(self, everything=False):
        return poll(self.settings, self.ledger, self.connection, everything=everything)

    def decide(self, decision=None):
        lease = self.ledger.drafting.lease()
        self.ledger.drafting.decide(lease, [decision or post()] * len(lease.reviews))
        return lease.reviews

    def drafted(self, count=1, decision=None, **fields):
        """Reviews in the store, from r1 up, each with a decision in the ledger."""
        listed = [self.add(f"r{number + 1}", **fields) for number in range(count)]
        self.sync()
        self.decide(decision)
        return listed

    def post(self):
        run_stages(self.settings, self.ledger)

    def key(self, review_id="r1"):
        return ReviewKey(self.app_id, review_id)

    def entry(self, review_id="r1"):
        return self.ledger.reviews.get(self.key(review_id))

    def note(self, review_id="r1"):
        return self.ledger.reviews.events(self.key(review_id))[-1].note

    def waits(self):
        """The seconds until each waiting reply is due."""
        with self.ledger.database.read() as transaction:
            due = sa.select(deliveries.c.due_at).where(deliveries.c.progress == "pending")
            moments = transaction.connection.scalars(due)
            return [(moment - transaction.now).total_seconds() for moment in moments]

    def alerts(self):
        return {alert.kind: alert.text for alert in self.ledger.alerts.open()}

    def requests(self, method):
        asked = (request for request, _ in self.store.exchanges if request.path != "/token")
        return [request for request in asked if request.method == method]

    def skip(self, seconds):
        """Time passes for deliveries, quotas and polls."""
        marks = ("connected_at", "answer_from", "poll_due_at", "polled_at", "reread_at")
        dated = {deliveries: ["due_at"], store_calls: ["until"], connections: marks}
        shift = timedelta(seconds=seconds)
        with self.ledger.database.write() as transaction:
            for table, names in dated.items():
                [key] = table.primary_key
                for row in transaction.execute(sa.select(table)).mappings().all():
                    earlier = {name: row[name] and row[name] - shift for name in names}
                    transaction.execute(table.update().where(key == row[key.name]).values(earlier))

    def fail(self, method, fault, times=1):
        """Give the next requests of this method to `fault(serve)`. Gives a list of them."""
        seen = []

        def intercept(request, serve):
            if request.method != method or request.path == "/token" or len(seen) >= times:
                return serve()
            seen.append(request)
            return fault(serve)

        self.store.fault = intercept
        return seen
