"""A stream of reviews with duplicates and garbage in it, published at a steady pace."""

import json
import random
import time
from collections.abc import Sequence

from ingest.kafka.messages import encode_review
from rejoinder.connectors.kafka import Message, Publisher
from rejoinder.records import Review, ReviewKey
from rejoinder.settings.sections import KafkaSettings

_DUPLICATE_SHARE = 0.1
_GARBAGE_SHARE = 0.01
_PAGE = 100


class Feed:
    def __init__(
        self, reviews: Sequence[Review], settings: KafkaSettings, seconds: float, seed: int
    ) -> None:
        chance, topic = random.Random(seed), settings.reviews_topic
        self._settings = settings
        self.due: dict[ReviewKey, float] = {
            review.key: seconds * number / len(reviews)
            for number, review in enumerate(_in_pages(reviews, chance))
        }
        self.garbage = [_garbage(n, settings) for n in range(int(len(reviews) * _GARBAGE_SHARE))]
        repeated = chance.sample(reviews, int(len(reviews) * _DUPLICATE_SHARE))
        self.duplicates = len(repeated)
        timed = [
            *((self.due[r.key], encode_review(r, topic)) for r in reviews),
            *(
                (chance.uniform(self.due[r.key], seconds), encode_review(r, topic))
                for r in repeated
            ),
            *((chance.uniform(0, seconds), Message(topic, None, junk)) for junk in self.garbage),
        ]
        self._timed = sorted(timed, key=lambda pair: pair[0], reverse=True)

    def publish(self, started: float) -> None:
        """Like any producer, it sends again whatever Kafka didn't confirm."""
        unconfirmed: list[Message] = []
        with Publisher(self._settings) as publisher:
            while self._timed or unconfirmed:
                while self._timed and started + self._timed[-1][0] <= time.time():
                    unconfirmed.append(self._timed.pop()[1])
                problems = publisher.send(unconfirmed)
                unconfirmed = [
                    m for m, problem in zip(unconfirmed, problems, strict=True) if problem
                ]
                time.sleep(0.2)


def _in_pages(reviews: Sequence[Review], chance: random.Random) -> list[Review]:
    """A page of one app's reviews after another, as the stores hand them out."""
    by_app = sorted(reviews, key=lambda review: review.app_id)
    pages = [by_app[start : start + _PAGE] for start in range(0, len(by_app), _PAGE)]
    chance.shuffle(pages)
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
