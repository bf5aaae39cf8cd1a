"""What posting would do, found by the same checks and with no POST."""

from collections.abc import Collection, Iterator, Sequence
from typing import NamedTuple

from rejoinder.connectors.stores.check import action_for, objection
from rejoinder.connectors.stores.client import StoreClient
from rejoinder.connectors.stores.errors import RefusedError
from rejoinder.connectors.stores.posting import explained
from rejoinder.ledger.delivery.store_replies import OutgoingReply
from rejoinder.records import Store
from rejoinder.settings.policy import AppPolicy

REFUSED = "refused"


class Planned(NamedTuple):
    outgoing: OutgoingReply
    action: str
    """A `Action`, or `REFUSED`."""
    problem: str | None = None


def dry_run(
    client: StoreClient,
    store: Store,
    policy: AppPolicy,
    replies: Sequence[tuple[OutgoingReply, Collection[str]]],
) -> Iterator[Planned]:
    """Each proposal comes with the replies that were approved here for its review."""
    wanted = [outgoing.review.review_id for outgoing, _ in replies]
    surveyed = {review.review_id: review for review in client.survey(wanted)}
    for review_id, (outgoing, ours) in zip(wanted, replies, strict=True):
        if problem := objection(outgoing, store, policy):
            yield Planned(outgoing, REFUSED, problem)
            continue
        try:
            shown = surveyed.get(review_id) or client.review(review_id)
        except RefusedError as error:
            yield Planned(outgoing, REFUSED, explained(error, store))
        else:
            yield Planned(outgoing, action_for(outgoing, shown, ours))
