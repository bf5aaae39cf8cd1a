"""What topics cost, in CPU time on one core.

    python -m benchmarks.topics [--model FOLDER]

It learns from 100,000 public reviews, as their own apps and then as one app. It then drafts some
of them as if they had just been written, and compares the time spent on topics with the drafter's.
"""

import argparse
import random
import shutil
import sys
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from datetime import UTC, datetime
from itertools import islice
from pathlib import Path
from typing import Any
from unittest.mock import patch

from benchmarks import public_data
from benchmarks.figures import Figure, report
from benchmarks.streaming.material import add_model_option, set_up, tell, trained_model
from rejoinder.ledger import Ledger
from rejoinder.ledger.reviews import decisions
from rejoinder.ledger.topics.cache import TopicCache
from rejoinder.model_folders import ModelFolders
from rejoinder.records import Review
from rejoinder.settings import Settings
from rejoinder.topics import Tagger
from rejoinder.topics.terms import terms_by_sentence
from workers.models.live_drafter import LiveDrafter
from workers.models.topics import apps_due, learn_topics
from workers.stages.draft import draft_batch
from workers.stages.surges import SurgeWatch

_LEARNED, _MOST_SECONDS = 100_000, 120
_MOST_SHARE, _MOST_MICROSECONDS = 0.05, 80
_BATCHES, _LONE = 4, 300


class Stopwatch:
    """The CPU time that this thread spends inside some functions."""

    def __init__(self) -> None:
        self.seconds = 0.0
        self._depth = 0

    def on(self, owner: object, name: str) -> Any:
        function: Callable[..., object] = getattr(owner, name)

        def timed(*arguments: object) -> object:
            started = time.thread_time()
            self._depth += 1
            try:
                return function(*arguments)
            finally:
                self._depth -= 1
                self.seconds += 0 if self._depth else time.thread_time() - started

        return patch.object(owner, name, timed)


@contextmanager
def learned(reviews: Sequence[Review], name: str) -> Iterator[tuple[Settings, Ledger, Figure]]:
    tell(f"Learning topics: {name}")
    with tempfile.TemporaryDirectory() as home, Ledger(settings := Settings(home=Path(home))) as db:
        db.apps.store(public_data.apps())
        db.intake.import_history([r.model_copy(update={"reply": None}) for r in reviews])
        started = time.process_time()
        learn_topics(db, apps_due(db))
        seconds = time.process_time() - started
        label, target = f"Topics for {len(reviews):,} reviews, {name}", f"under {_MOST_SECONDS} s"
        yield settings, db, Figure(label, f"{seconds:.0f} s", target, seconds < _MOST_SECONDS)


def costs(
    ledger: Ledger, drafter: LiveDrafter, reviews: Sequence[Review], size: int, name: str
) -> list[Figure]:
    tagging, watching, total = Stopwatch(), Stopwatch(), 0.0
    watch = SurgeWatch(ledger)
    terms_by_sentence.cache_clear()
    for start in range(0, len(reviews), size):
        fresh = {"created_at": datetime.now(UTC), "updated_at": None, "reply": None}
        batch = [
            review.model_copy(update=fresh | {"review_id": f"{name} {review.review_id}"})
            for review in reviews[start : start + size]
        ]
        ledger.intake.receive(batch)
        with (
            tagging.on(Tagger, "tag"),
            tagging.on(decisions, "store_tags"),
            tagging.on(TopicCache, "taggers"),
            watching.on(SurgeWatch, "see"),
        ):
            started = time.process_time()
            # The watch would be the first to read each text, and that cost is tagging's.
            with tagging.on(sys.modules[__name__], "read_all"):
                read_all(batch)
            draft_batch(ledger, drafter, size, watch=watch)
            total += time.process_time() - started
    rest = total - tagging.seconds - watching.seconds
    figures = [Figure(f"Drafting, {name}", f"{rest / len(reviews) * 1e3:.1f} ms a review")]
    for part, seconds in (("Tagging", tagging.seconds), ("The watch for surges", watching.seconds)):
        each, share = seconds / len(reviews) * 1e6, seconds / rest
        target, met = f"under {_MOST_SHARE:.0%}", share < _MOST_SHARE
        if part == "Tagging" and size > 1:
            target, met = f"{target} and {_MOST_MICROSECONDS} µs", met and each < _MOST_MICROSECONDS
        figures.append(Figure(f"{part}, {name}", f"{each:.0f} µs, {share:.1%}", target, met))
    return figures


def read_all(reviews: Sequence[Review]) -> None:
    for review in reviews:
        terms_by_sentence(review.full_text)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    add_model_option(parser)
    model = parser.parse_args().model or trained_model()
    set_up()
    arriving = public_data.split("valid")
    past = [*public_data.split("train"), *public_data.split("unanswered")][:_LEARNED]
    with learned(past, "as their own apps") as (settings, ledger, figure):
        tell("Drafting")
        copy = settings.home / "copy"
        shutil.copytree(model, copy)
        ModelFolders(settings.models_folder).publish(copy)
        drafter, size = LiveDrafter(settings, ledger), settings.ledger.batch_size
        random.Random(0).shuffle(arriving)
        parts = iter(arriving)
        costs(ledger, drafter, list(islice(parts, _BATCHES * size)), size, "warming up")
        figures = [
            figure,
            *costs(ledger, drafter, list(islice(parts, _BATCHES * size)), size, "in batches"),
            *costs(ledger, drafter, list(islice(parts, _LONE)), 1, "alone"),
        ]
    as_one = [
        review.model_copy(update={"app_id": "all", "review_id": str(number)})
        for number, review in enumerate(past)
    ]
    with learned(as_one, "as one app") as (_, _, figure):
        figures.insert(1, figure)
    return report(figures)


if __name__ == "__main__":
    sys.exit(main())
