"""The measurements that start from a loaded model, in a form that another process can run."""

from pathlib import Path

import torch

from benchmarks.speed.drafting import plain_cases, sampled
from benchmarks.speed.floor import CORES, Floor, floor_of
from benchmarks.speed.small_model import Task
from benchmarks.speed.training import pairs_a_second
from nn.core.vocabulary import source_tokens
from nn.model_files import Model


def oracle(folder: Path) -> tuple[list[str], list[Task], Floor]:
    """The plain decoder's texts, the same work for a language model, and what it needs at least."""
    cases, drafter = plain_cases(folder)
    count = drafter.model.writer.settings.retrieved_replies
    tasks = [
        Task(
            case.reading.review.full_text,
            [match.example.template for match in case.matches[:count]],
            len(source_tokens(case.decoded.template)) + 1,
        )
        for case in sampled(cases)
    ]
    return [case.decoded.template for case in cases], tasks, floor_of(cases, drafter.model)


def training(folder: Path) -> float:
    torch.set_num_threads(CORES)
    return pairs_a_second(Model.load(folder))
