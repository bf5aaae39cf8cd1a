"""After the faults: is anything lost, or doubled? It compares hashes, of which a million fit."""

import json
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from contextlib import closing
from typing import Any

import numpy as np
from kafka import KafkaConsumer, TopicPartition
from numpy.typing import NDArray

from benchmarks.figures import Figure
from benchmarks.streaming.cluster import Cluster
from benchmarks.streaming.feed import Feed, start_of
from rejoinder.records import ReviewKey
from rejoinder.settings.sections import KafkaSettings

Hashes = NDArray[np.int64]

_AT_ONCE = 10_000
_ONE_ENDING = ("held", "approved posted", "approved held")  # A surge takes unsent replies back.
_ENDINGS = """
    SELECT app_id, review_id, reasons,
        (SELECT string_agg(state, ' ' ORDER BY id) FROM event
         WHERE review_pk = review.id AND state NOT IN ('received', 'drafting')),
        (SELECT text FROM reply
         WHERE review_pk = review.id AND number = last_reply AND review.state = 'posted')
    FROM review WHERE id > :after AND id <= :up_to
"""


def read_topic(settings: KafkaSettings, topic: str) -> list[Any]:
    """Every message that the topic holds now."""
    return list(_messages(settings, topic))


def has_drained(cluster: Cluster, feed: Feed) -> bool:
    letters = "SELECT count(DISTINCT md5(value)), count(announce_at) FROM dead_letter"
    return cluster.has_finished(len(feed.keys)) and cluster.rows(letters) == [
        (len(feed.garbage), 0)
    ]


def audit_reviews(
    cluster: Cluster, feed: Feed, at_webhook: Iterable[Mapping[str, Any]] | None = None
) -> list[Figure]:
    counts = Counter[str]()
    endings = hash_endings(_endings(cluster, counts))
    kafka = cluster.settings.kafka
    on_kafka = (
        json.loads(message.value)
        for topic in (kafka.replies_topic, kafka.escalations_topic)
        for message in _messages(kafka, topic)
    )
    given_up = counts["given up"]
    return [
        Figure(
            "Reviews that ended posted or held, once",
            f"{len(endings):,} ({counts['posted']:,} posted)",
            f"all {len(feed.keys):,}, some posted",
            np.array_equal(np.sort(endings[:, 0]), np.sort(feed.keys)) and counts["posted"] > 0,
        ),
        Figure("Held because drafting or delivery gave up", str(given_up), "0", not given_up),
        *([] if at_webhook is None else [audit_messages("the webhook", endings, at_webhook)]),
        audit_messages("Kafka", endings, on_kafka),
    ]


def hash_endings(replies: Iterable[tuple[ReviewKey, str | None]]) -> Hashes:
    """A row for each review: the hash of its key, and that of its key with its reply."""
    return np.fromiter(((hash(key), hash((key, reply))) for key, reply in replies), (np.int64, 2))


def audit_messages(place: str, endings: Hashes, messages: Iterable[Mapping[str, Any]]) -> Figure:
    """A posted review must have one distinct message, its reply; a held one, one escalation."""
    received = np.fromiter(map(_hash_message, messages), (np.int64, 3))
    distinct = received[np.unique(received[:, 2], return_index=True)[1]]
    keys, times = np.unique(distinct[:, 0], return_counts=True)
    doubled = keys[times > 1]
    lost = endings[~np.isin(endings[:, 1], distinct[:, 1]), 0]
    undecided = distinct[~np.isin(distinct[:, 1], endings[:, 1]), 0]
    wrong = len(np.unique(np.concatenate([doubled, lost, undecided])))
    return Figure(
        f"Reviews without exactly one distinct reply or escalation at {place}",
        f"{wrong:,} (beside {len(received) - len(distinct):,} repeats under the same key)",
        "0",
        not wrong,
    )


def audit_dead_letters(cluster: Cluster, feed: Feed) -> Figure:
    kafka = cluster.settings.kafka
    in_table = {hash(letter.value) for letter in cluster.ledger.dead_letters.all()}
    on_topic = {start_of(message.value) for message in _messages(kafka, kafka.dead_letters_topic)}
    return Figure(
        "Garbage in the dead-letter table, and on its topic",
        f"{len(in_table):,} and {len(on_topic):,}",
        f"all {len(feed.garbage):,}",
        in_table == set(feed.garbage.values()) and on_topic == feed.garbage.keys(),
    )


def _endings(cluster: Cluster, counts: Counter[str]) -> Iterator[tuple[ReviewKey, str | None]]:
    """Each review that ended once, with its reply if it was posted."""
    [(last,)] = cluster.rows("SELECT coalesce(max(id), 0) FROM review")
    for after in range(0, last, _AT_ONCE):
        rows = cluster.rows(_ENDINGS, after=after, up_to=after + _AT_ONCE)
        for app_id, review_id, reasons, ending, reply in rows:
            counts["given up"] += "_failed" in reasons
            if ending in _ONE_ENDING:
                counts["posted"] += reply is not None
                yield ReviewKey(app_id, review_id), reply


def _hash_message(message: Mapping[str, Any]) -> tuple[int, int, int]:
    key = ReviewKey(message["app_id"], message["review_id"])
    ending = key, message.get("reply")
    return hash(key), hash(ending), hash((ending, message["idempotency_key"]))


def _messages(settings: KafkaSettings, topic: str) -> Iterator[Any]:
    with closing(
        KafkaConsumer(bootstrap_servers=settings.servers, auto_offset_reset="earliest")
    ) as consumer:
        if not (
            partitions := [TopicPartition(topic, n) for n in consumer.partitions_for_topic(topic)]
        ):
            return
        consumer.assign(partitions)
        left = sum(consumer.end_offsets(partitions).values())
        while left > 0:
            for batch in consumer.poll(100, _AT_ONCE).values():
                left -= len(batch)
                yield from batch
