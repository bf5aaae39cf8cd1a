"""What this process has done, for Prometheus. The names and labels are a promise."""

import time
from functools import cache

from prometheus_client import Counter, Gauge, Histogram, Info

_SECONDS = (0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30, 60, 300, 1_800, 7_200)

MESSAGES = Counter("rejoinder_messages", "Kafka messages read.", ["outcome"])
LAG = Gauge("rejoinder_kafka_lag_messages", "Messages that the group has not read.", ["partition"])
PAUSED = Gauge("rejoinder_consumer_paused", "1 while this consumer has paused its partitions.")

DECISIONS = Counter("rejoinder_decisions", "Reviews routed.", ["route"])
REHEARSED = Counter("rejoinder_synthetic_decisions", "Synthetic reviews routed.", ["route"])
DELIVERIES = Counter("rejoinder_deliveries", "Attempts to deliver.", ["destination", "outcome"])
MODEL = Info("rejoinder_model", "The model that this process drafts with.")

WRITER_CALLS = Counter("rejoinder_writer_calls", "Calls to the writer.", ["purpose", "outcome"])
WRITER_REPLIES = Counter("rejoinder_writer_replies", "Replies asked of the writer.", ["outcome"])
WRITER_TOKENS = Counter("rejoinder_writer_tokens", "Tokens that the writer has used.", ["kind"])
WRITER_COST = Counter("rejoinder_writer_cost", "Those tokens, at the prices in the settings.")

BATCH_SIZE = Histogram(
    "rejoinder_batch_size", "Items in a batch.", ["stage"], buckets=[2**n for n in range(13)]
)
STAGE_SECONDS = Histogram(
    "rejoinder_stage_seconds", "Time spent on a batch.", ["stage"], buckets=_SECONDS
)
LATENCY = Histogram(
    "rejoinder_latency_seconds",
    "From Kafka until stored, and from stored until routed or until a reply is delivered.",
    ["until"],
    buckets=_SECONDS,
)

# For each review, and finding a label's series takes longer than adding to it.
_latency, _decisions = cache(LATENCY.labels), cache(DECISIONS.labels)


def record_latency(until: str, since: float) -> None:
    """`since` is on another machine's clock, which may be a little ahead."""
    _latency(until).observe(max(time.time() - since, 0))


def record_decision(route: str, queued_at: float) -> None:
    _decisions(route).inc()
    record_latency("routed", queued_at)


def record_batch(stage: str, size: int, seconds: float) -> None:
    BATCH_SIZE.labels(stage).observe(size)
    STAGE_SECONDS.labels(stage).observe(seconds)
