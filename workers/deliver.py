"""The deliver stage: claim what is due at a destination, send it, record how it went."""

from functools import partial

import structlog

from rejoinder.ledger import Ledger, LedgerUnavailableError
from rejoinder.ledger.sending import Destination, Outcome, Refused, Retry
from rejoinder.outbox import Outbox
from rejoinder.settings import Settings
from workers.heartbeat import renewing

_log = structlog.get_logger()


def open_destinations(settings: Settings) -> list[Destination]:
    """One for each name that `routing_for` can give."""
    return [Outbox(settings.outbox_file)]


def deliver_batch(ledger: Ledger, destination: Destination, limit: int | None = None) -> int:
    """Send one batch, and say how many deliveries got an outcome; 0 if none was due."""
    claim = ledger.deliveries.claim(
        destination.name, limit, request_seconds=destination.request_seconds
    )
    if claim is None:
        return 0
    renew = partial(ledger.deliveries.renew, claim)
    outcomes: dict[int, Outcome] = {}
    try:
        with renewing(renew, ledger.settings.lease_seconds):
            # One by one, so that a failure half-way keeps the outcomes before it.
            for id_, outcome in destination.send(claim.deliveries, renew):
                outcomes[id_] = outcome
    except LedgerUnavailableError:
        raise
    except Exception as error:
        _log.exception("destination_failed", destination=destination.name)
        unknown = Retry(f"{type(error).__name__}: {error}", may_have_arrived=True)
        outcomes = dict.fromkeys(claim.ids, unknown) | outcomes
    ledger.deliveries.finish(claim, outcomes)

    for delivery in claim.deliveries:
        if isinstance(failure := outcomes.get(delivery.id), Retry | Refused):
            _log.warning(
                "not_delivered",
                **delivery.review.key._asdict(),
                destination=destination.name,
                attempt=delivery.attempt,
                error=failure.error,
            )
    return len(outcomes)
