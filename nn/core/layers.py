"""The encoder and the attention that CoRe is built from."""

import torch
from torch import Tensor, nn

# Finite, so that a source with nothing in it gives no NaN; its weight is zero further up.
MASKED = -1e9


class BiGRU(nn.Module):
    """Equations 6 to 8. Two GRUs over padded rows, since packed ones train slowly on a CPU."""

    def __init__(self, embedding: int, hidden: int) -> None:
        super().__init__()
        self.ahead = nn.GRU(embedding, hidden // 2, batch_first=True)
        self.back = nn.GRU(embedding, hidden // 2, batch_first=True)

    def forward(self, embedded: Tensor, mask: Tensor) -> tuple[Tensor, Tensor]:
        """Each position's state [batch, token, hidden], and the final states [batch, hidden]."""
        last = (mask.sum(1, keepdim=True) - 1).clamp(min=0)
        positions = torch.arange(mask.shape[1], device=mask.device)
        mirrored = torch.where(mask, last - positions, positions)
        ahead, _ = self.ahead(embedded)
        back, _ = self.back(_take(embedded, mirrored))
        final = torch.cat([_take(ahead, last), _take(back, last)], -1).squeeze(1)
        return torch.cat([ahead, _take(back, mirrored)], -1), final


def attend(
    query: Tensor, states: Tensor, mask: Tensor, bonus: Tensor | float = 0.0
) -> tuple[Tensor, Tensor]:
    """Weights [..., step, token] and context [..., step, hidden]."""
    scores = query @ states.transpose(-1, -2) + bonus
    weights = scores.masked_fill(~mask.unsqueeze(-2), MASKED).softmax(-1)
    return weights, weights @ states


def choose(query: Tensor, contexts: Tensor, mask: Tensor) -> tuple[Tensor, Tensor]:
    """Attention over whole sources, whose contexts [batch, source, step, hidden] differ by step."""
    scores = (contexts * query.unsqueeze(1)).sum(-1)
    weights = scores.masked_fill(~mask.unsqueeze(-1), MASKED).softmax(1)
    return weights, (weights.unsqueeze(-1) * contexts).sum(1)


def _take(states: Tensor, positions: Tensor) -> Tensor:
    return states.gather(1, positions.unsqueeze(-1).expand(-1, -1, states.shape[-1]))
