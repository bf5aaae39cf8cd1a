"""`make chaos`: stream reviews while everything is killed, frozen, restarted and silenced."""

import argparse
import shutil
import sys
import threading
import time
from collections.abc import Callable, Sequence
from functools import partial
from itertools import cycle, islice
from pathlib import Path
from typing import Any

from benchmarks.figures import Figure, report
from benchmarks.streaming import material
from benchmarks.streaming.audit import audit_dead_letters, audit_reviews
from benchmarks.streaming.cluster import (
    CONSUME,
    DELIVER,
    DRAFT,
    REAL,
    STAND_IN,
    Cluster,
    wait_until,
)
from benchmarks.streaming.faults import Saboteur, seconds_to_resume
from benchmarks.streaming.feed import Feed
from benchmarks.streaming.material import tell
from benchmarks.streaming.proxy import Proxy
from ops.deploy.services import Kafka, Postgres, Valkey, free_port
from rejoinder.records import Review
from tests.support.webhook_receiver import Receiver

RESUMING = "Longest wait until work resumed"
_RESUME_SECONDS = 30
_DRAIN_SECONDS = 360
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
            strikes = _start_processes(cluster, saboteur, REAL if model else STAND_IN, faults)
            _add_server_faults(strikes, saboteur, [valkey, kafka, postgres])
            feed = Feed(reviews, cluster.settings.kafka, seconds, seed)
            started = _strike_while_feeding(cluster, saboteur, strikes, feed, seconds)
            due = {key: started + offset for key, offset in feed.due.items()}
            return [
                Figure(
                    "Published",
                    f"{len(reviews):,} reviews, {feed.duplicates:,} duplicates and "
                    f"{len(feed.garbage):,} garbage; done in {time.time() - started:.0f} s",
                ),
                *_fault_figures(saboteur, seconds_to_resume(cluster, saboteur.faults, due)),
                *audit_reviews(cluster, feed.due, receiver.received),
                Figure("Bad signatures", str(receiver.forged), "0", not receiver.forged),
                audit_dead_letters(cluster, feed.garbage),
            ]


def _start_processes(
    cluster: Cluster, saboteur: Saboteur, program: Sequence[str], faults: int
) -> list[Callable[[], None]]:
    """Two of each role. Gives the faults to be done to them, each kind in turn."""
    settings = cluster.settings
    leases = {
        CONSUME: settings.kafka.session_seconds,
        DRAFT: settings.ledger.lease_seconds,
        DELIVER: settings.ledger.lease_seconds,
    }
    kills, freezes = [], []
    for role, lease in leases.items():
        pair = [cluster.start(role, program, STAND_IN_SECONDS="0.005") for _ in range(2)]
        kills.append(partial(saboteur.kill, pair))
        freezes.append(partial(saboteur.freeze, pair, lease + 2 * settings.workers.sweep_seconds))
    cluster.wait_for_start()
    return list(islice(cycle(kills + freezes), faults))


def _add_server_faults(
    strikes: list[Callable[[], None]], saboteur: Saboteur, proxies: Sequence[Proxy]
) -> None:
    """Evenly among the others."""
    faults: list[Callable[[], None]] = []
    for proxy in proxies:
        faults += [partial(saboteur.silence, proxy), partial(saboteur.restart, proxy.server)]
    gap = (len(strikes) + len(faults)) / (len(faults) + 1)
    for number, fault in enumerate(faults, 1):
        strikes.insert(int(number * gap), fault)


def _strike_while_feeding(
    cluster: Cluster,
    saboteur: Saboteur,
    strikes: Sequence[Callable[[], None]],
    feed: Feed,
    seconds: float,
) -> float:
    """Gives the time at which the feed began."""
    started = time.time()
    feeder = threading.Thread(target=feed.publish, args=[started], daemon=True)
    feeder.start()
    for number, strike in enumerate(strikes, 1):
        # The last fault leaves some of the feed, so that there is work to resume.
        while time.time() < started + seconds * number / (len(strikes) + 3):
            saboteur.supervise()
            time.sleep(0.1)
        strike()
        fault = saboteur.faults[-1]
        tell(f"{fault.at - started:5.0f} s  {fault.name}, with {len(fault.leased)} rows leased")

    def is_done() -> bool:
        return (
            saboteur.supervise()
            and not feeder.is_alive()
            and cluster.has_finished(len(feed.due))
            and cluster.rows("SELECT count(DISTINCT value), count(announce_at) FROM dead_letter")
            == [(len(feed.garbage), 0)]
        )

    wait_until(is_done, _DRAIN_SECONDS, every=0.5)
    return started


def _fault_figures(saboteur: Saboteur, waits: Sequence[float]) -> list[Figure]:
    names = [fault.name for fault in saboteur.faults]
    for name, wait in zip(names, waits, strict=True):
        tell(f"{name}: work resumed in {wait:.1f} s")
    fates = [name.split()[-1] for name in names]
    caught = sum(bool(f.leased) and f.name.endswith(("killed", "frozen")) for f in saboteur.faults)
    longest, worst = max(zip(waits, names, strict=True))
    return [
        Figure(
            "Faults",
            f"{fates.count('killed')} kills and {fates.count('frozen')} freezes ({caught} of "
            f"them on a worker with a lease), {fates.count('restarted')} servers restarted, and "
            f"the connections to {fates.count('silenced')} silenced",
        ),
        Figure(
            RESUMING,
            f"{longest:.1f} s ({worst})",
            f"under {_RESUME_SECONDS} s",
            longest < _RESUME_SECONDS,
        ),
        Figure(
            "Processes that ended by themselves",
            ", ".join(saboteur.crashes) or "0",
            "0",
            not saboteur.crashes,
        ),
    ]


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
