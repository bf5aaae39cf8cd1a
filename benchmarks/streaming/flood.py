"""How long a sensitive review waits when it reaches Kafka behind a flood of another app's."""

import argparse
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from benchmarks.figures import Figure, report
from benchmarks.streaming import material
from benchmarks.streaming.cluster import CONSUME, REAL, STAND_IN, Cluster, wait_until
from benchmarks.streaming.material import renumbered
from ingest.kafka.messages import publish_reviews
from ops.deploy.services import Kafka, Postgres, Valkey
from rejoinder.connectors.kafka import Publisher
from rejoinder.records import Review
from tests.support.webhook_receiver import Receiver

_TARGET_SECONDS = 5
_PATIENCE_SECONDS = 180
_STAND_IN_SECONDS = 1 / 400  # The real drafter's pace.
_SENSITIVE = "You charged my card twice. Refund me today or my lawyer will sue you."
_MOMENTS = """
    SELECT queued_at,
        (SELECT min(at) FROM event WHERE review_pk = review.id AND state = 'held'),
        (SELECT min(raised_at) FROM alert WHERE review_pk = review.id)
    FROM review WHERE review_id = :review_id AND app_id = :app_id
"""


def run_flood(
    folder: Path, flood: Sequence[Review], sensitive: Review, model: Path | None
) -> list[Figure]:
    """One consumer and one worker, which has met the flood's app and not the other."""
    with (
        Postgres() as postgres,
        Kafka() as kafka,
        Valkey() as valkey,
        Receiver() as chat,
        Cluster(
            folder,
            ledger={"url": postgres.url},
            kafka={"servers": kafka.url},
            workers={"broker_url": valkey.url},
            alerts={"webhook_url": chat.settings["url"]},
        ) as cluster,
        Publisher(cluster.settings.kafka) as publisher,
    ):

        def publish(reviews: Sequence[Review]) -> None:
            topic = cluster.settings.kafka.reviews_topic
            publish_reviews(publisher, topic, reviews, lambda _count: None)

        def moments() -> Sequence[float]:
            rows = cluster.rows(_MOMENTS, **sensitive.key._asdict())
            return [at.timestamp() for row in rows for at in row if at]

        if model:
            cluster.publish_model(model)
        publish([flood[0].model_copy(update={"review_id": "shows that all is running"})])
        cluster.start(CONSUME, REAL)
        program = REAL if model else STAND_IN
        cluster.start(["worker"], program, STAND_IN_SECONDS=str(_STAND_IN_SECONDS))
        cluster.wait_for_start()
        if not wait_until(lambda: cluster.has_finished(1), _PATIENCE_SECONDS):
            raise RuntimeError("The first review was never answered.")

        publish(flood)
        sent = time.time()
        publish([sensitive])
        wait_until(lambda: len(moments()) == 3, _PATIENCE_SECONDS, every=0.25)
        stored, held, alerted = [*(at - sent for at in moments()), *[float("inf")] * 3][:3]
        waiting = cluster.ledger.drafting.backlog()
    target = f"under {_TARGET_SECONDS} s"
    return [
        Figure(f"A sensitive review behind {len(flood):,} is stored after", f"{stored:.1f} s"),
        Figure("It is held after", f"{held:.1f} s", target, held < _TARGET_SECONDS),
        Figure("Its alert is raised after", f"{alerted:.1f} s", target, alerted < _TARGET_SECONDS),
        Figure("Reviews that still wait for a draft by then", f"{waiting:,}"),
    ]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--reviews", type=int, default=12_000, help="in the flood")
    parser.add_argument("--stand-in", action="store_true", help="draft with no model")
    material.add_model_option(parser)
    options = parser.parse_args()
    material.set_up()
    reviews = material.real_reviews("test")
    (flooded, _), (other, _) = Counter(review.app_id for review in reviews).most_common(2)
    flood = renumbered([review for review in reviews if review.app_id == flooded], options.reviews)
    sensitive = Review(app_id=other, review_id="sensitive", rating=1, text=_SENSITIVE)
    model = None if options.stand_in else options.model or material.trained_model()
    with tempfile.TemporaryDirectory() as folder:
        return report(run_flood(Path(folder), flood, sensitive, model))


if __name__ == "__main__":
    sys.exit(main())
