"""One contract suite: every test here runs on SQLite and on PostgreSQL."""

from contextlib import ExitStack

import pytest

from rejoinder.ledger import Ledger
from rejoinder.ledger.schema.reviews import metadata
from rejoinder.ledger.sending import Sent
from rejoinder.settings import Settings


@pytest.fixture(params=["sqlite", "postgres"])
def url(request):
    return request.getfixturevalue("postgres_url") if request.param == "postgres" else None


@pytest.fixture
def open_ledger(url, tmp_path):
    with ExitStack() as stack:

        def opener(destinations=None, **options):
            settings = Settings(home=tmp_path, ledger={"url": url, "lease_seconds": 600, **options})
            return stack.enter_context(Ledger(settings, destinations))

        yield opener


@pytest.fixture
def ledger(open_ledger):
    return open_ledger()


@pytest.fixture
def decide(ledger):
    """Receives a review and records this decision for it."""

    def decider(review, decision, ledger=ledger):
        ledger.intake.receive([review])
        ledger.drafting.decide(ledger.drafting.lease(), [decision])
        return review.key

    return decider


@pytest.fixture
def deliver(ledger):
    """Gives every due delivery this outcome, and returns them."""

    def deliverer(outcome=None, destination="outbox", ledger=ledger):
        lease = ledger.deliveries.lease(destination)
        if lease is None:
            return []
        ledger.deliveries.finish(lease, dict.fromkeys(lease.ids, outcome or Sent()))
        return lease.deliveries

    return deliverer


def everything_stored(ledger):
    """Every row of every table, as one text."""
    return repr([ledger.database.fetch(table.select()).all() for table in metadata.sorted_tables])
