"""Reading many reviews for their checks with few requests, since Google Play's reads are scarce."""

from collections.abc import Callable, Collection, Iterator, Mapping
from dataclasses import dataclass
from time import monotonic
from typing import Self

from rejoinder.connectors.stores.client import Page, SeenReviews
from rejoinder.connectors.stores.errors import RefusedError
from rejoinder.records import Review


@dataclass(frozen=True)
class StoreCopy:
    review: Review
    good_until: float

    @classmethod
    def just_read(cls, review: Review, good_seconds: float) -> Self:
        return cls(review, monotonic() + good_seconds)

    @property
    def is_fresh(self) -> bool:
        return monotonic() <= self.good_until


def survey(
    read_page: Callable[[str | None], Page], expected_pages: Mapping[str, int], good_seconds: float
) -> Iterator[StoreCopy]:
    """Copies of those reviews that are cheaper to read in list pages than one by one.

    `expected_pages` has the page, from 1, on which each should be. A page is read only when the
    caller has dealt with the one before, so a long list doesn't make the first copies stale.
    """
    wanted, planned = list(expected_pages), _pages_worth_reading(expected_pages.values())
    bookmark, pages, seen = None, 0, SeenReviews()
    goes_on = planned > 0
    while goes_on and len(wanted) > 1:
        try:
            page = read_page(bookmark)
        except RefusedError:
            return  # The bookmark has expired.
        shown = {one.review_id: StoreCopy.just_read(one, good_seconds) for one in page.reviews}
        found = [shown[review_id] for review_id in wanted if review_id in shown]
        taken = 0
        while taken < len(found) and (not taken or found[taken].is_fresh):
            wanted.remove(found[taken].review.review_id)
            yield found[taken]
            taken += 1
        if taken == len(found):  # Or else the same page is read again.
            bookmark, pages = page.next, pages + 1
            has_more = bool(bookmark) and seen.take(page)
            goes_on = has_more and (pages < planned or len(found) > 1)


def _pages_worth_reading(expected_pages: Collection[int]) -> int:
    """The number that makes for the fewest reads, with one for each review beyond them."""
    return min(
        sorted({0, *expected_pages}),
        key=lambda pages: pages + sum(page > pages for page in expected_pages),
    )
