"""Real Celery workers on a GPU, on Valkey and PostgreSQL, beside the same on the CPU."""

import random
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path
from statistics import fmean
from typing import NamedTuple

from benchmarks.answers.cases import for_every_app
from benchmarks.figures import Figure
from benchmarks.streaming import material, rates
from benchmarks.streaming.cluster import Cluster
from nn.device import Placement
from ops.deploy.services import Postgres, Valkey
from rejoinder.records import Review, ReviewKey

_DECISIONS = """
    SELECT app_id, review_id, state = 'held', draft.text
    FROM review JOIN draft ON review_pk = review.id
"""


class Run(NamedTuple):
    rate: float
    placement: Placement
    is_held: dict[ReviewKey, bool]
    drafts: dict[ReviewKey, str | None]


def worker_figures(model: Path, device: str, workers: int, count: int | None) -> Iterator[Figure]:
    material.set_up()
    reviews = material.real_reviews("test", "valid")
    random.Random(0).shuffle(reviews)
    reviews = reviews[:count]
    with Postgres() as postgres:
        one, several, on_cpu = (
            _run(postgres, model, reviews, *how)
            for how in ((device, 1), (device, workers), ("cpu", workers))
        )
    places = ", ".join(f"{part} on {at}" for part, at in one.placement._asdict().items())
    yield Figure("The worker's log says", places, "all on the GPU", "cpu" not in one.placement)
    yield Figure("Reviews a second, one worker", f"{one.rate:,.0f}", "3,000", one.rate >= 3_000)
    yield Figure(f"{workers} workers on that device", f"{several.rate:,.0f}")
    yield Figure(f"{workers} one-core workers on the CPU", f"{on_cpu.rate:,.0f}")
    routes = fmean(one.is_held[r.key] == on_cpu.is_held[r.key] for r in reviews)
    drafts = fmean(one.drafts[r.key] == on_cpu.drafts[r.key] for r in reviews)
    yield Figure(f"The CPU's route, of {len(reviews):,}", f"{routes:.2%}", "99%", routes >= 0.99)
    yield Figure("The CPU's draft", f"{drafts:.2%}")


def _run(
    postgres: Postgres, model: Path, reviews: Sequence[Review], device: str, count: int
) -> Run:
    material.tell(f"{count} on {device}")
    with (
        Valkey() as valkey,
        tempfile.TemporaryDirectory() as folder,
        Cluster(
            Path(folder),
            ledger={"url": postgres.create_database()},
            workers={"broker_url": valkey.url},
            drafting={"device": device},
            alerts={"topic_surges": False},  # Its holds depend on how the batches fall.
        ) as cluster,
    ):
        cluster.publish_model(model)
        cluster.ledger.answers.store(for_every_app(sorted({one.app_id for one in reviews})))
        workers = rates.warm_workers(cluster, count, reviews)
        rate = rates.drafting_rate(cluster, workers, reviews)
        started, rows = workers[0].started() or {}, cluster.rows(_DECISIONS)
    return Run(
        rate,
        Placement(*(started[part] for part in Placement._fields)),
        {ReviewKey(app_id, review_id): is_held for app_id, review_id, is_held, _ in rows},
        {ReviewKey(app_id, review_id): draft for app_id, review_id, _, draft in rows},
    )
