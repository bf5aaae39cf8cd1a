"""The least time that a review could take: its arithmetic, or its bytes, at this machine's best.

The network is counted as it is defined, once for each distinct review, with each distinct reply and
description encoded once. Reading, guarding and all other work on text count as free.
"""

import os
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

import numpy as np
from threadpoolctl import threadpool_limits

from index.tfidf import DIMENSIONS
from nn.core.vocabulary import AppVocabulary, source_tokens
from nn.drafting.context import Case
from nn.model_files import Model
from rejoinder.settings.sections import LedgerSettings

CORES = min(2, os.cpu_count() or 1)  # As many as a drafter uses.


@dataclass(frozen=True)
class Floor:
    operations: float  # For a review, as are the bytes.
    bytes: float
    operations_a_second: float
    bytes_a_second: float

    @property
    def seconds(self) -> float:
        return max(self.operations / self.operations_a_second, self.bytes / self.bytes_a_second)


def floor_of(cases: Sequence[Case], model: Model) -> Floor:
    operations, moved = _needs(cases, model)
    square, block = np.random.rand(1024, 1024).astype(np.float32), np.random.rand(2**24)
    return Floor(
        operations / len(cases),
        moved / len(cases),
        _best_rate(lambda: square @ square) * 2 * len(square) ** 3,
        _best_rate(block.max) * block.nbytes,
    )


def _needs(cases: Sequence[Case], model: Model) -> tuple[float, float]:
    sizes = model.writer.settings
    hidden, embedding = sizes.hidden_size, sizes.embedding_size
    to_encode = 3 * hidden * (embedding + hidden // 2)
    to_step = 3 * hidden * (embedding + hidden) + 5 * hidden**2 + 3 * hidden * embedding
    apps = {
        app_id: AppVocabulary(
            model.writer.vocabulary, (e.template for e in of_app), model.apps[app_id].description
        )
        for app_id, of_app in model.examples.items()
    }
    products = sum(len(case.options()) for case in cases) * model.filter.landmarks.size
    encoded = {app.description for app in apps.values()}
    # Twins share one list of matches.
    for case in {id(case.matches): case for case in cases}.values():
        app, review = apps[case.history.app.app_id], len(case.reading.query.terms) + 1
        matches = case.matches[: sizes.retrieved_replies]
        replies = [(*source_tokens(match.example.template), "") for match in matches]
        encoded.update(replies)
        attended = review + len(app.description) + sum(map(len, replies))
        each_step = to_step + embedding * len(app.outputs) + 2 * hidden * attended
        products += (len(source_tokens(case.decoded.template)) + 1) * each_step
        products += review * to_encode + len(case.history.examples) * DIMENSIONS
    products += sum(map(len, encoded)) * to_encode

    # Each batch reads the weights and its apps' indexes once. A state is written and read once.
    size = LedgerSettings().batch_size
    numbers = 2 * hidden * sum(map(len, encoded))
    for start in range(0, len(cases), size):
        histories = {case.history for case in cases[start : start + size]}
        numbers += sum(len(history.examples) for history in histories) * DIMENSIONS
        numbers += sum(weights.size for weights in model.writer.weights.values())
    return 2.0 * products, 4.0 * numbers


def _best_rate(work: Callable[[], object], rounds: int = 10, repeats: int = 10) -> float:
    """How many times a second all the cores get through `work`, in their best round."""
    seconds = []
    with threadpool_limits(1), ThreadPoolExecutor(CORES) as pool:
        for _ in range(rounds):
            started = time.perf_counter()
            list(pool.map(lambda _: [work() for _ in range(repeats)], range(CORES)))
            seconds.append(time.perf_counter() - started)
    return CORES * repeats / min(seconds)
