"""Greedy and beam decoding, a token at a time. A row's text doesn't depend on its batch."""

import torch
from torch import Tensor

from nn.core.batch import Batch
from nn.core.engine import Decoded
from nn.core.model import CoRe, Memory, State
from nn.core.vocabulary import END, MAX_TOKENS, PAD, START


def greedy(model: CoRe, batch: Batch) -> list[Decoded]:
    """The plain decoder, which is the oracle for the engines."""
    memory, state = model.encode(batch)
    written = torch.full((batch.size, 1), START, device=model.device)
    scores = torch.zeros(batch.size, device=model.device)
    going = torch.ones(batch.size, dtype=torch.bool, device=model.device)
    while written.shape[1] <= MAX_TOKENS and going.any():
        distribution, state = step(model, written[:, -1], memory, state)
        probability, token = distribution.max(-1)
        written = torch.cat([written, torch.where(going, token, PAD).unsqueeze(1)], 1)
        scores += torch.where(going, probability.log(), 0)
        going &= token != END
    return texts(batch, written[:, 1:], scores)


def beam(model: CoRe, batch: Batch, width: int) -> list[Decoded]:
    """Keeps each row's `width` likeliest beginnings, and picks by mean log-probability."""
    memory, state = model.encode(batch)
    rows = torch.arange(batch.size, device=model.device)
    memory = memory.select(rows.repeat_interleave(width))
    state = state.select(rows.repeat_interleave(width))
    written = torch.full((batch.size * width, 1), START, device=model.device)
    scores = torch.full((batch.size, width), -torch.inf, device=model.device)
    scores[:, 0] = 0
    ended = torch.zeros(batch.size * width, dtype=torch.bool, device=model.device)
    while written.shape[1] <= MAX_TOKENS and not ended.all():
        distribution, state = step(model, written[:, -1], memory, state)
        distribution[ended] = 0
        distribution[ended, PAD] = 1
        extended = distribution.shape[-1]
        totals = scores.view(-1, 1) + distribution.log()
        scores, best = totals.view(batch.size, -1).topk(width)
        parents = (best // extended + rows.unsqueeze(1) * width).flatten()
        token = (best % extended).flatten()
        written = torch.cat([written[parents], token.unsqueeze(1)], 1)
        ended = ended[parents] | (token == END) | scores.flatten().isinf()
        state = state.select(parents)
    written = written[:, 1:]
    means = scores / (written != PAD).sum(1).view_as(scores)
    winners = means.argmax(1) + rows * width
    return texts(batch, written[winners], scores.flatten()[winners])


def step(model: CoRe, token: Tensor, memory: Memory, state: State) -> tuple[Tensor, State]:
    """The distribution [batch, extended] of what follows `token` [batch], and the new state."""
    mixture, state = model.decode(token.unsqueeze(1), memory, state)
    return mixture.distribution(memory).squeeze(1), state


def texts(batch: Batch, written: Tensor, scores: Tensor) -> list[Decoded]:
    means = scores / (written != PAD).sum(1)
    return [
        Decoded(batch.text(ids), mean, END in ids)
        for ids, mean in zip(written.tolist(), means.tolist(), strict=True)
    ]
