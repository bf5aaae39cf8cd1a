"""The measurements behind `make bench-stream`. Each runs on a new ledger."""

import statistics
import time
from collections.abc import Collection, Mapping, Sequence
from datetime import datetime

import sqlalchemy as sa

from benchmarks.streaming.cluster import (
    CONSUME,
    DELIVER,
    DRAFT,
    REAL,
    Cluster,
    Process,
    wait_until,
)
from benchmarks.streaming.material import renumbered
from ingest.kafka.messages import encode_review
from rejoinder.connectors.kafka import Publisher
from rejoinder.ledger.sending import Sent
from rejoinder.records import Review, ReviewKey
from tests.support.sleeping_command import StandIn
from workers import Queue
from workers.runtime.wakeups import Waker

_PATIENCE_SECONDS = 600
_POLL_SIZE = 500
_FINISHED_ROWS = (
    """INSERT INTO review (app_id, review_id, revision, title, text, author, synthetic, state,
                           reasons, written_at, queued_at, last_reply, attempts)
       SELECT 'app', 'done-' || n, 1, '', repeat('Fine. ', 20), '', false, 'posted',
              '', now(), now(), 1, 1 FROM generate_series(1, :count) n""",
    """INSERT INTO delivery (review_pk, revision, kind, reply_number, destination, idempotency_key,
                             text, reasons, progress, due_at, attempts, outcome_unknown, decided_at)
       SELECT id, 1, 'reply', 1, 'outbox', id, 'Thanks.', '', 'sent', now(), 1, false, now()
       FROM review""",
    "ANALYZE",
)


def warm_workers(cluster: Cluster, count: int, reviews: Sequence[Review]) -> list[Process]:
    """Real draft workers that have each met every app, since a model prepares for one then."""
    workers = [cluster.start(DRAFT, REAL) for _ in range(count)]
    cluster.wait_for_start()
    examples = {review.app_id: review for review in reviews}.values()
    for worker in workers:
        others = [other for other in workers if other is not worker]
        for other in others:
            other.freeze()
        named = {"review_id": f"warm-up of {worker.home.name}"}
        drafting_rate(cluster, [worker], [review.model_copy(update=named) for review in examples])
        for other in others:
            other.thaw()
    return workers


def latencies(
    cluster: Cluster, workers: Sequence[Process], reviews: Sequence[Review], per_second: float
) -> list[float]:
    """From when each review was due on Kafka until its decision had been committed."""
    for role in (CONSUME, DELIVER):
        cluster.start(role, REAL)
    topic = cluster.settings.kafka.reviews_topic
    first = reviews[0].model_copy(update={"review_id": "shows that the group has formed"})
    due: dict[ReviewKey, float] = {}
    with Publisher(cluster.settings.kafka) as publisher:
        _publish(publisher, [first], topic)
        _logged_at(workers, "decided", [first.key])
        _wait_until_finished(cluster, 1)
        started = time.time()
        for number, review in enumerate(reviews):
            due[review.key] = started + number / per_second
            time.sleep(max(0, due[review.key] - time.time()))
            _publish(publisher, [review], topic)
    _wait_until_finished(cluster, len(reviews))
    decided = _logged_at(workers, "decided", due)
    return [decided[key] - at for key, at in due.items()]


def drafting_rate(cluster: Cluster, workers: Sequence[Process], reviews: Sequence[Review]) -> float:
    """Reviews a second, from when idle workers are let loose on a full ledger."""
    waker = Waker(cluster.settings.workers)
    for worker in workers:
        worker.freeze()
    cluster.ledger.intake.receive(reviews)
    for _ in workers:
        waker.wake(Queue.DRAFT)
    started = time.time()
    for worker in workers:
        worker.thaw()
    wait_until(lambda: not cluster.ledger.drafting.backlog(), _PATIENCE_SECONDS, every=0.5)
    decided = _logged_at(workers, "decided", {review.key for review in reviews})
    return len(reviews) / (max(decided.values()) - started)


def ledger_rate(cluster: Cluster, reviews: Sequence[Review]) -> float:
    """Stored here, a poll's worth at a time, then routed and delivered by workers with no model."""
    for role in (DRAFT, DELIVER):
        cluster.start(role)
    cluster.wait_for_start()
    waker, started = Waker(cluster.settings.workers), time.time()
    for start in range(0, len(reviews), _POLL_SIZE):
        cluster.ledger.intake.receive(reviews[start : start + _POLL_SIZE])
        waker.wake(Queue.DRAFT)
    _wait_until_finished(cluster, len(reviews))
    return len(reviews) / (time.time() - started)


def consuming_rate(cluster: Cluster, reviews: Sequence[Review]) -> float:
    """One consumer on a full topic, from its first stored poll to its last."""
    kafka = cluster.settings.kafka
    with Publisher(kafka) as publisher:
        for start in range(0, len(reviews), _POLL_SIZE):
            _publish(publisher, reviews[start : start + _POLL_SIZE], kafka.reviews_topic)
    cluster.start(CONSUME)
    wait_until(lambda: cluster.ledger.drafting.backlog() == len(reviews), 120, every=0.5)
    [(count, span)] = cluster.rows(
        "SELECT count(*) FILTER (WHERE queued_at > (SELECT min(queued_at) FROM review)),"
        " max(queued_at) - min(queued_at) FROM review"
    )
    return float(count / span.total_seconds())


def claim_seconds(
    clusters: Mapping[int, Cluster], reviews: Sequence[Review], rounds: int = 100, size: int = 32
) -> dict[int, float]:
    """The median time to claim drafts and then deliveries, by the number of finished rows.

    The ledgers take turns, so that the machine's moods touch them alike.
    """
    times: dict[int, list[float]] = {finished: [] for finished in clusters}
    for finished, cluster in clusters.items():
        with cluster.ledger.database.write() as transaction:
            for statement in _FINISHED_ROWS:
                transaction.execute(sa.text(statement), {"count": finished})
    waiting = renumbered(
        [review.model_copy(update={"rating": 5}) for review in reviews], rounds * size
    )
    for start in range(0, len(waiting), size):
        for finished, cluster in clusters.items():
            ledger = cluster.ledger
            ledger.intake.receive(waiting[start : start + size])
            started = time.perf_counter()
            lease = ledger.drafting.lease(size)
            spent = time.perf_counter() - started
            assert lease
            ledger.drafting.decide(lease, StandIn(None, None).draft(lease.reviews, None))
            started = time.perf_counter()
            to_send = ledger.deliveries.lease("outbox", size)
            times[finished].append(spent + time.perf_counter() - started)
            assert to_send
            ledger.deliveries.finish(to_send, dict.fromkeys(to_send.ids, Sent()))
    return {finished: statistics.median(spent) for finished, spent in times.items()}


def _publish(publisher: Publisher, reviews: Sequence[Review], topic: str) -> None:
    problems = publisher.send([encode_review(review, topic) for review in reviews])
    if problem := next(filter(None, problems), None):
        raise RuntimeError(problem)


def _wait_until_finished(cluster: Cluster, reviews: int) -> None:
    def has_finished() -> bool:
        # Counting reads every row, which would take a share of the cores from the workers.
        return not cluster.ledger.drafting.has_work() and cluster.has_finished(reviews)

    if not wait_until(has_finished, _PATIENCE_SECONDS, every=0.25):
        raise RuntimeError("The workers didn't finish.")


def _logged_at(
    processes: Sequence[Process], event: str, keys: Collection[ReviewKey]
) -> dict[ReviewKey, float]:
    """A line is written just after its commit, so the last may still be on its way."""
    moments: dict[ReviewKey, float] = {}

    def has_all() -> bool:
        for line in (line for process in processes for line in process.events(event)):
            if (key := ReviewKey(line["app_id"], line["review_id"])) in keys:
                moments[key] = datetime.fromisoformat(line["timestamp"]).timestamp()
        return len(moments) == len(keys)

    if not wait_until(has_all, 120):
        raise RuntimeError(f"Only {len(moments)} of {len(keys)} reviews were {event}.")
    return moments
