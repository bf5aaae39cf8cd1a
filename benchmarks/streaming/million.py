"""`make bench-million`: a million reviews from Kafka to Kafka, with faults, as fast as they go."""

import argparse
import os
import random
import shutil
import sys
import threading
import time
from collections.abc import Iterator, Mapping, Sequence
from datetime import UTC, datetime
from functools import partial
from itertools import cycle
from math import inf
from pathlib import Path

from benchmarks.figures import Figure, report
from benchmarks.streaming import material, sizing
from benchmarks.streaming.audit import audit_dead_letters, audit_reviews, has_drained
from benchmarks.streaming.cluster import (
    CONSUME,
    DELIVER,
    DRAFT,
    LIFELIKE,
    REAL,
    Cluster,
    Process,
    wait_until,
)
from benchmarks.streaming.faults import Saboteur
from benchmarks.streaming.feed import Feed, in_pages
from benchmarks.streaming.material import tell
from benchmarks.streaming.sizing import Cost
from benchmarks.streaming.tenths import FAULTS_FROM, FAULTS_UNTIL, Tenths, compare
from benchmarks.streaming.usage import Stretch, megabytes_with_children, pid_of
from ops.deploy.services import Kafka, Postgres, Server, Valkey
from rejoinder.connectors.kafka import Publisher
from rejoinder.ledger.reviews.other_ids import TELLING_TEXT
from rejoinder.records import Review
from tests.support.lifelike_command import MODEL_ID

_LOGS = Path(__file__).parents[2] / ".cache" / "million"
_GARBAGE_EVERY = 1_000  # A fifth of it is half a megabyte each.
_VERSIONS = 10
_DRAIN_SECONDS = 180
_STAND_IN, _DRIVER = "Stand-in draft worker", "The benchmark itself"
# At the usual priority it would take a quarter of a small machine for a fortieth of the reviews.
_GIVING_WAY = ("-c", f"import os; os.nice(5); {REAL[1]}")
_BY_DRAFTER = """
    SELECT model_id = :stand_in, count(*), avg((reasons = '')::int),
        avg((reasons LIKE '%sensitive%')::int), avg(pg_column_size(draft.*)),
        count(*) FILTER (WHERE extract(epoch FROM drafted_at) BETWEEN :a AND :b
                            OR extract(epoch FROM drafted_at) BETWEEN :c AND :d)
    FROM draft GROUP BY 1 ORDER BY 1
"""
_LEDGER_BYTES = """
    SELECT sum(pg_total_relation_size(relid)) FROM pg_stat_user_tables
    WHERE relname NOT IN ('model_part', 'dead_letter')
"""


class Million:
    """One process of each role lives throughout, so that a leak can show.

    A second joins it between the tenths, to be killed and frozen.
    """

    def __init__(
        self, cluster: Cluster, servers: Mapping[str, Server], feed: Feed, *, all_real: bool
    ) -> None:
        self._cluster = cluster
        self._servers = servers
        self._feed = feed
        self._all_real = all_real
        self._saboteur = Saboteur(cluster)
        self._survivors: dict[str, Process] = {}
        self._server_pids = self._find_servers()

    def start(self, warm_up: int) -> None:
        """The model has the first reviews to itself, since it prepares for each new app."""
        cluster = self._cluster
        self._survivors = {
            sizing.CONSUMER: cluster.start(CONSUME, REAL),
            sizing.REAL_DRAFTING: cluster.start(DRAFT, REAL if self._all_real else _GIVING_WAY),
            sizing.DELIVERY: cluster.start(DELIVER, REAL),
        }
        cluster.wait_for_start()
        with Publisher(cluster.settings.kafka) as publisher:
            self._feed.publish_up_to(warm_up, publisher)
        self._drain()
        if not self._all_real:
            self._survivors[_STAND_IN] = cluster.start(DRAFT, LIFELIKE, STAND_IN_WORD_LISTS="1")
            cluster.wait_for_start()

    def run(self, count: int, faults: int) -> tuple[str, list[Figure]]:
        """The sizing page's tables, and the figures."""
        cluster, feed, started = self._cluster, self._feed, time.time()
        tenths = Tenths(feed, count, cluster.settings.kafka, self._pids)
        if faults:
            threading.Thread(target=self._strike, args=[faults, tenths], daemon=True).start()
        else:
            tenths.faults_are_over.set()
        first, last = tenths.measure()
        sizes = {name: megabytes_with_children(pid) for name, pid in self._server_pids.items()}
        self._drain()
        published = Figure("Published", f"{feed}; done in {time.time() - started:.0f} s")
        for process in cluster.processes:
            process.kill()
        tell("Checking every review.")
        drafters, decided = self._by_drafter(first, last)
        costs = {
            name: Cost((first.cpu_seconds[name] + last.cpu_seconds[name]) / reviews, peak)
            for name, peak in (tenths.peak_megabytes | sizes).items()
            if (reviews := decided.get(name, first.reviews + last.reviews))
        }
        ledger_bytes = float(cluster.rows(_LEDGER_BYTES)[0][0]) / count
        return sizing.sizing_tables(costs, ledger_bytes), [
            published,
            *self._saboteur.figures(),
            *audit_reviews(cluster, feed),
            audit_dead_letters(cluster, feed),
            *compare(first, last, self._survivors),
            *drafters,
            Figure("The ledger's size", f"{ledger_bytes:,.0f} bytes a review"),
        ]

    def _strike(self, faults: int, tenths: Tenths) -> None:
        cluster, saboteur = self._cluster, self._saboteur
        wait_until(lambda: tenths.progress >= FAULTS_FROM, inf)
        programs = {CONSUME: REAL, DRAFT: REAL if self._all_real else LIFELIKE, DELIVER: REAL}
        victims = {role: [cluster.start(role, program)] for role, program in programs.items()}
        restarts = [partial(saboteur.restart, server) for server in self._servers.values()]
        strikes = saboteur.plan(victims, faults, restarts)
        # The last fault leaves some of the feed, so that it has work to catch.
        step = (FAULTS_UNTIL - FAULTS_FROM) / (len(strikes) + 2)
        saboteur.carry_out(strikes, lambda: (tenths.progress - FAULTS_FROM) / step)
        wait_until(
            lambda: saboteur.supervise() and all(map(Process.started, cluster.processes)), 120
        )
        for [victim] in victims.values():
            cluster.stop(victim)
        self._server_pids = self._find_servers()
        tenths.faults_are_over.set()

    def _drain(self) -> None:
        def is_done() -> bool:
            return self._saboteur.supervise() and has_drained(self._cluster, self._feed)

        wait_until(is_done, _DRAIN_SECONDS, every=1)

    def _find_servers(self) -> dict[str, int]:
        return {name: pid_of(server) for name, server in self._servers.items()}

    def _pids(self) -> dict[str, int]:
        own = {name: process.child.pid for name, process in self._survivors.items()}
        return own | self._server_pids | {_DRIVER: os.getpid()}

    def _by_drafter(self, *tenths: Stretch) -> tuple[list[Figure], dict[str, int]]:
        """Also how many each kind decided in the tenths."""
        a, b, c, d = (tenth.looks[end].at for tenth in tenths for end in (0, -1))
        rows = self._cluster.rows(_BY_DRAFTER, stand_in=MODEL_ID, a=a, b=b, c=c, d=d)
        figures, in_tenths = [], {}
        for is_stand_in, count, posted, sensitive, size, measured in rows:
            in_tenths[_STAND_IN if is_stand_in else sizing.REAL_DRAFTING] = measured
            shares = f"{posted:.0%} to post, {sensitive:.1%} sensitive"
            told = f"{count:,} ({shares}, drafts of {size:,.0f} bytes)"
            figures.append(Figure(f"Decided by the {'stand-in' if is_stand_in else 'model'}", told))
        return figures, in_tenths


def fresh_copies(reviews: Sequence[Review], count: int) -> Iterator[Review]:
    """Written just now, of a version that moves on, so that surges and releases are watched.

    A long text is told from its other copies, or caches would hit. Short ones recur in life too.
    """
    for number, review in zip(range(count), cycle(reviews)):
        is_long = len(review.text) >= TELLING_TEXT
        changes = {
            "review_id": f"{review.review_id}-{number}",
            "text": f"{review.text} ({number // len(reviews)})" if is_long else review.text,
            "created_at": datetime.now(UTC),
            "app_version": f"1.{number * _VERSIONS // count}",
        }
        yield review.model_copy(update=changes)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--reviews", type=int, default=1_000_000)
    parser.add_argument("--faults", type=int, default=12, help="kills and freezes; 0: no faults")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--all-real", action="store_true", help="draft with the model alone")
    material.add_model_option(parser)
    options = parser.parse_args()
    if options.reviews < _GARBAGE_EVERY:
        parser.error(f"--reviews must be at least {_GARBAGE_EVERY:,}")
    material.set_up()
    originals = material.real_reviews("test", "valid", "unanswered")
    random.Random(options.seed).shuffle(originals)  # In order, years in a minute would be surges.
    one_of_each_app = list({review.app_id: review for review in originals}.values())
    originals = one_of_each_app + in_pages(originals, options.seed)
    model = options.model or material.trained_model()
    shutil.rmtree(_LOGS, ignore_errors=True)
    tell(f"The processes' logs go to {_LOGS}.")
    with (
        Postgres() as postgres,
        Kafka() as kafka,
        Valkey() as valkey,
        Cluster(
            _LOGS,
            ledger={"url": postgres.url},
            kafka={"servers": kafka.url},
            workers={"broker_url": valkey.url, "outbox": False},
            trust={},
        ) as cluster,
    ):
        cluster.publish_model(model)
        servers = {sizing.VALKEY: valkey, sizing.KAFKA: kafka, sizing.POSTGRES: postgres}
        reviews = fresh_copies(originals, options.reviews)
        feed = Feed(reviews, cluster.settings.kafka, options.seed, _GARBAGE_EVERY)
        million = Million(cluster, servers, feed, all_real=options.all_real)
        million.start(len(one_of_each_app))
        tables, figures = million.run(options.reviews, options.faults)
    print(tables, end="\n\n")
    return report(figures)


if __name__ == "__main__":
    sys.exit(main())
