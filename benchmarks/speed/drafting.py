"""Timing the drafter. Each function wants a new process, so that its caches are cold."""

import gc
import random
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from queue import Queue
from threading import Barrier
from typing import TypeVar

import psutil

from benchmarks import public_data
from benchmarks.speed.tenfold import tenfold
from nn.drafting.context import ReviewContext
from nn.drafting.drafter import Drafter
from rejoinder.records import Review
from rejoinder.settings.policy import AppPolicy
from rejoinder.settings.sections import DraftingSettings, LedgerSettings
from rejoinder.text.language import language_of

SAMPLE = 300
_POLICY = AppPolicy()
_T = TypeVar("_T")


@dataclass(frozen=True)
class Run:
    rate: float
    templates: list[str]  # CoRe's, for each review.
    pairs: int  # In the history.
    index_seconds: float
    history_bytes: int


def reviews_to_draft() -> list[Review]:
    return sorted(public_data.split("test"), key=lambda review: review.app_id)


def sampled(items: Sequence[_T]) -> list[_T]:
    return random.Random(0).sample(items, SAMPLE)


def in_batches(folder: Path, *, indexed: bool = True, grown: bool = False) -> Run:
    """All the test reviews, in the batches that `rejoinder draft` makes."""
    reviews, process = reviews_to_draft(), psutil.Process()
    drafter = _load(folder)
    language_of("")
    before = process.memory_info().rss
    if grown:
        drafter = Drafter(replace(drafter.model, past_replies=tenfold(drafter.model.past_replies)))
        gc.freeze()
    index_seconds = _timed(lambda: _build_indexes(drafter)) if indexed else 0.0
    history_bytes = process.memory_info().rss - before
    templates: list[str] = []

    def draft_all() -> None:
        size = LedgerSettings().batch_size
        for start in range(0, len(reviews), size):
            contexts = _contexts(drafter, reviews[start : start + size])
            templates.extend(context.decoded.template for context in contexts)

    rate = len(reviews) / _timed(draft_all)
    pairs = sum(map(len, drafter.model.past_replies.values()))
    return Run(rate, templates, pairs, index_seconds, history_bytes)


def as_a_worker(folder: Path, starts: Queue[int | None], ready: Barrier) -> float:
    """The seconds until no batch is left, for one of several drafters that take them in turn."""
    reviews, drafter, size = reviews_to_draft(), _load(folder), LedgerSettings().batch_size
    _build_indexes(drafter)
    ready.wait()

    def draft_all() -> None:
        for start in iter(starts.get, None):
            _contexts(drafter, reviews[start : start + size])

    return _timed(draft_all)


def one_at_a_time(folder: Path, *, plain: bool = False) -> list[float]:
    """The seconds that each of a sample of the test reviews takes."""
    drafter = _load(folder, plain=plain)
    _build_indexes(drafter)
    return [
        _timed(lambda r=review: _contexts(drafter, [r])) for review in sampled(reviews_to_draft())
    ]


def plain_contexts(folder: Path) -> tuple[list[ReviewContext], Drafter]:
    """Every test review by the plain decoder. In batches, which change none of its texts."""
    drafter = _load(folder, plain=True)
    return _contexts(drafter, reviews_to_draft()), drafter


def _load(folder: Path, *, plain: bool = False) -> Drafter:
    drafter = Drafter.load(folder, DraftingSettings(device="cpu"))
    if plain:
        from benchmarks.speed.plain import PlainEngine  # It alone brings torch.

        drafter.model.runner.engine = PlainEngine(drafter.model.runner.core)
    gc.freeze()  # As a worker does.
    return drafter


def _build_indexes(drafter: Drafter) -> None:
    """An app's indexes are built for its first review."""
    apps = drafter.model.past_replies
    _contexts(drafter, [Review(app_id=app_id, review_id="first", text="Thanks") for app_id in apps])


def _contexts(drafter: Drafter, reviews: Sequence[Review]) -> list[ReviewContext]:
    return [context for context, _ in drafter.draft_with_contexts(reviews, lambda _: _POLICY)]


def _timed(work: Callable[[], object]) -> float:
    started = time.perf_counter()
    work()
    return time.perf_counter() - started
