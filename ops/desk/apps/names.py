"""What the pages know of each app: its name, and what fills a reply's slots."""

import time
from functools import lru_cache

from rejoinder.ledger import Ledger
from rejoinder.records import Review
from rejoinder.settings import Settings
from rejoinder.text.slots import fill
from rejoinder.voice import Voice

_REMEMBERED_SECONDS = 60


def app_names(ledger: Ledger) -> dict[str, str]:
    """By `app_id`, which also stands in for a missing name."""
    ids = _app_ids(ledger, time.monotonic() // _REMEMBERED_SECONDS)
    names = {app_id: app_id for app_id in ids}
    names |= {app.app_id: app.name or app.app_id for app in ledger.apps.all()}
    return dict(sorted(names.items(), key=lambda named: named[1].casefold()))


class Filler:
    """Makes a template into the reply to a review. A slot with no known value stays."""

    def __init__(self, settings: Settings, ledger: Ledger) -> None:
        self._policy = settings.policy
        self._voices = ledger.voices.all()

    def __call__(self, template: str, review: Review) -> str:
        if not template.strip():
            return ""
        voice = self._voices.get(review.app_id) or Voice()
        policy = voice.over(self._policy(review.app_id))
        return fill(
            voice.with_new_contacts(template),
            review.author,
            signature=policy.signature,
            app=voice.name,
            contact=next(iter(policy.contacts), ""),
        )


@lru_cache(maxsize=1)
def _app_ids(ledger: Ledger, _period: float) -> list[str]:
    """Remembered, because finding them reads every review."""
    return ledger.reviews.app_ids()
