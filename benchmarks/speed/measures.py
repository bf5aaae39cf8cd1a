"""The measurements that start from a loaded model, in a form that another process can run."""

from pathlib import Path

import torch

from benchmarks.speed.drafting import plain_contexts, sampled
from benchmarks.speed.floor import CORES, Floor, floor_of
from benchmarks.speed.small_model import Task
from benchmarks.speed.training import pairs_a_second
from nn.core.engine import shown_to_core
from nn.core.vocabulary import source_tokens
from nn.model_files import Model


def oracle(home: Path) -> tuple[list[str], list[Task], Floor]:
    """The plain decoder's texts, the same work for a language model, and what it needs at least."""
    contexts, drafter = plain_contexts(home)
    settings = drafter.model.runner.settings
    tasks = [
        Task(
            context.reading.review.full_text,
            [hit.past_reply.template for hit in shown_to_core(context.hits, settings)],
            len(source_tokens(context.decoded.template)) + 1,
        )
        for context in sampled(contexts)
    ]
    return (
        [context.decoded.template for context in contexts],
        tasks,
        floor_of(contexts, drafter.model),
    )


def training(folder: Path) -> float:
    torch.set_num_threads(CORES)
    return pairs_a_second(Model.load(folder))
