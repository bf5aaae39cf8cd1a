"""Messages that weren't reviews. The ledger keeps each, and the dead-letter topic gets a copy."""

import re

from ingest.kafka.messages import InvalidMessageError, decode_review
from rejoinder.connectors.kafka import Message, Publisher
from rejoinder.ledger import DeadLetter, Ledger
from rejoinder.records import SYNTHETIC_PREFIX, Review
from rejoinder.settings.sections import KafkaSettings

# Together well under the megabyte that a broker takes by default.
_VALUE_BYTES = 512 * 1024
_KEY_BYTES = 2 * 1024
# A dead letter may not parse, so its mark is looked for in its bytes.
_MARK = re.compile(
    rf'"synthetic"\s*:\s*"?(?i:true|1)|"review_id"\s*:\s*"{SYNTHETIC_PREFIX}'.encode()
)


def describe(letter: DeadLetter) -> dict[str, object]:
    return {
        "topic": letter.topic,
        "partition": letter.partition,
        "offset": letter.offset,
        "key": letter.key[:_KEY_BYTES].decode(errors="replace") if letter.key else None,
        "bytes": len(letter.value),
        "reason": letter.reason,
    }


def announce(ledger: Ledger, publisher: Publisher, settings: KafkaSettings) -> str | None:
    """Copy new dead letters to their topic, at least once. Gives what went wrong, if anything."""
    while letters := ledger.dead_letters.lease_unannounced():
        problems = publisher.send([_copy(one, settings.dead_letters_topic) for one in letters])
        sent = [one.id for one, problem in zip(letters, problems, strict=True) if not problem]
        ledger.dead_letters.mark_announced(sent)
        if problem := next(filter(None, problems), None):
            return problem
    return None


def replay(ledger: Ledger, letter: DeadLetter, value: bytes, settings: KafkaSettings) -> Review:
    """Take `value` in as a review in the letter's place, or raise `InvalidMessageError`."""
    assert letter.stored_at
    review = decode_review(value, settings.max_message_bytes)
    if _MARK.search(letter.value):  # Correcting a message doesn't make it real.
        review = review.model_copy(update={"synthetic": True})
    # It is out of its order now, and without dates the ledger would take it for a later edit.
    stored = ledger.reviews.get(review.key)
    if (
        stored
        and stored.queued_at >= letter.stored_at
        and not (review.updated_at and stored.review.updated_at)
    ):
        raise InvalidMessageError("another copy came since, and no updated_at orders the two")
    ledger.intake.receive([review])
    ledger.dead_letters.remove(letter.id)
    return review


def _copy(letter: DeadLetter, topic: str) -> Message:
    about = {"id": letter.id, **describe(letter)}
    headers = {f"dead-letter-{name}": str(fact) for name, fact in about.items() if name != "key"}
    key = letter.key and letter.key[:_KEY_BYTES]
    return Message(topic, key, letter.value[:_VALUE_BYTES], headers)
