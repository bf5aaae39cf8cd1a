"""The deliver stage: lease what is due at a destination, send it, record how it went."""

import logging
import time
from collections import Counter
from collections.abc import Collection, Mapping, Sequence

import structlog

from rejoinder.connectors.outbox import Outbox
from rejoinder.ledger import DeliveryKind, Ledger, LedgerUnavailableError
from rejoinder.ledger.sending import Delivery, Destination, Outcome, Refused, Retry, Sent
from rejoinder.settings import Settings
from rejoinder.telemetry import metrics
from workers.stages.lease_renewal import renewing

_log = structlog.get_logger()


def open_destinations(settings: Settings) -> list[Destination]:
    """One for each name that `Settings.destinations` can give."""
    destinations: list[Destination] = [Outbox(settings.outbox_file)]
    if settings.kafka.servers or settings.webhook.url:
        # Here, since most set-ups have neither and the clients are slow to import.
        from rejoinder.connectors.forwarding import KafkaDestination, WebhookDestination

        if settings.kafka.servers:
            destinations.append(KafkaDestination(settings.kafka))
        if settings.webhook.url:
            destinations.append(WebhookDestination(settings.webhook))
    return destinations


def deliver_batch(
    ledger: Ledger,
    destination: Destination,
    limit: int | None = None,
    *,
    log_level: int = logging.DEBUG,
) -> int:
    """Send one batch, and say how many were sent or refused: 0 if it is idle or out of reach."""
    started = time.monotonic()
    lease = ledger.deliveries.lease(
        destination.name, limit, request_seconds=destination.request_seconds
    )
    if lease is None:
        return 0
    outcomes: dict[int, Outcome] = {}
    recorded: set[int] = set()

    def renew() -> Collection[int]:
        # A store's batch takes minutes, and what is public mustn't pass for unsent meanwhile.
        if fresh := {id_: one for id_, one in outcomes.copy().items() if id_ not in recorded}:
            ledger.deliveries.record(lease, fresh)
            recorded.update(fresh)
        return ledger.deliveries.renew(lease)

    try:
        with renewing(renew, ledger.settings.lease_seconds):
            # One by one, so that a failure half-way keeps the outcomes before it.
            for id_, outcome in destination.send(lease.deliveries, renew):
                outcomes[id_] = outcome
    except LedgerUnavailableError:
        raise
    except Exception as error:
        _log.exception("destination_failed", destination=destination.name)
        unknown = Retry(f"{type(error).__name__}: {error}", may_have_arrived=True)
        outcomes = dict.fromkeys(lease.ids, unknown) | outcomes
    ledger.deliveries.finish(lease, outcomes)

    metrics.record_batch("deliver", len(lease.deliveries), time.monotonic() - started)
    _report(destination.name, lease.deliveries, outcomes, log_level)
    return sum(isinstance(outcome, Sent | Refused) for outcome in outcomes.values())


def _report(
    destination: str, tried: Sequence[Delivery], outcomes: Mapping[int, Outcome], log_level: int
) -> None:
    log, counts = _log.bind(destination=destination), Counter[str]()
    for delivery in tried:
        review, outcome = delivery.review, outcomes.get(delivery.id)
        about = {"app_id": review.app_id, "review_id": review.review_id, "kind": delivery.kind}
        if isinstance(outcome, Sent):
            counts["sent"] += 1
            if delivery.kind is DeliveryKind.REPLY:
                metrics.record_latency("delivered", delivery.queued_at.timestamp())
            log.log(log_level, "delivered", **about)
        elif isinstance(outcome, Retry | Refused):
            counts["failed"] += 1
            log.warning("not_delivered", **about, attempt=delivery.attempt, error=outcome.error)
    for how, count in counts.items():
        metrics.DELIVERIES.labels(destination, how).inc(count)
