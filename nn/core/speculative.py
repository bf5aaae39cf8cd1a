"""Greedy decoding, many tokens a pass.

CoRe mostly goes on with the retrieved reply that it is following. So guess that it will, check the
whole guess in one pass, and keep what CoRe agrees with. The text is that of plain greedy decoding.
"""

import torch
from torch import Tensor
from torch.nn import functional

from nn.core.batch import Batch
from nn.core.decoding import Decoded, texts
from nn.core.model import CoRe, Memory, Sources, State, runs_after
from nn.core.vocabulary import END, MAX_TOKENS, PAD, START


def speculative(model: CoRe, batch: Batch, sources: Sources) -> list[Decoded]:
    memory, state = model.encode(batch, sources)
    # A small batch's time goes on the number of passes, and a large one's on wrong guesses.
    width = (24 if batch.size <= 4 else 10) if batch.reply_texts else 1
    offsets = torch.arange(width, device=model.device)
    written = torch.full((batch.size, MAX_TOKENS + width), PAD, device=model.device)
    scores = torch.zeros(batch.size, device=model.device)
    rows = torch.arange(batch.size, device=model.device)
    lengths = torch.zeros_like(rows)
    token = torch.full_like(rows, START)
    while len(rows):
        guess = _continuation(token, memory, state, offsets[:-1])
        mixture, trail = model.decode(torch.cat([token[:, None], guess], 1), memory, state)
        probabilities, chosen = mixture.distribution(memory).max(-1)
        agreed = ((chosen[:, :-1] == guess) & (guess != END)).cumprod(1).sum(1)
        last = torch.minimum(agreed, MAX_TOKENS - 1 - lengths)
        kept = offsets <= last[:, None]
        written[rows[:, None], lengths[:, None] + offsets] = torch.where(kept, chosen, PAD)
        scores[rows] += torch.where(kept, probabilities.log(), 0).sum(1)
        token, state = chosen.gather(1, last[:, None])[:, 0], trail.after(last)
        lengths = lengths + last + 1
        going = ((token != END) & (lengths < MAX_TOKENS)).nonzero()[:, 0]
        if len(going) < len(rows):
            memory, state = memory.select(going), state.select(going)
            rows, token, lengths = rows[going], token[going], lengths[going]
    return texts(batch, written, scores)


def _continuation(token: Tensor, memory: Memory, state: State, offsets: Tensor) -> Tensor:
    """[batch, offset]: what comes next in the reply that has matched the text for longest."""
    runs = runs_after(token[:, None], memory.reply_ids, state.runs).flatten(1)
    ids = functional.pad(memory.reply_ids.flatten(1), (0, len(offsets)))
    return ids.gather(1, runs.argmax(1, keepdim=True) + offsets)
