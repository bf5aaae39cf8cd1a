"""A stream of reviews with duplicates and garbage in it. It keeps little, however long it is."""

import json
import random
import time
from array import array
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice

from ingest.kafka.messages import encode_review
from rejoinder.connectors.kafka import Message, Publisher
from rejoinder.records import Review
from rejoinder.settings.sections import KafkaSettings

_DUPLICATE_SHARE = 0.1
_KEPT_TO_REPEAT = 10_000
_PAGE = 100
_IDENTIFYING_BYTES = 60


class Feed:
    def __init__(
        self, reviews: Iterable[Review], settings: KafkaSettings, seed: int, garbage_every: int
    ) -> None:
        self._reviews = iter(reviews)
        self._settings = settings
        self._chance = random.Random(seed)
        self._garbage_every = garbage_every
        self._earlier: list[Message] = []
        self.keys = array("q")
        """The hash of each review's key, so far."""
        self.garbage: dict[bytes, int] = {}
        """The hash of each, by its `start_of`."""
        self.duplicates = 0

    def __str__(self) -> str:
        return (
            f"{len(self.keys):,} reviews, {self.duplicates:,} duplicates and "
            f"{len(self.garbage):,} garbage"
        )

    def publish_up_to(self, count: int, publisher: Publisher) -> None:
        """Like any producer, it sends again whatever Kafka didn't confirm."""
        reviews = islice(self._reviews, max(0, count - len(self.keys)))
        messages = [message for review in reviews for message in self._with_noise(review)]
        while messages:
            problems = publisher.send(messages)
            if messages := [m for m, problem in zip(messages, problems, strict=True) if problem]:
                time.sleep(0.2)

    def _with_noise(self, review: Review) -> Iterator[Message]:
        topic = self._settings.reviews_topic
        yield (message := encode_review(review, topic))
        self.keys.append(hash(review.key))
        # A reservoir sample, so that a duplicate may come any time after its review.
        if len(self._earlier) < _KEPT_TO_REPEAT:
            self._earlier.append(message)
        elif (place := self._chance.randrange(len(self.keys))) < _KEPT_TO_REPEAT:
            self._earlier[place] = message
        if self._chance.random() < _DUPLICATE_SHARE:
            self.duplicates += 1
            yield self._chance.choice(self._earlier)
        if len(self.keys) % self._garbage_every == 0:
            junk = _garbage(len(self.garbage), self._settings)
            self.garbage[start_of(junk)] = hash(junk)
            yield Message(topic, None, junk)


def start_of(garbage: bytes) -> bytes:
    """Enough to tell it from the rest. The dead-letter topic cuts a long one short."""
    return garbage[:_IDENTIFYING_BYTES]


def in_pages(reviews: Sequence[Review], seed: int) -> list[Review]:
    """A page of one app's reviews after another, as the stores hand them out."""
    by_app = sorted(reviews, key=lambda review: review.app_id)
    pages = [by_app[start : start + _PAGE] for start in range(0, len(by_app), _PAGE)]
    random.Random(seed).shuffle(pages)
    return [review for page in pages for review in page]


def _garbage(number: int, settings: KafkaSettings) -> bytes:
    """Each kind in turn. The number, near the start, tells them apart."""
    review = {"review_id": f"garbage-{number}", "app_id": "app"}
    kinds = [
        f"{number} isn't JSON".encode(),
        b"%d \xff\x00\xfe" % number,
        json.dumps([number]).encode(),
        json.dumps(review | {"text": ["a", "list"], "rating": "five"}).encode(),
        json.dumps(review | {"text": "x" * settings.max_message_bytes}).encode(),
    ]
    return kinds[number % len(kinds)]
