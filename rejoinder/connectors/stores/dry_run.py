"""What posting would do, found by the same checks and with no POST."""

from collections.abc import Collection, Iterator, Sequence
from typing import NamedTuple

from rejoinder.connectors.stores.check import judge, objection
from rejoinder.connectors.stores.client import StoreClient
from rejoinder.connectors.stores.errors import RefusedError
from rejoinder.connectors.stores.posting import explained
from rejoinder.ledger.delivery.store_replies import Proposal
from rejoinder.records import Store
from rejoinder.settings.policy import AppPolicy

REFUSED = "refused"


class Rehearsed(NamedTuple):
    proposal: Proposal
    action: str
    """A `Verdict`, or `REFUSED`."""
    problem: str | None = None


def rehearse(
    client: StoreClient,
    store: Store,
    policy: AppPolicy,
    proposals: Sequence[tuple[Proposal, Collection[str]]],
) -> Iterator[Rehearsed]:
    """Each proposal comes with the replies that were approved here for its review."""
    wanted = [proposal.review.review_id for proposal, _ in proposals]
    surveyed = {review.review_id: review for review in client.survey(wanted)}
    for review_id, (proposal, ours) in zip(wanted, proposals, strict=True):
        if problem := objection(proposal, store, policy):
            yield Rehearsed(proposal, REFUSED, problem)
            continue
        try:
            shown = surveyed.get(review_id) or client.review(review_id)
        except RefusedError as error:
            yield Rehearsed(proposal, REFUSED, explained(error, store))
        else:
            yield Rehearsed(proposal, judge(proposal, shown, ours))
