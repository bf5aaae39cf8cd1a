"""`make chaos`: stream reviews while everything is killed, frozen, restarted and silenced."""

import argparse
import shutil
import sys
import threading
import time
from collections.abc import Sequence
from functools import partial
from math import ceil
from pathlib import Path
from typing import Any

from benchmarks.figures import Figure, report
from benchmarks.streaming import material
from benchmarks.streaming.audit import audit_dead_letters, audit_reviews, has_drained
from benchmarks.streaming.cluster import (
    CONSUME,
    DELIVER,
    DRAFT,
    LIFELIKE,
    REAL,
    Cluster,
    wait_until,
)
from benchmarks.streaming.faults import Saboteur, Strike, seconds_to_resume
from benchmarks.streaming.feed import Feed, in_pages
from benchmarks.streaming.material import tell
from benchmarks.streaming.proxy import Proxy
from ops.deploy.services import Kafka, Postgres, Valkey, free_port
from rejoinder.connectors.kafka import Publisher
from rejoinder.records import Review
from tests.support.webhook_receiver import Receiver

RESUMING = "Longest wait until work resumed"
_RESUME_SECONDS = 30
_DRAIN_SECONDS = 360
_GARBAGE_EVERY = 100
_LOGS = Path(__file__).parents[2] / ".cache" / "chaos"
_SHORT_TIMES: dict[str, dict[str, float]] = {
    "ledger": {"lease_seconds": 2},
    "kafka": {"session_seconds": 3, "timeout_seconds": 5},
    "workers": {"sweep_seconds": 0.5},
    "webhook": {"timeout_seconds": 2},
}


def run_chaos(
    folder: Path,
    reviews: Sequence[Review],
    model: Path | None,
    *,
    faults: int,
    seconds: float,
    short_times: bool = False,
    seed: int = 0,
) -> list[Figure]:
    """With no model, the stand-in drafts. Leases and time-outs are the defaults, or short."""
    kafka_port = free_port()
    with (
        Postgres() as postgres_server,
        Kafka(proxy_port=kafka_port) as kafka_server,
        Valkey() as valkey_server,
        Proxy(postgres_server) as postgres,
        Proxy(kafka_server, kafka_port) as kafka,
        Proxy(valkey_server) as valkey,
        Receiver() as receiver,
    ):
        sections: dict[str, dict[str, Any]] = {
            "ledger": {"url": postgres.url},
            # A pause for a full backlog would be measured as a slow recovery.
            "kafka": {"servers": kafka.url, "max_backlog": len(reviews) + 1},
            "workers": {"broker_url": valkey.url},
            "webhook": {**receiver.settings},
            # So that even a briefly trained model posts whatever passes the guards.
            "apps": {review.app_id: {"min_confidence": 0} for review in reviews},
        }
        for name, times in _SHORT_TIMES.items() if short_times else ():
            sections[name] |= times
        with Cluster(folder, **sections) as cluster:
            if model:
                cluster.publish_model(model)
            saboteur = Saboteur(cluster)
            program = REAL if model else LIFELIKE
            pairs = {
                role: [cluster.start(role, program, STAND_IN_SECONDS="0.005") for _ in range(2)]
                for role in (CONSUME, DRAFT, DELIVER)
            }
            cluster.wait_for_start()
            of_servers = [
                strike
                for proxy in (valkey, kafka, postgres)
                for strike in (
                    partial(saboteur.silence, proxy),
                    partial(saboteur.restart, proxy.server),
                )
            ]
            strikes = saboteur.plan(pairs, faults, of_servers)
            reviews = in_pages(reviews, seed)
            feed = Feed(reviews, cluster.settings.kafka, seed, _GARBAGE_EVERY)
            started = _strike_while_feeding(cluster, saboteur, strikes, feed, len(reviews), seconds)
            due = {r.key: started + seconds * n / len(reviews) for n, r in enumerate(reviews)}
            return [
                Figure("Published", f"{feed}; done in {time.time() - started:.0f} s"),
                *saboteur.figures(),
                _resuming(saboteur, seconds_to_resume(cluster, saboteur.faults, due)),
                *audit_reviews(cluster, feed, receiver.received),
                Figure("Bad signatures", str(receiver.forged), "0", not receiver.forged),
                audit_dead_letters(cluster, feed),
            ]


def _strike_while_feeding(
    cluster: Cluster,
    saboteur: Saboteur,
    strikes: Sequence[Strike],
    feed: Feed,
    count: int,
    seconds: float,
) -> float:
    """Gives the time at which the feed began."""
    started = time.time()

    def publish_steadily() -> None:
        with Publisher(cluster.settings.kafka) as publisher:
            while len(feed.keys) < count:
                time.sleep(0.2)
                feed.publish_up_to(ceil((time.time() - started) / seconds * count), publisher)

    feeder = threading.Thread(target=publish_steadily, daemon=True)
    feeder.start()
    # The last fault leaves some of the feed, so that there is work to resume.
    saboteur.carry_out(strikes, lambda: (time.time() - started) / seconds * (len(strikes) + 3))
    wait_until(
        lambda: saboteur.supervise() and not feeder.is_alive() and has_drained(cluster, feed),
        _DRAIN_SECONDS,
        every=0.5,
    )
    return started


def _resuming(saboteur: Saboteur, waits: Sequence[float]) -> Figure:
    names = [fault.name for fault in saboteur.faults]
    for name, wait in zip(names, waits, strict=True):
        tell(f"{name}: work resumed in {wait:.1f} s")
    longest, worst = max(zip(waits, names, strict=True))
    told = f"{longest:.1f} s ({worst})"
    return Figure(RESUMING, told, f"under {_RESUME_SECONDS} s", longest < _RESUME_SECONDS)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--reviews", type=int, default=20_000)
    parser.add_argument("--faults", type=int, default=30, help="kills and freezes")
    parser.add_argument("--seconds", type=float, default=270, help="how long the feed lasts")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--stand-in", action="store_true", help="draft with no model")
    material.add_model_option(parser)
    options = parser.parse_args()
    material.set_up()
    reviews = material.real_reviews("test", "valid", "unanswered")[: options.reviews]
    model = None if options.stand_in else options.model or material.trained_model()
    shutil.rmtree(_LOGS, ignore_errors=True)
    tell(f"The processes' logs go to {_LOGS}.")
    figures = run_chaos(
        _LOGS, reviews, model, faults=options.faults, seconds=options.seconds, seed=options.seed
    )
    return report(figures)


if __name__ == "__main__":
    sys.exit(main())
