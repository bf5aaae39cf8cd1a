"""The encoder and the attention that CoRe is built from."""

import torch
from torch import Tensor, nn

from nn.core.recurrence import run_packed

# Finite, so that a source with nothing in it gives no NaN; its weight is zero further up.
MASKED = -1e9


class BiGRU(nn.Module):
    """Equations 6 to 8. What a state holds at padding is undefined."""

    def __init__(self, embedding: int, hidden: int) -> None:
        super().__init__()
        self.ahead = nn.GRU(embedding, hidden // 2, batch_first=True)
        self.back = nn.GRU(embedding, hidden // 2, batch_first=True)

    def forward(self, embedded: Tensor, mask: Tensor) -> tuple[Tensor, Tensor]:
        """Each position's state [batch, token, hidden], and the final states [batch, hidden]."""
        last = (mask.sum(1, keepdim=True) - 1).clamp(min=0)
        if self.training and embedded.is_cpu:
            return self._without_padding(embedded, last[:, 0])
        positions = torch.arange(mask.shape[1], device=mask.device)
        mirrored = torch.where(mask, last - positions, positions)
        ahead, _ = self.ahead(embedded)
        back, _ = self.back(_take(embedded, mirrored))
        final = torch.cat([_take(ahead, last), _take(back, last)], -1).squeeze(1)
        return torch.cat([ahead, _take(back, mirrored)], -1), final

    def _without_padding(self, embedded: Tensor, last: Tensor) -> tuple[Tensor, Tensor]:
        rows, width, _ = embedded.shape
        longest_first = last.argsort(descending=True)
        live = torch.arange(int(last.max()) + 1)[:, None] <= last[longest_first]
        step, rank = live.nonzero().unbind(1)
        row = longest_first[rank]
        places = row * width + torch.stack([step, last[row] - step])  # [direction, packed]
        inputs = embedded.flatten(0, 1).index_select(0, places.flatten()).view(2, len(row), -1)
        first = embedded.new_zeros(2, rows, self.ahead.hidden_size)
        packed = run_packed([self.ahead, self.back], inputs, first, live.sum(1).tolist())
        halves = places * 2 + torch.arange(2)[:, None]
        states = packed.new_zeros(rows * width * 2, packed.shape[-1])
        states.index_copy_(0, halves.flatten(), packed.flatten(0, 1))
        ends = (step == last[row]).nonzero()[:, 0]
        final = packed.index_select(1, ends[row[ends].argsort()])
        return states.view(rows, width, -1), final.transpose(0, 1).flatten(1)


class Dropout(nn.Dropout):
    """On a CPU, drawing a number for each unit is slow, so each draw is cut into four."""

    def forward(self, input: Tensor) -> Tensor:
        if not (self.training and self.p and input.is_cpu):
            return super().forward(input)
        bits = torch.empty(input.numel() // 4 + 1, dtype=torch.int64).random_(-(2**63), None)
        draws = bits.view(torch.int16)[: input.numel()].view(input.shape)
        return input * (draws >= int(self.p * 2**16) - 2**15).to(input.dtype).div_(1 - self.p)


def unroll(gru: nn.GRU, inputs: Tensor, first: Tensor) -> Tensor:
    """States [batch, step, hidden] for `inputs` [batch, step, input], from `first`."""
    if not (gru.training and inputs.is_cpu):
        states: Tensor = gru(inputs, first.unsqueeze(0))[0]
        return states
    rows, steps, width = inputs.shape
    by_step = inputs.transpose(0, 1).reshape(1, -1, width)
    states = run_packed([gru], by_step, first.unsqueeze(0), [rows] * steps)
    return states.view(steps, rows, -1).transpose(0, 1).contiguous()


def attend(query: Tensor, states: Tensor, mask: Tensor) -> tuple[Tensor, Tensor]:
    """Weights [..., step, token] and context [..., step, hidden]."""
    weights = weigh(query @ states.mT, mask.unsqueeze(-2))
    return weights, weights @ states


def weigh(scores: Tensor, mask: Tensor) -> Tensor:
    return (scores + ~mask * MASKED).softmax(-1)


def _take(states: Tensor, positions: Tensor) -> Tensor:
    return states.gather(1, positions.unsqueeze(-1).expand(-1, -1, states.shape[-1]))
