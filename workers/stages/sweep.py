"""The sweep: what has used up its attempts goes to a person, and ended pins leave the queue.

Old synthetic reviews are deleted. Other expired leases and due deliveries need no sweeping,
because any lease takes them.
"""

import structlog

from rejoinder.ledger import Ledger
from rejoinder.records import Source
from rejoinder.settings import Settings
from workers.models.publishing import Models

_log = structlog.get_logger()


def sweep(ledger: Ledger) -> int:
    """Say how many reviews and deliveries were given up on, or sent back for a new draft."""
    reviews = ledger.drafting.give_up_on_exhausted()
    deliveries = ledger.deliveries.give_up_on_exhausted()
    if reviews or deliveries:
        _log.warning("attempts_used_up", reviews=reviews, deliveries=deliveries)
    ledger.load_tests.expire()
    return reviews + deliveries + clear_ended_pins(ledger)


def apply_retention(settings: Settings, ledger: Ledger) -> None:
    """One batch in a turn, however much is left, so that it never holds up other work."""
    removed = ledger.retention.apply(settings.retention)
    if any(removed):
        _log.info("retention_applied", **removed._asdict())
    if settings.retention.models:
        Models(settings, ledger).keep_newest(settings.retention.models)


def clear_ended_pins(ledger: Ledger) -> int:
    """Take an ended pin's words from waiting drafts and unsent replies, and say from how many."""
    count = 0
    for pin in ledger.pins.to_clear():
        count += ledger.router.recheck(pin.app_id, f"Pin {pin.id} ended.", None)
        outdated = [
            entry
            for entry in ledger.redrafting.entries(pin.app_id)
            if any(c.source is Source.SAVED and pin.is_echoed_by(c.text) for c in entry.candidates)
        ]
        count += ledger.redrafting.redraft(outdated, f"Pin {pin.id} ended.", even_if_open=True)
        ledger.pins.cleared(pin)
    return count
