"""What both stores offer for one app."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from datetime import timedelta
from typing import Any, Protocol

import structlog

from rejoinder.connectors.stores.errors import UnavailableError
from rejoinder.connectors.stores.session import Session, understanding
from rejoinder.ledger.delivery.quotas import Quota
from rejoinder.records import Review

_log = structlog.get_logger()


@dataclass(frozen=True)
class Page:
    reviews: list[Review]
    next: str | None


class SeenReviews:
    """Tells when a store's pages have begun to repeat, which their bookmarks may not show."""

    def __init__(self) -> None:
        self._ids: set[str | None] = set()

    def take(self, page: Page) -> bool:
        """Whether the page brings anything new. One empty page is let pass."""
        before = len(self._ids)
        self._ids.update([review.review_id for review in page.reviews] or [None])
        return len(self._ids) > before


class StoreClient(Protocol):
    name: str
    session: Session
    reads: Quota
    writes: Quota
    lag: timedelta
    """How long after its date a review may first be listed."""
    checked_together: int
    """The reviews of a page, if pages may serve for the checks before posting; or else 1."""

    def page(self, bookmark: str | None = None) -> Page:
        """Reviews with their replies, newest first."""

    def review(self, review_id: str) -> Review:
        """As it stands now, with its reply."""

    def reply(self, review_id: str, text: str) -> None:
        """This replaces any reply that is there."""


def readable(store_name: str, items: Iterable[Any], read: Callable[[Any], Review]) -> list[Review]:
    """One review in an unknown shape doesn't hold up its page."""
    reviews = []
    for item in items:
        try:
            with understanding(store_name):
                reviews.append(read(item))
        except UnavailableError:
            _log.warning("store_review_unreadable", store=store_name)
    return reviews
