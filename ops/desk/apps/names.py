"""What the pages call each app."""

import time
from functools import lru_cache

from rejoinder.ledger import Ledger

_REMEMBERED_SECONDS = 60


def app_names(ledger: Ledger) -> dict[str, str]:
    """By `app_id`, which also stands in for a missing name."""
    ids = _app_ids(ledger, time.monotonic() // _REMEMBERED_SECONDS)
    names = {app_id: app_id for app_id in (*ids, *ledger.answers.app_ids())}
    names |= {app.app_id: app.name or app.app_id for app in ledger.apps.all()}
    return dict(sorted(names.items(), key=lambda named: named[1].casefold()))


@lru_cache(maxsize=1)
def _app_ids(ledger: Ledger, _period: float) -> list[str]:
    """Remembered, because finding them reads every review."""
    return ledger.reviews.app_ids()
