"""The least time that a workload needs: its operations and bytes over the card's rates."""

import time
from collections.abc import Callable, Sequence
from typing import NamedTuple

import torch

from nn.core.engine import Decoded, Job
from nn.core.model import CoRe
from nn.core.vocabulary import source_tokens


class Work(NamedTuple):
    operations: float
    bytes: float


def needed(core: CoRe, jobs: Sequence[Job], written: Sequence[Sequence[Decoded]]) -> Work:
    """With no padding, and each distinct source encoded once.

    The bytes are a row's own review and replies, in float16, read once for each token written.
    Weights and descriptions are shared by many rows, and count for nothing.
    """
    embedding, hidden = core.decoder.input_size, core.decoder.hidden_size
    layers = (core.decoder, core.queries, core.readout)
    dense = sum(weight.numel() for layer in layers for weight in layer.parameters())
    replies = {reply for job in jobs for prompt in job.prompts for reply in prompt.replies}
    encoded = sum(len(source_tokens(reply)) + 1 for reply in replies)
    products = states = 0
    for (prompts, app), of_job in zip(jobs, written, strict=True):
        encoded += len(app.description) + sum(len(prompt.terms) + 1 for prompt in prompts)
        shared = dense + embedding * len(app.outputs) + 2 * hidden * len(app.description)
        for prompt, decoded in zip(prompts, of_job, strict=True):
            steps = len(source_tokens(decoded.template)) + 1
            own = len(prompt.terms) + 1 + sum(len(source_tokens(r)) + 1 for r in prompt.replies)
            products += steps * (shared + 2 * hidden * own)
            states += steps * own
    products += encoded * sum(weight.numel() for weight in core.reply_encoder.parameters())
    return Work(2 * products, 2 * hidden * states)


def in_a_second(device: torch.device) -> Work:
    """A large float16 matrix product, and a large copy with its reads and writes both counted."""
    side = 8_192
    matrix = torch.randn(side, side, dtype=torch.float16, device=device)
    source, copy = torch.randn(2, 1 << 27, device=device)
    return Work(
        2 * side**3 / _seconds(lambda: matrix @ matrix),
        2 * source.nbytes / _seconds(lambda: copy.copy_(source)),
    )


def _seconds(run: Callable[[], object], repeats: int = 30) -> float:
    run()
    torch.cuda.synchronize()
    started = time.perf_counter()
    for _ in range(repeats):
        run()
    torch.cuda.synchronize()
    return (time.perf_counter() - started) / repeats
