"""What would be posted and held, by the real drafter and `route`, with nothing stored."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import replace

from rejoinder.ledger import Ledger
from rejoinder.records import Decision, Review
from rejoinder.routing import AppState, route
from rejoinder.settings import Settings
from workers.models.live_drafter import LiveDrafter
from workers.stages.alert import read_trust


def app_states(settings: Settings, ledger: Ledger, app_ids: Collection[str]) -> dict[str, AppState]:
    """With any suspension that the audits call for and no worker has yet recorded."""
    trust = read_trust(settings, ledger, app_ids)
    with ledger.database.read() as transaction:
        stored = ledger.router.app_states(transaction, app_ids)
    return {id_: replace(app, status=trust[id_].evidence.status) for id_, app in stored.items()}


class Preview:
    """Making one loads the model, so a broken set-up is known at once."""

    def __init__(self, settings: Settings, ledger: Ledger) -> None:
        self._settings = settings
        self._ledger = ledger
        self._drafter = LiveDrafter(settings, ledger)
        self._drafter.refresh()

    def decide(
        self,
        reviews: Sequence[Review],
        advance: Callable[[int], None] = lambda _count: None,
        *,
        as_stored: bool = False,
    ) -> list[Decision]:
        """`as_stored` is for reviews that wait in the ledger, which may be drawn for an audit."""
        reviews = self._ledger.apps.with_known_ids(reviews)
        apps = app_states(self._settings, self._ledger, {review.app_id for review in reviews})
        entries = self._ledger.reviews.get_many([r.key for r in reviews]) if as_stored else {}
        # The drafter works on one app at a time, so it is fastest when a batch has few.
        by_app = sorted(range(len(reviews)), key=lambda row: reviews[row].app_id)
        decisions, size = {}, self._settings.ledger.batch_size
        for rows in (by_app[start : start + size] for start in range(0, len(by_app), size)):
            batch = [reviews[row] for row in rows]
            for row, review, choice in zip(rows, batch, self._drafter.draft(batch), strict=True):
                stored = entries[review.key].stored if review.key in entries else None
                decisions[row] = route(review, choice, apps[review.app_id], stored)
            advance(len(batch))
        return [decisions[row] for row in range(len(reviews))]
