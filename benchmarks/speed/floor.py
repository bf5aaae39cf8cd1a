"""The least time that a review could take: its arithmetic, or its bytes, at this machine's best.

The network is counted as it is defined, once for each distinct review, with each distinct reply and
description encoded once. So is the encoder, whose 8-bit products count as a quarter of a float's:
no processor does better. Guarding and all other work on text count as free.
"""

import os
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial

import numba
import numpy as np
from threadpoolctl import threadpool_limits

from index.encoder import LAYERS
from index.encoder.files import WIDTH
from index.tfidf import DIMENSIONS
from nn.answers.scoring import Scorer
from nn.core.engine import shown_to_core
from nn.core.vocabulary import AppVocabulary, source_tokens
from nn.drafting.context import ReviewContext
from nn.model_files import Model
from nn.reading.heads import Heads
from rejoinder.compiled.tile import panels
from rejoinder.compiled.vectors import apply
from rejoinder.settings.sections import LedgerSettings
from rejoinder.text.tokens import sentences

CORES = min(2, os.cpu_count() or 1)  # As many as a drafter uses.
_SIDE = 512


@dataclass(frozen=True)
class Floor:
    operations: float  # For a review, as are the bytes.
    bytes: float
    operations_a_second: float
    bytes_a_second: float

    @property
    def seconds(self) -> float:
        return max(self.operations / self.operations_a_second, self.bytes / self.bytes_a_second)


def floor_of(contexts: Sequence[ReviewContext], model: Model) -> Floor:
    operations, moved = _needs(contexts, model)
    square, block = np.random.rand(_SIDE, _SIDE).astype(np.float32), np.random.rand(2**24)
    # BLAS may not be using the processor's widest instructions.
    ours = partial(numba.njit(apply, nogil=True), panels(square, square[0]), square, _SIDE)
    return Floor(
        operations / len(contexts),
        moved / len(contexts),
        max(_best_rate(lambda: square @ square), _best_rate(ours)) * 2 * _SIDE**3,
        _best_rate(block.max) * block.nbytes,
    )


def _needs(contexts: Sequence[ReviewContext], model: Model) -> tuple[float, float]:
    sizes = model.runner.settings
    hidden, embedding = sizes.hidden_size, sizes.embedding_size
    to_encode = 3 * hidden * (embedding + hidden // 2)
    to_step = 3 * hidden * (embedding + hidden) + 5 * hidden**2 + 3 * hidden * embedding
    apps = {
        app_id: AppVocabulary(
            model.runner.vocabulary, (e.template for e in of_app), model.apps[app_id].description
        )
        for app_id, of_app in model.past_replies.items()
    }
    products = sum(len(context.templates()) for context in contexts) * model.filter.landmarks.size
    encoded = {app.description for app in apps.values()}
    # Twins share one list of matches.
    for context in {id(context.hits): context for context in contexts}.values():
        app, review = apps[context.history.app.app_id], len(context.reading.query.terms) + 1
        hits = shown_to_core(context.hits, sizes)
        replies = [(*source_tokens(hit.past_reply.template), "") for hit in hits]
        encoded.update(replies)
        each_step = to_step + embedding * len(app.outputs)
        each_step += 2 * hidden * (review + len(app.description))
        for template in context.by_core:
            steps = len(source_tokens(template)) + 1
            # One that began with an opening attended to no less than it wrote.
            copied = sum(map(len, replies)) if template == context.decoded.template else steps
            products += steps * (each_step + 2 * hidden * copied)
        products += review * to_encode + len(context.history.past_replies) * DIMENSIONS
    products += sum(map(len, encoded)) * to_encode
    said = {s.strip() for context in contexts for s in sentences(context.reading.review.full_text)}
    tokens = sum(len(part) for one in said for part in model.reply_reader.encoder.parts(one))
    for_a_token = Heads.shipped().token_weights.size + Scorer.shipped().token_map.size
    products += tokens * (LAYERS * 12 * WIDTH**2 // 4 + for_a_token)

    # Each batch reads the weights and its apps' indexes once. A state is written and read once.
    size = LedgerSettings().batch_size
    numbers = 2 * hidden * sum(map(len, encoded))
    for start in range(0, len(contexts), size):
        histories = {context.history for context in contexts[start : start + size]}
        numbers += sum(len(history.past_replies) for history in histories) * DIMENSIONS
        numbers += sum(weights.size for weights in model.runner.weights.values())
    return 2.0 * products, 4.0 * numbers


def _best_rate(work: Callable[[], object], rounds: int = 10, repeats: int = 40) -> float:
    """How many times a second all the cores get through `work`, in their best round."""
    seconds = []
    with threadpool_limits(1), ThreadPoolExecutor(CORES) as pool:
        for _ in range(rounds):
            started = time.perf_counter()
            list(pool.map(lambda _: [work() for _ in range(repeats)], range(CORES)))
            seconds.append(time.perf_counter() - started)
    return CORES * repeats / min(seconds)
