"""After the faults: is anything lost, or doubled?"""

import json
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from contextlib import closing
from typing import Any

from kafka import KafkaConsumer, TopicPartition

from benchmarks.figures import Figure
from benchmarks.streaming.cluster import Cluster
from rejoinder.records import ReviewKey
from rejoinder.settings.sections import KafkaSettings

_IDENTIFYING_BYTES = 60
_ENDINGS = """
    SELECT app_id, review_id, reasons, string_agg(event.state, ' ' ORDER BY event.id),
        (SELECT text FROM reply WHERE review_pk = review.id AND number = last_reply)
    FROM review JOIN event ON review_pk = review.id
    WHERE event.state NOT IN ('received', 'drafting') GROUP BY review.id
"""


def read_topic(settings: KafkaSettings, topic: str) -> list[Any]:
    """Every message that the topic holds now."""
    with closing(
        KafkaConsumer(bootstrap_servers=settings.servers, auto_offset_reset="earliest")
    ) as consumer:
        partitions = [TopicPartition(topic, n) for n in consumer.partitions_for_topic(topic)]
        if not partitions:
            return []
        consumer.assign(partitions)
        count, messages = sum(consumer.end_offsets(partitions).values()), []
        while len(messages) < count:
            messages += [message for batch in consumer.poll(100).values() for message in batch]
        return messages


def audit_reviews(
    cluster: Cluster, keys: Collection[ReviewKey], at_webhook: Sequence[Mapping[str, Any]]
) -> list[Figure]:
    replies: dict[ReviewKey, str | None] = {}
    given_up = 0
    for app_id, review_id, reasons, ending, reply in cluster.rows(_ENDINGS):
        if ending in ("held", "approved posted"):
            replies[ReviewKey(app_id, review_id)] = reply
        given_up += "_failed" in reasons
    posted = sum(reply is not None for reply in replies.values())
    kafka = cluster.settings.kafka
    on_kafka = [
        json.loads(message.value)
        for topic in (kafka.replies_topic, kafka.escalations_topic)
        for message in read_topic(kafka, topic)
    ]
    return [
        Figure(
            "Reviews that ended posted or held, once",
            f"{len(replies):,} ({posted:,} posted)",
            f"all {len(keys):,}, some posted",
            replies.keys() == set(keys) and posted > 0,
        ),
        Figure("Held because drafting or delivery gave up", str(given_up), "0", not given_up),
        audit_messages("the webhook", replies, at_webhook),
        audit_messages("Kafka", replies, on_kafka),
    ]


def audit_messages(
    place: str, replies: Mapping[ReviewKey, str | None], messages: Sequence[Mapping[str, Any]]
) -> Figure:
    """A posted review must have one distinct message, its reply; a held one, one escalation."""
    distinct = defaultdict(set)
    for message in messages:
        key = ReviewKey(message["app_id"], message["review_id"])
        distinct[key].add((message["idempotency_key"], message.get("reply")))
    wrong = sum(
        key not in replies or [reply for _, reply in distinct[key]] != [replies[key]]
        for key in {*replies, *distinct}
    )
    repeats = len(messages) - sum(map(len, distinct.values()))
    return Figure(
        f"Reviews without exactly one distinct reply or escalation at {place}",
        f"{wrong:,} (beside {repeats:,} repeats under the same key)",
        "0",
        not wrong,
    )


def audit_dead_letters(cluster: Cluster, garbage: Collection[bytes]) -> Figure:
    def starts(values: Iterable[bytes]) -> set[bytes]:
        return {value[:_IDENTIFYING_BYTES] for value in values}

    kafka = cluster.settings.kafka
    in_table = {letter.value for letter in cluster.ledger.dead_letters.all()}
    on_topic = starts(message.value for message in read_topic(kafka, kafka.dead_letters_topic))
    return Figure(
        "Garbage in the dead-letter table, and on its topic",
        f"{len(in_table):,} and {len(on_topic):,}",
        f"all {len(garbage):,}",
        in_table == set(garbage) and on_topic == starts(garbage),
    )
