"""Kafka and the webhook as destinations for replies and escalations.

Neither can be asked whether an earlier attempt arrived, so a doubtful one is sent again, with the
same idempotency key and the same text. So a retry needn't wait for a request in flight.
"""

import time
from collections.abc import Collection, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor

from pydantic_core import to_json

from rejoinder.connectors.kafka import Message, Publisher, message_key
from rejoinder.connectors.webhook import Webhook, WebhookError
from rejoinder.ledger.schema.states import DeliveryKind
from rejoinder.ledger.sending import Busy, Delivery, Outcome, Postponed, Refused, Renew, Retry, Sent
from rejoinder.settings import KAFKA, WEBHOOK
from rejoinder.settings.sections import KafkaSettings, WebhookSettings

_REQUESTS_AT_ONCE = 8
_LEASE_CHECK_SECONDS = 1
_TURN_SECONDS = 5
_REST_SECONDS = 5
_OF_THE_REVIEW = ("text", "store", "rating", "title", "author")


def delivery_body(delivery: Delivery) -> bytes:
    review = delivery.review
    decision: dict[str, object] = (
        {"reply": delivery.text, "origin": delivery.origin}
        if delivery.kind is DeliveryKind.REPLY
        else {"draft": delivery.text, "reasons": delivery.reasons}
    )
    return to_json(
        {
            "type": delivery.kind,
            "idempotency_key": delivery.idempotency_key,
            **review.key._asdict(),
            "revision": delivery.revision,
            **decision,
            "decided_at": delivery.decided_at,
            "review": {name: getattr(review, name) for name in _OF_THE_REVIEW},
        }
    )


class KafkaDestination:
    name = KAFKA
    request_seconds = 0.0

    def __init__(self, settings: KafkaSettings) -> None:
        self._publisher = Publisher(settings)
        self._topics = {
            DeliveryKind.REPLY: settings.replies_topic,
            DeliveryKind.ESCALATION: settings.escalations_topic,
        }

    def send(self, deliveries: Sequence[Delivery], renew: Renew) -> Iterator[tuple[int, Outcome]]:
        # A topic at a time, so that trouble with one doesn't fail the other's messages.
        for kind, topic in self._topics.items():
            of_kind = [delivery for delivery in deliveries if delivery.kind is kind]
            leased = renew() if of_kind else ()
            if to_send := [delivery for delivery in of_kind if delivery.id in leased]:
                problems = self._publisher.send([_message(topic, one) for one in to_send])
                for delivery, problem in zip(to_send, problems, strict=True):
                    yield delivery.id, Retry(problem, may_have_arrived=True) if problem else Sent()


class WebhookDestination:
    name = WEBHOOK
    request_seconds = 0.0

    def __init__(self, settings: WebhookSettings) -> None:
        self._webhook = Webhook(settings)

    def send(self, deliveries: Sequence[Delivery], renew: Renew) -> Iterator[tuple[int, Outcome]]:
        """In waves, for one turn, so that a process that is asked to stop soon can."""
        turn_ends, next_check = time.monotonic() + _TURN_SECONDS, 0.0
        leased: Collection[int] = ()
        with ThreadPoolExecutor(_REQUESTS_AT_ONCE) as pool:
            for start in range(0, len(deliveries), _REQUESTS_AT_ONCE):
                if (now := time.monotonic()) >= next_check:
                    leased, next_check = renew(), now + _LEASE_CHECK_SECONDS
                end = start + _REQUESTS_AT_ONCE
                wave = [delivery for delivery in deliveries[start:end] if delivery.id in leased]
                outcomes = list(pool.map(self._post, wave))
                yield from zip([delivery.id for delivery in wave], outcomes, strict=True)
                if wave and all(isinstance(outcome, Retry) for outcome in outcomes):
                    yield from ((rest.id, Postponed(_REST_SECONDS)) for rest in deliveries[end:])
                    return
                if time.monotonic() > turn_ends or any(isinstance(one, Busy) for one in outcomes):
                    return

    def _post(self, delivery: Delivery) -> Outcome:
        try:
            self._webhook.post(delivery.idempotency_key, delivery_body(delivery))
        except WebhookError as error:
            if error.permanent:
                return Refused(str(error))
            if error.seconds:
                return Busy(str(error), error.seconds, may_have_arrived=True)
            return Retry(str(error), may_have_arrived=True)
        return Sent()


def _message(topic: str, delivery: Delivery) -> Message:
    headers = {"idempotency-key": delivery.idempotency_key}
    return Message(topic, message_key(delivery.review.key), delivery_body(delivery), headers)
