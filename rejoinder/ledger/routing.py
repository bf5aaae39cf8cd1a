"""Which destinations hear of a reply or an escalation."""

from collections.abc import Callable, Sequence

from rejoinder.ledger.states import DeliveryKind
from rejoinder.settings import Settings

OUTBOX = "outbox"

Routing = Callable[[DeliveryKind, str], Sequence[str]]
"""The names of the destinations for one kind of delivery and one app."""


def routing_for(settings: Settings) -> Routing:
    """Asked in the deciding transaction, so every process on a ledger needs the same settings."""

    def destinations(kind: DeliveryKind, app_id: str) -> list[str]:
        return [OUTBOX] if kind is DeliveryKind.REPLY else []

    return destinations
