"""Graph capsules, and the decoder that reads them to choose each sentence's aspect."""

from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

from nn.capsule.network.capsules import chances, margin_loss, route
from nn.capsule.settings import Settings

_MARGIN_WEIGHT = 4.0  # Brings the margin loss to the scale of a log-likelihood.


class Plan(NamedTuple):
    """For each sentence. After the aspects comes one more choice, which ends the review."""

    capsules: Tensor  # [batch, sentence, choice, pose]
    chances: Tensor  # [batch, sentence, choice]


class AspectDecoder(nn.Module):
    def __init__(self, aspects: int, primary_size: int, settings: Settings) -> None:
        super().__init__()
        capsules, pose, hidden = settings.capsules, settings.pose_size, settings.node_size * 2
        self.end = aspects
        self.node_votes = nn.Linear(primary_size, capsules * pose)
        self.labels = nn.Embedding(aspects + 1, hidden)
        self.bridge = nn.Linear(3 * settings.embedding_size, hidden)
        self.gru = nn.GRU(hidden, hidden, batch_first=True)
        self.queries = nn.Linear(hidden, capsules * pose)
        self.capsule_votes = nn.Parameter(torch.randn(aspects + 1, capsules, pose, pose) * 0.2)

    def summarise(self, primary: Tensor, mask: Tensor) -> Tensor:
        """The graph capsules [batch, capsule, pose] of `primary` [batch, near, primary]."""
        pose = self.capsule_votes.shape[-1]
        # Without this, a busy item's capsules would all be squashed to the same length.
        weights = mask / mask.sum(1, keepdim=True).sqrt()
        votes = self.node_votes(primary) * weights.unsqueeze(-1)
        return route(votes.unflatten(-1, (-1, pose)).transpose(1, 2)).capsules

    def forward(self, planned: Tensor, attributes: Tensor, summary: Tensor) -> Plan:
        """What comes first, and after each of `planned` [batch, sentence]."""
        states = self._states(planned, attributes)
        capsules, pose = summary.shape[1:]
        queries = self.queries(states).unflatten(-1, (capsules, pose))
        attention = (queries * summary.unsqueeze(1)).sum(-1).softmax(-1)
        adaptive = capsules * attention.unsqueeze(-1) * summary.unsqueeze(1)
        votes = torch.einsum("bszp,azpq->bsazq", adaptive, self.capsule_votes)
        routed = route(votes).capsules
        return Plan(routed, chances(routed.norm(dim=-1)))

    def loss(self, plan: Plan, choices: Tensor) -> Tensor:
        """[batch, sentence]"""
        return _MARGIN_WEIGHT * margin_loss(plan.capsules.norm(dim=-1), choices)

    def _states(self, planned: Tensor, attributes: Tensor) -> Tensor:
        previous = self.labels(functional.pad(planned, (1, 0), value=self.end))
        first = self.bridge(attributes.flatten(1)).tanh().unsqueeze(0)
        states: Tensor = self.gru(previous, first)[0]
        return states
