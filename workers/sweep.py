"""The sweep: what has used up its attempts goes to a person.

Other expired leases and due deliveries need no sweeping, because any claim takes them.
"""

import structlog

from rejoinder.ledger import Ledger

_log = structlog.get_logger()


def sweep(ledger: Ledger) -> int:
    """Say how many reviews and deliveries were given up on."""
    reviews = ledger.drafting.give_up_on_exhausted()
    deliveries = ledger.deliveries.give_up_on_exhausted()
    if reviews or deliveries:
        _log.warning("attempts_used_up", reviews=reviews, deliveries=deliveries)
    return reviews + deliveries
