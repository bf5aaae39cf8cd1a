"""One app's store as a destination.

Both stores overwrite a reply and neither takes an idempotency key. So every POST follows a read of
its review that is at most `check_seconds` old, and one that may have arrived is not followed by
another until its deadline has passed and the review has been read again.
"""

import threading
from collections.abc import Collection, Iterator, Sequence
from http import HTTPStatus
from time import monotonic
from typing import NamedTuple

from rejoinder.connectors.stores.check import Action, action_for, objection
from rejoinder.connectors.stores.client import StoreClient
from rejoinder.connectors.stores.errors import (
    KeyRejectedError,
    QuotaSpentError,
    RefusedError,
    StoreError,
    ThrottledError,
    UnavailableError,
)
from rejoinder.connectors.stores.session import PAUSE_SECONDS
from rejoinder.ledger import Ledger
from rejoinder.ledger.delivery.connections import Access
from rejoinder.ledger.delivery.store_replies import OutgoingReply, store_destination
from rejoinder.ledger.sending import Delivery, Outcome, Postponed, Refused, Renew, Retry, Sent
from rejoinder.records import Review, Store
from rejoinder.settings import Settings
from rejoinder.settings.policy import AppPolicy

_FAILURES_IN_A_ROW = 3
_LONGEST_THROTTLE_SECONDS = 3 * 3_600
_OVERTAKEN = {
    Action.ANSWERED: "The store shows another reply to this review, which was left as it is.",
    Action.EDITED: "The store shows other words or stars than this reply was written for.",
}
REFUSED = "refused"


class _StoreCopy(NamedTuple):
    review: Review
    good_until: float


class StoreDestination:
    def __init__(
        self,
        settings: Settings,
        ledger: Ledger,
        access: Access,
        client: StoreClient,
        stopping: threading.Event,
    ) -> None:
        self.name = store_destination(access.app_id)
        self.request_seconds = settings.stores.request_seconds
        self.key_problem: KeyRejectedError | None = None
        self._settings = settings
        self._ledger = ledger
        self._access = access
        self._client = client
        self._stopping = stopping

    def send(self, deliveries: Sequence[Delivery], renew: Renew) -> Iterator[tuple[int, Outcome]]:
        waits = self._ledger.store_replies.behind_another([one.id for one in deliveries])
        yield from ((id_, Postponed(seconds)) for id_, seconds in waits.items())
        try:
            yield from self._send([one for one in deliveries if one.id not in waits], renew)
        except KeyRejectedError as error:
            self.key_problem = error  # No fault of the replies: they go back as untried.

    def _send(self, deliveries: Sequence[Delivery], renew: Renew) -> Iterator[tuple[int, Outcome]]:
        copies: dict[str, _StoreCopy] = {}
        try:
            for shown in self._client.survey([one.review.review_id for one in deliveries]):
                copies[shown.review_id] = self._copy(shown)
        except QuotaSpentError:
            pass  # Those that were seen can still go.
        except (UnavailableError, RefusedError) as error:
            unseen = [one for one in deliveries if one.review.review_id not in copies]
            yield from ((one.id, Retry(str(error))) for one in unseen)
            deliveries = [one for one in deliveries if one.review.review_id in copies]

        ours = self._ledger.store_replies.ours([delivery.id for delivery in deliveries])
        failures = 0
        for position, delivery in enumerate(deliveries):
            if self._stopping.is_set():
                return
            copy = copies.get(delivery.review.review_id)
            if copy and monotonic() > copy.good_until:
                if position:
                    return  # The next batch surveys the rest afresh.
                copy = None
            try:
                outcome = self._deliver(delivery, copy, ours[delivery.id], renew)
            except QuotaSpentError:
                if self._ledger.quotas.spent_until(self._client.writes):
                    return
                continue
            except (UnavailableError, RefusedError) as error:
                outcome = self._after(error, delivery)
            if outcome:
                yield delivery.id, outcome
            failures = failures + 1 if isinstance(outcome, Retry) else 0
            if failures == _FAILURES_IN_A_ROW:
                rest = Postponed(10 * self._settings.ledger.first_retry_seconds)
                yield from ((other.id, rest) for other in deliveries[position + 1 :])
                return

    def _deliver(
        self, delivery: Delivery, copy: _StoreCopy | None, ours: Collection[str], renew: Renew
    ) -> Outcome | None:
        assert delivery.text
        assert delivery.origin
        outgoing = OutgoingReply(delivery.review, delivery.text, delivery.origin)
        app_id, review_id = delivery.review.key
        if problem := objection(outgoing, self._access.store, self._settings.policy(app_id)):
            return Refused(problem)
        shown, good_until = copy or self._copy(self._client.review(review_id))
        action = action_for(outgoing, shown, ours)
        if action is Action.ALREADY_THERE:
            return Sent()
        if action in _OVERTAKEN:
            # This closes or redrafts the review and cancels the delivery. The refusal counts only
            # where the ledger took the store's copy for an old one.
            self._ledger.intake.receive([shown])
            return Refused(_OVERTAKEN[action])
        connection = self._ledger.connections.get(app_id)
        if not (connection and connection.posting and delivery.id in renew()):
            return None
        if monotonic() > good_until:  # Waiting for the ledger may have taken long.
            return None
        self._client.reply(review_id, delivery.text)
        return Sent()

    def _copy(self, shown: Review) -> _StoreCopy:
        return _StoreCopy(shown, monotonic() + self._settings.stores.check_seconds)

    def _after(self, error: UnavailableError | RefusedError, delivery: Delivery) -> Outcome:
        if isinstance(error, RefusedError):
            return Refused(explained(error, self._access.store))
        if error.may_have_arrived:
            longest = self._settings.ledger.longest_retry_seconds
            backoff = min(self.request_seconds * delivery.attempt, longest)
            seconds = max(self.request_seconds, backoff, error.seconds or 0)
            return Retry(str(error), seconds, may_have_arrived=True)
        if isinstance(error, ThrottledError) and error.seconds is None:
            # Another program may have spent the day's quota, so the attempts must outlast a day.
            seconds = min(PAUSE_SECONDS * 2 ** (delivery.attempt - 1), _LONGEST_THROTTLE_SECONDS)
            return Retry(str(error), seconds)
        return Retry(str(error), error.seconds)


class SwitchedOff:
    """Takes the store's place once posting is off, so that nothing lies in wait for the switch."""

    request_seconds = 0.0

    def __init__(self, app_id: str) -> None:
        self.name = store_destination(app_id)

    def send(self, deliveries: Sequence[Delivery], renew: Renew) -> Iterator[tuple[int, Outcome]]:
        refusal = Refused("Posting to the store was switched off. Switch it on and approve again.")
        return ((delivery.id, refusal) for delivery in deliveries)


def explained(error: StoreError, store: Store) -> str:
    """The store's words about one review, with their likely cause."""
    status = error.status if isinstance(error, RefusedError) else None
    if status == HTTPStatus.NOT_FOUND:
        too_old = ", or older than the week that the API covers" if store is Store.PLAY else ""
        return f"{error} The review may be deleted{too_old}. Look for it in the store's console."
    if status == HTTPStatus.FORBIDDEN:
        return f"{error} If every reply ends so, the key lacks the permission to reply."
    return str(error)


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
