"""Which destinations hear of a reply or an escalation."""

from collections.abc import Callable, Sequence

from rejoinder.ledger.schema.states import DeliveryKind
from rejoinder.settings import Settings

OUTBOX = "outbox"
KAFKA = "kafka"
WEBHOOK = "webhook"

Destinations = Callable[[DeliveryKind, str], Sequence[str]]
"""The names of the destinations for one kind of delivery and one app."""


def destinations_for(settings: Settings) -> Destinations:
    """Asked in the deciding transaction, so every process on a ledger needs the same settings."""
    set_up = {KAFKA: settings.kafka.servers, WEBHOOK: settings.webhook.url}
    remote = [name for name, address in set_up.items() if address]
    # A reply with nowhere to go would count as posted, so the outbox stays if it is the only place.
    for_replies = [OUTBOX, *remote] if settings.workers.outbox or not remote else remote

    def destinations(kind: DeliveryKind, app_id: str) -> list[str]:
        return for_replies if kind is DeliveryKind.REPLY else remote

    return destinations
