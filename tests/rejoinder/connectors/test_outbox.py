from dataclasses import replace

import pytest

from rejoinder.connectors.outbox import Outbox
from rejoinder.ledger import Ledger
from rejoinder.ledger.sending import Retry
from tests.support.builders import outbox_lines, post, review


@pytest.fixture
def ledger(settings):
    with Ledger(settings) as ledger:
        yield ledger


REPLY = 'Two\nlines\u2028, 🎉 and "idempotency_key": "0"'


@pytest.fixture
def claim(ledger):
    ledger.intake.receive([review("a"), review("b")])
    ledger.drafting.decide(ledger.drafting.lease(), [post(REPLY)] * 2)
    return ledger.deliveries.lease("outbox")


def test_a_file_cut_at_any_byte_is_completed(settings, claim):
    outbox = Outbox(settings.outbox_file)
    outbox.send(claim.deliveries, lambda: claim.ids)
    whole = settings.outbox_file.read_bytes()
    assert [line["reply"] for line in outbox_lines(settings)] == [REPLY, REPLY]
    again = [replace(delivery, outcome_unknown=True) for delivery in claim.deliveries]
    for length in range(len(whole) + 1):
        settings.outbox_file.write_bytes(whole[:length])
        outbox.send(again, lambda: claim.ids)
        assert settings.outbox_file.read_bytes() == whole


def test_a_sender_that_wakes_after_its_lease_writes_nothing(settings, ledger, claim):
    outbox = Outbox(settings.outbox_file)
    ledger.deliveries.expire_leases(ledger.holder, "outbox")
    second = ledger.deliveries.lease("outbox")
    outbox.send(second.deliveries, lambda: ledger.deliveries.renew(second))
    assert outbox.send(claim.deliveries, lambda: ledger.deliveries.renew(claim)) == []
    assert len(outbox_lines(settings)) == 2


def test_an_unwritable_outbox_is_retried(settings, claim):
    settings.outbox_file.mkdir()
    outcomes = Outbox(settings.outbox_file).send(claim.deliveries, lambda: claim.ids)
    assert [type(outcome) for _, outcome in outcomes] == [Retry, Retry]
