"""A review as a Kafka message: one JSON object in UTF-8, like a line of a JSON Lines file."""

import json
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from datetime import UTC, datetime
from typing import Any

from pydantic import ValidationError

from rejoinder.connectors.kafka import Message, Publisher, message_key
from rejoinder.errors import UserError, describe_invalid
from rejoinder.records import Review

_AT_ONCE = 2_000
_SHORTEST_PAUSE_SECONDS = 0.02


class InvalidMessageError(ValueError):
    """Says what is wrong with a message without quoting it."""


def encode_review(review: Review, topic: str) -> Message:
    body = review.model_dump_json(exclude_defaults=True).encode()
    return Message(topic, message_key(review.key), body)


def decode_review(body: bytes, max_bytes: int) -> Review:
    """Whatever the bytes, this returns a review or raises `InvalidMessageError`."""
    if len(body) > max_bytes:
        raise InvalidMessageError(f"too large: {len(body):,} bytes, over {max_bytes:,}")
    try:
        fields = json.loads(body.decode("utf-8-sig"), strict=False)  # Lets a raw NUL through.
    except (ValueError, RecursionError) as error:
        raise InvalidMessageError(f"not JSON: {error}") from None
    if not isinstance(fields, dict):
        raise InvalidMessageError("not a JSON object")
    # A spreadsheet turns the review "10" into a number. A program that sends one has a fault.
    if not isinstance(fields.get("text", ""), str):
        raise InvalidMessageError("text: Input should be a valid string")
    try:
        return Review.model_validate(fields)
    except ValidationError as error:
        raise InvalidMessageError(describe_invalid(error)) from None


def review_schema() -> dict[str, Any]:
    """The JSON Schema that docs/review.schema.json publishes."""
    return {"$schema": "https://json-schema.org/draft/2020-12/schema", **Review.model_json_schema()}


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


if __name__ == "__main__":
    print(json.dumps(review_schema(), indent=2))
