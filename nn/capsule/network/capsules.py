"""Capsules (Sabour et al. 2017): squashing, routing by agreement, and the margin loss."""

from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn import functional

_ROUNDS = 3
_PRESENT, _ABSENT, _ABSENT_WEIGHT = 0.9, 0.1, 0.5
_LONGEST = 1 - 1e-5
_LEAST_ODDS = 0.003


class Routed(NamedTuple):
    capsules: Tensor  # [..., capsule, pose]
    couplings: Tensor  # [..., capsule, input]: each input's sum to one.


def squash(total: Tensor) -> Tensor:
    """Keeps each vector's direction, and gives it a length below one even after rounding."""
    length: Tensor = total.norm(dim=-1, keepdim=True)
    return _LONGEST * total * (length / (1 + length.square()))


def route(votes: Tensor) -> Routed:
    """Dynamic routing over the prediction vectors `votes` [..., capsule, input, pose]."""

    def pooled(logits: Tensor) -> Routed:
        couplings = logits.softmax(-2)
        return Routed(squash((couplings.unsqueeze(-1) * votes).sum(-2)), couplings)

    logits = votes.new_zeros(votes.shape[:-1])
    with torch.no_grad():  # Agreement chooses the couplings; learning goes through the last round.
        for _ in range(_ROUNDS - 1):
            logits += (votes * pooled(logits).capsules.unsqueeze(-2)).sum(-1)
    return pooled(logits)


def margin_loss(lengths: Tensor, targets: Tensor) -> Tensor:
    """[...], for the capsules' `lengths` [..., capsule] and the one that should be present."""
    present = functional.one_hot(targets, lengths.shape[-1]).bool()
    too_short, too_long = (_PRESENT - lengths).relu(), (lengths - _ABSENT).relu()
    return torch.where(present, too_short.square(), _ABSENT_WEIGHT * too_long.square()).sum(-1)


def chances(lengths: Tensor) -> Tensor:
    """[..., capsule]: the distribution for which `lengths` would minimise the margin loss.

    A length isn't a probability: a capsule that is right one time in three settles at 0.5.
    """
    for_it = _ABSENT_WEIGHT * (lengths - _ABSENT).relu() + _LEAST_ODDS
    each = for_it / (for_it + (_PRESENT - lengths).relu())
    return each / each.sum(-1, keepdim=True)
