"""A review as a Kafka message: one JSON object in UTF-8, like a line of a JSON Lines file."""

import json
from typing import Any

from pydantic import ValidationError

from rejoinder.connectors.kafka import Message, message_key
from rejoinder.errors import describe_invalid
from rejoinder.records import Review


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


if __name__ == "__main__":
    print(json.dumps(review_schema(), indent=2))
