import gzip
import threading

import pytest
from pydantic import ValidationError

from ops.deploy.services import free_port
from rejoinder.connectors.forwarding import WebhookDestination
from rejoinder.connectors.http import LARGEST_ANSWER_BYTES
from rejoinder.ledger import DeliveryKind, Ledger
from rejoinder.ledger.sending import Postponed, Retry
from rejoinder.settings import Settings
from rejoinder.settings.sections import LedgerSettings, WebhookSettings
from rejoinder.telemetry.monitor import Health
from tests.support.builders import ScriptedDrafter, outbox_lines, post, review
from tests.support.services import eventually
from workers import Queue
from workers.models.live_drafter import LiveDrafter
from workers.runtime.stage_loop import StageLoop
from workers.stages.deliver import deliver_batch, open_destinations
from workers.stages.pipeline import Pipeline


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
    eventually(lambda: deliver_batch(ledger, destination))
    assert state(ledger) == "posted"
    assert receiver.received == [receiver.received[0]] * 3
    assert (receiver.received[0]["reply"], receiver.forged) == ("Merci ✨", 0)


def test_an_answer_that_trickles_meets_the_deadline(settings, ledger, receiver):
    approve(ledger)
    receiver.trickles = True
    hasty = settings.overridden("webhook", timeout_seconds=0.1)
    deliver_batch(ledger, WebhookDestination(hasty.webhook))
    [unsent] = ledger.unsent.by_destination()
    assert (unsent.waiting, unsent.error) == (1, "The webhook didn't answer in full within 0.1 s.")


def test_an_answer_that_unpacks_to_too_much_is_given_up(settings, ledger, receiver):
    approve(ledger)
    receiver.status_for, receiver.answer_headers = lambda _: 200, {"content-encoding": "gzip"}
    receiver.answer_body = gzip.compress(bytes(LARGEST_ANSWER_BYTES + 1), compresslevel=1)
    deliver_batch(ledger, WebhookDestination(settings.webhook))
    assert ledger.unsent.by_destination()[0].error == "The webhook answered with over 16 MiB."


def test_a_demand_to_wait_holds_back_all_and_ends_at_a_persons_wish(settings, ledger, receiver):
    approve(ledger, 9)
    receiver.status_for, receiver.answer_headers = lambda _: 429, {"Retry-After": "3600"}
    deliver_batch(ledger, WebhookDestination(settings.webhook))
    assert (len(receiver.received), ledger.deliveries.lease("webhook")) == (8, None)
    ledger.unsent.retry("webhook")
    assert len(ledger.deliveries.lease("webhook").ids) == 9


def test_retries_last_a_day_at_the_least(monkeypatch):
    monkeypatch.setattr("random.uniform", min)
    defaults = LedgerSettings()
    assert sum(map(defaults.backoff, range(1, defaults.delivery_attempts))) > 86_400


@pytest.mark.parametrize("woken", [False, True], ids=["command", "wake-up"])
def test_a_webhook_that_hangs_delays_no_other_stage(settings, receiver, woken):
    settings = settings.overridden("workers", outbox=True).overridden("webhook", timeout_seconds=99)
    release = threading.Event()
    receiver.status_for = lambda _: release.wait(99) and 204
    with Ledger(settings) as ledger:
        approve(ledger)
        ledger.intake.receive([review("later")])
        drafter = None if woken else LiveDrafter(settings, ledger, ScriptedDrafter)
        pipeline = Pipeline(settings, ledger, drafter, open_destinations(settings)[::-1])
        loop = StageLoop(pipeline.stages(), pipeline.stopping, Health())
        run = threading.Thread(
            target=lambda: (woken and loop.wake(Queue.DELIVER), loop.run_until())
        )
        run.start()
        try:
            eventually(lambda: len(outbox_lines(settings)) == (1 if woken else 2))
        finally:
            release.set()
            run.join()
        assert len(receiver.received) == len(outbox_lines(settings))


def test_a_reply_that_its_only_destination_refuses_goes_to_a_person(settings, ledger, receiver):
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
