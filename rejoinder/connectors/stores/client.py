"""What both stores offer for one app."""

from collections.abc import Callable, Collection, Iterable, Iterator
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


class StoreClient(Protocol):
    name: str
    session: Session
    reads: Quota
    writes: Quota
    lag: timedelta
    """How long after its date a review may first be listed."""

    def page(self, bookmark: str | None = None) -> Page:
        """Reviews with their replies, newest first."""

    def review(self, review_id: str) -> Review:
        """As it stands now, with its reply."""

    def survey(self, review_ids: Collection[str]) -> Iterator[Review]:
        """Those of these reviews that are cheaper to read together than one by one."""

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
