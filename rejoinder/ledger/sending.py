"""What passes between the ledger and a destination."""

from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Protocol

from rejoinder.ledger.schema.states import DeliveryKind
from rejoinder.reasons import Reason
from rejoinder.records import Origin, Review


@dataclass(frozen=True)
class Delivery:
    id: int
    kind: DeliveryKind
    idempotency_key: str
    review: Review
    revision: int
    text: str | None
    """The exact reply; for an escalation, the draft if there is one."""
    origin: Origin | None
    reasons: tuple[Reason, ...]
    queued_at: datetime
    decided_at: datetime
    attempt: int
    outcome_unknown: bool
    """An earlier attempt may have arrived: look before sending again."""


@dataclass(frozen=True)
class Sent:
    pass


@dataclass(frozen=True)
class Retry:
    """Bad luck. It is tried again after `seconds`, or else with backoff, up to the limit."""

    error: str
    seconds: float | None = None
    may_have_arrived: bool = False


@dataclass(frozen=True)
class Busy(Retry):
    """The destination asked for no request for `seconds`, so all its deliveries wait that long."""


@dataclass(frozen=True)
class Postponed:
    """Not tried, as when a quota is spent. It doesn't count as an attempt."""

    seconds: float


@dataclass(frozen=True)
class Refused:
    """Trying again wouldn't help. A person gets these words, with the review or in an alert."""

    error: str


Outcome = Sent | Retry | Postponed | Refused

Renew = Callable[[], Collection[int]]
"""Extends the lease, and gives the ids of the deliveries that may still be sent."""


class Destination(Protocol):
    @property
    def name(self) -> str:
        """As `Settings.destinations` gives it."""

    @property
    def request_seconds(self) -> float:
        """How long a retry waits for a request that may be in flight: 0 if a repeat is harmless."""

    def send(self, deliveries: Sequence[Delivery], renew: Renew) -> Iterable[tuple[int, Outcome]]:
        """Give an outcome by id for each delivery tried. One left out goes back as untried."""


Destinations = Callable[[DeliveryKind, str], Sequence[str]]
"""The names of the destinations for one kind of delivery and one app."""
