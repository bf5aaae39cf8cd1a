"""Timing the drafter. Each function wants a new process, so that its caches are cold."""

import gc
import random
import shutil
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from queue import Queue
from statistics import median
from threading import Barrier
from typing import TypeVar

import psutil

from benchmarks import public_data
from benchmarks.answers.cases import for_every_app
from benchmarks.speed.tenfold import tenfold
from nn.drafting.context import ReviewContext
from nn.drafting.drafter import Drafter
from rejoinder.ledger import Ledger
from rejoinder.records import Review
from rejoinder.settings import Settings
from rejoinder.settings.policy import AppPolicy
from rejoinder.settings.sections import DraftingSettings, LedgerSettings
from workers.models.live_drafter import LiveDrafter, load_drafter
from workers.models.publishing import Models

SAMPLE = 300
_POLICY = AppPolicy()
_T = TypeVar("_T")


@dataclass(frozen=True)
class Run:
    rate: float
    templates: list[str]  # CoRe's, for each review.
    pairs: int  # In the history.
    index_seconds: float
    index_bytes: int
    seconds_to_add: float


def reviews_to_draft() -> list[Review]:
    return sorted(public_data.split("test"), key=lambda review: review.app_id)


def sampled(items: Sequence[_T]) -> list[_T]:
    return random.Random(0).sample(items, SAMPLE)


def make_home(home: Path, model: Path) -> None:
    """With the model, and with answers that have been read."""
    settings = Settings(home=home)
    with Ledger(settings) as ledger:
        Models(settings, ledger).publish(shutil.copytree(model, home / "copy"))
        ledger.answers.store(for_every_app(app.app_id for app in public_data.apps()))
    _build_indexes(_load(home))


def in_batches(
    home: Path, *, indexed: bool = True, grown: bool = False, mixed: bool = False
) -> Run:
    """All the test reviews, in the batches that `rejoinder draft` makes."""
    reviews, process = reviews_to_draft(), psutil.Process()
    if mixed:
        random.Random(0).shuffle(reviews)
    drafter = _load(home, grown=grown)
    before = process.memory_info().rss
    index_seconds = _timed(lambda: _build_indexes(drafter)) if indexed else 0.0
    index_bytes = process.memory_info().rss - before
    templates: list[str] = []

    def draft_all() -> None:
        size = LedgerSettings().batch_size
        for start in range(0, len(reviews), size):
            contexts = _contexts(drafter, reviews[start : start + size])
            templates.extend(context.decoded.template for context in contexts)

    rate = len(reviews) / _timed(draft_all)
    pairs = sum(map(len, drafter.model.past_replies.values()))
    return Run(rate, templates, pairs, index_seconds, index_bytes, _seconds_to_add(drafter))


def as_a_worker(home: Path, starts: Queue[int | None], ready: Barrier) -> float:
    """The seconds until no batch is left, for one of several drafters that take them in turn."""
    reviews, drafter, size = reviews_to_draft(), _load(home), LedgerSettings().batch_size
    _build_indexes(drafter)
    ready.wait()

    def draft_all() -> None:
        for start in iter(starts.get, None):
            _contexts(drafter, reviews[start : start + size])

    return _timed(draft_all)


def one_at_a_time(home: Path, *, plain: bool = False) -> list[float]:
    """The seconds that each of a sample of the test reviews takes."""
    drafter = _load(home, plain=plain)
    _build_indexes(drafter)
    return [
        _timed(lambda r=review: _contexts(drafter, [r])) for review in sampled(reviews_to_draft())
    ]


def plain_contexts(home: Path) -> tuple[list[ReviewContext], Drafter]:
    """Every test review by the plain decoder. In batches, which change none of its texts."""
    drafter = _load(home, plain=True)
    return _contexts(drafter, reviews_to_draft()), drafter


def _load(home: Path, *, plain: bool = False, grown: bool = False) -> Drafter:
    def load(folder: Path | None, settings: DraftingSettings) -> Drafter:
        drafter = load_drafter(folder, settings)
        if plain:
            from benchmarks.speed.plain import PlainEngine  # It alone brings torch.

            drafter.model.runner.engine = PlainEngine(drafter.model.runner.core)
        if grown:
            larger = tenfold(drafter.model.past_replies)
            drafter = Drafter(replace(drafter.model, past_replies=larger))
            gc.freeze()
        return drafter

    settings = Settings(home=home, drafting=DraftingSettings(device="cpu"))
    return LiveDrafter(settings, Ledger(settings), load).refresh()


def _build_indexes(drafter: Drafter) -> None:
    """An app's indexes are built for its first review."""
    apps = drafter.model.past_replies
    _contexts(drafter, [Review(app_id=app_id, review_id="first", text="Thanks") for app_id in apps])


def _seconds_to_add(drafter: Drafter) -> float:
    """The median for one more reply in the largest app."""
    past_replies, histories = drafter.model.past_replies, drafter.finder.histories
    app_id = max(past_replies, key=lambda app_id: len(past_replies[app_id]))
    times = []
    for review in [one for one in reviews_to_draft() if one.app_id == app_id][:9]:
        histories.apply_changes([review], ())
        times.append(_timed(lambda: histories.of(app_id, _POLICY)))
    return median(times)


def _contexts(drafter: Drafter, reviews: Sequence[Review]) -> list[ReviewContext]:
    return [context for context, _ in drafter.draft_with_contexts(reviews, lambda _: _POLICY)]


def _timed(work: Callable[[], object]) -> float:
    started = time.perf_counter()
    work()
    return time.perf_counter() - started
