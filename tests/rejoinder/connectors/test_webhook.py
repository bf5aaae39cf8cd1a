import pytest
from pydantic import ValidationError

from ops.deploy.services import free_port
from rejoinder.connectors.forwarding import WebhookDestination
from rejoinder.ledger import DeliveryKind, Ledger
from rejoinder.ledger.sending import Postponed, Retry
from rejoinder.settings import Settings
from rejoinder.settings.sections import WebhookSettings
from tests.support.builders import post, review
from tests.support.services import eventually
from workers.stages.deliver import deliver_batch


@pytest.fixture
def settings(tmp_path, receiver):
    retries = {"first_retry_seconds": 0.01}
    return Settings(
        home=tmp_path, ledger=retries, webhook=receiver.settings, workers={"outbox": False}
    )


@pytest.fixture
def ledger(settings):
    with Ledger(settings) as ledger:
        yield ledger


def approve(ledger, count=1):
    ledger.intake.receive([review(f"r{n + 1}") for n in range(count)])
    ledger.drafting.decide(ledger.drafting.lease(), [post("Merci ✨")] * count)


def state(ledger):
    return ledger.reviews.get(review().key).state


def test_a_failed_request_is_sent_again_unchanged(settings, ledger, receiver):
    approve(ledger)
    statuses = iter([503, 302, 200])
    receiver.status_for = lambda _: next(statuses)
    destination = WebhookDestination(settings.webhook)
    eventually(lambda: deliver_batch(ledger, destination) and state(ledger) == "posted")
    assert receiver.received == [receiver.received[0]] * 3
    assert (receiver.received[0]["reply"], receiver.forged) == ("Merci ✨", 0)


def test_a_refused_reply_goes_to_a_person(settings, ledger, receiver):
    approve(ledger)
    receiver.status_for = lambda _: 422
    deliver_batch(ledger, WebhookDestination(settings.webhook))
    assert ledger.reviews.get(review().key).reasons == ("delivery_failed",)


def test_another_secret_fails_the_receivers_check(ledger, receiver):
    approve(ledger)
    other = WebhookSettings(**receiver.settings | {"secret": "A" * 44})
    deliver_batch(ledger, WebhookDestination(other))
    assert (receiver.forged, receiver.received, state(ledger)) == (1, [], "approved")


def test_a_receiver_that_is_down_gets_one_wave_and_its_url_stays_secret(ledger, receiver):
    approve(ledger, 20)
    down = WebhookSettings(**receiver.settings | {"url": f"http://127.0.0.1:{free_port()}/token"})
    claim = ledger.deliveries.lease("webhook")
    outcomes = [o for _, o in WebhookDestination(down).send(claim.deliveries, lambda: claim.ids)]
    assert list(map(type, outcomes)) == [Retry] * 8 + [Postponed] * 12
    assert "token" not in repr([outcomes, down])


def test_a_reply_to_a_review_edited_since_the_claim_is_not_sent(settings, ledger, receiver):
    approve(ledger)
    claim = ledger.deliveries.lease("webhook")
    ledger.intake.receive([review(text="Now I hate it")])
    destination = WebhookDestination(settings.webhook)
    assert [*destination.send(claim.deliveries, lambda: ledger.deliveries.renew(claim))] == []
    assert receiver.received == []


def test_the_outbox_can_be_turned_off_only_beside_another_destination(settings):
    alone = settings.model_copy(update={"webhook": WebhookSettings()})
    assert settings.destinations(DeliveryKind.REPLY, "app") == ["webhook"]
    assert alone.destinations(DeliveryKind.REPLY, "app") == ["outbox"]


@pytest.mark.parametrize("secret", [None, "c2hvcnQ=", "not base64, but long enough by far", "é"])
def test_a_webhook_needs_a_strong_secret(secret):
    with pytest.raises(ValidationError, match="openssl rand"):
        WebhookSettings(url="http://127.0.0.1/hook", secret=secret)
