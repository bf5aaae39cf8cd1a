"""`make bench-stream`: latency, scaling and the ledger's limits."""

import argparse
import random
import statistics
import sys
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from math import ceil
from pathlib import Path
from typing import Any

from benchmarks.figures import Figure, report
from benchmarks.streaming import material, rates
from benchmarks.streaming.cluster import DRAFT, Cluster
from benchmarks.streaming.material import renumbered, tell
from ops.deploy.services import Kafka, Postgres, Valkey

_PER_SECOND = 20
_SLEEP_SECONDS = 0.02
_SLEEPERS_BATCH = 100
_CLAIM_NOISE = 1.2
_LEDGER_RATE = 4_000


class Bench:
    def __init__(self, stack: ExitStack, model: Path | None, scale: float) -> None:
        self._model = model
        self._scale = scale
        self._postgres = stack.enter_context(Postgres())
        self._valkey = stack.enter_context(Valkey())
        self._reviews = material.real_reviews("test")
        random.Random(0).shuffle(self._reviews)

    def latency(self) -> Iterator[Figure]:
        reviews = self._reviews[: self._scaled(50 * _PER_SECOND)]
        with Kafka() as kafka, self._cluster(with_model=True, kafka={"servers": kafka.url}) as c:
            waits = rates.latencies(c, rates.warm_workers(c, 2, reviews), reviews, _PER_SECOND)
        percentiles = statistics.quantiles(waits, n=100, method="inclusive")
        for share, limit in ((50, 250), (99, 1_000)):
            measured = percentiles[share - 1] * 1_000
            name = f"Kafka to routed at {_PER_SECOND} a second, p{share} of {len(waits):,}"
            yield Figure(name, f"{measured:,.0f} ms", f"under {limit:,} ms", measured < limit)

    def drafting(self) -> Iterator[Figure]:
        reviews, measured = self._reviews[: self._scaled(3_072)], []
        for count in (1, 2):
            with self._cluster(with_model=True) as cluster:
                workers = rates.warm_workers(cluster, count, reviews)
                measured.append(rates.drafting_rate(cluster, workers, reviews))
        yield _speed_up("Two one-thread workers against one", *measured, target=1.7)

    def sleeping(self) -> Iterator[Figure]:
        measured, sleep = [], {"STAND_IN_SECONDS": str(_SLEEP_SECONDS)}
        for count in (1, 16):
            reviews = renumbered(self._reviews, count * self._scaled(8) * _SLEEPERS_BATCH)
            with self._cluster(ledger={"batch_size": _SLEEPERS_BATCH}) as cluster:
                workers = [cluster.start(DRAFT, **sleep) for _ in range(count)]
                cluster.wait_for_start()
                rates.drafting_rate(cluster, workers, self._reviews[: count * _SLEEPERS_BATCH])
                measured.append(rates.drafting_rate(cluster, workers, reviews))
        name = f"16 workers against one, sleeping {_SLEEP_SECONDS * 1_000:.0f} ms a review"
        yield _speed_up(name, *measured, target=14)

    def ledger(self) -> Iterator[Figure]:
        with self._cluster() as cluster:
            rate = rates.ledger_rate(cluster, renumbered(self._reviews, self._scaled(40_000)))
        name = "The ledger alone, from stored to held or posted"
        yield Figure(
            name, f"{rate:,.0f} a second", f"at least {_LEDGER_RATE:,}", rate >= _LEDGER_RATE
        )

    def consumer(self) -> Iterator[Figure]:
        reviews = renumbered(self._reviews, self._scaled(20_000))
        with Kafka() as kafka:
            settings = {"servers": kafka.url, "max_backlog": len(reviews) + 1}
            with self._cluster(kafka=settings) as cluster:
                rate = rates.consuming_rate(cluster, reviews)
        yield Figure("One consumer, from Kafka to stored", f"{rate:,.0f} a second")

    def claims(self) -> Iterator[Figure]:
        few, many = self._scaled(10_000), self._scaled(1_000_000)
        with self._cluster() as small, self._cluster() as large:
            seconds = rates.claim_seconds({few: small, many: large}, self._reviews)
        yield Figure(
            f"Claiming 32 drafts and 32 deliveries, with {few:,} and {many:,} finished",
            f"{seconds[few] * 1_000:.1f} ms and {seconds[many] * 1_000:.1f} ms",
            f"the same, within {_CLAIM_NOISE - 1:.0%}",
            seconds[many] <= seconds[few] * _CLAIM_NOISE,
        )

    def _scaled(self, count: int) -> int:
        return ceil(count * self._scale)

    @contextmanager
    def _cluster(
        self, *, with_model: bool = False, ledger: Mapping[str, Any] = {}, **sections: Any
    ) -> Iterator[Cluster]:
        self._valkey.crash()
        self._valkey.start()
        url = self._postgres.create_database()
        sections |= {"ledger": {"url": url, **ledger}, "workers": {"broker_url": self._valkey.url}}
        with tempfile.TemporaryDirectory() as folder, Cluster(Path(folder), **sections) as cluster:
            if with_model:
                cluster.publish_model(self._model or material.trained_model())
            yield cluster
        self._postgres.drop_database(url)


def _speed_up(name: str, one: float, many: float, *, target: float) -> Figure:
    value = f"{many / one:.2f} times ({many:,.0f} against {one:,.0f} a second)"
    return Figure(name, value, f"at least {target}", many / one >= target)


def main() -> int:
    parts = ["latency", "drafting", "sleeping", "ledger", "consumer", "claims"]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=parts, default=parts)
    parser.add_argument("--scale", type=float, default=1, help="a share of the full size")
    material.add_model_option(parser)
    options = parser.parse_args()
    material.set_up()
    figures: list[Figure] = []
    with ExitStack() as stack:
        bench = Bench(stack, options.model, options.scale)
        for part in options.only:
            for figure in getattr(bench, part)():
                tell(f"{figure.name}: {figure.value}")
                figures.append(figure)
    return report(figures)


if __name__ == "__main__":
    sys.exit(main())
