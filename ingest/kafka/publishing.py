"""Sending reviews to Kafka, at once or at a set rate."""

import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from datetime import UTC, datetime

from ingest.kafka.messages import encode_review
from rejoinder.connectors.kafka import Publisher
from rejoinder.errors import UserError
from rejoinder.records import Review

_AT_ONCE = 2_000
_SHORTEST_PAUSE_SECONDS = 0.02


def publish_reviews(
    publisher: Publisher,
    topic: str,
    reviews: Sequence[Review],
    advance: Callable[[int], None],
    rate: float | None = None,
) -> None:
    """Returns once the brokers have them all. At a `rate`, each is dated as it is sent."""
    batches: Iterable[Sequence[Review]] = (
        _paced(reviews, rate)
        if rate
        else (reviews[start : start + _AT_ONCE] for start in range(0, len(reviews), _AT_ONCE))
    )
    sent = 0
    for batch in batches:
        problems = publisher.send([encode_review(review, topic) for review in batch])
        sent += problems.count(None)
        if problem := next(filter(None, problems), None):
            raise UserError(f"Published only {sent:,} of {len(reviews):,}: {problem}")
        advance(len(batch))


def _paced(reviews: Sequence[Review], rate: float) -> Iterator[list[Review]]:
    """The nth is due n / rate seconds after the start, so a slow send is made up for."""
    started, sent = time.monotonic(), 0
    while sent < len(reviews):
        due = min(int((time.monotonic() - started) * rate), sent + _AT_ONCE)
        if due > sent:
            now = {"created_at": datetime.now(UTC)}
            yield [review.model_copy(update=now) for review in reviews[sent:due]]
            sent = due
        else:
            time.sleep(_SHORTEST_PAUSE_SECONDS)
