"""Examples and prompts as padded tensors."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
import torch
from numpy.typing import ArrayLike
from torch import Tensor

from nn.capsule.data.corpus import Example
from nn.capsule.data.graph import COUNT, HEAD, RELATION, TAIL, Graph
from nn.capsule.data.vocabulary import BREAK, PAD

NO_ASPECT = -1


@dataclass(frozen=True)
class Contexts:
    """Who reviews what, and the graph to write from."""

    users: Tensor  # [batch]
    items: Tensor  # [batch]
    ratings: Tensor  # [batch], from 0
    near: Tensor  # [batch, near]: nodes
    near_heads: Tensor  # [batch, near]: the node that each is reached from
    near_relations: Tensor  # [batch, near]
    near_counts: Tensor  # [batch, near]: how many reviews the link was seen in; 0 for padding
    edges: Tensor  # [(from, relation, to), edge]: every link, in one direction

    @classmethod
    def of(cls, asked: Sequence[tuple[int, int, int]], graph: Graph, device: torch.device) -> Self:
        users, items, ratings = torch.tensor(asked, device=device).T
        near = _padded([graph.around(user, item) for user, item, _ in asked], 0, device)
        return cls(
            users,
            items,
            ratings - 1,
            near=near[..., TAIL],
            near_heads=near[..., HEAD],
            near_relations=near[..., RELATION],
            near_counts=near[..., COUNT],
            edges=torch.from_numpy(graph.links[:, :COUNT].T.copy()).to(device),
        )


@dataclass(frozen=True)
class Batch:
    contexts: Contexts
    aspects: Tensor  # [batch, sentence], padded with `NO_ASPECT`
    targets: Tensor  # [batch, step]: the sentences end to end, each closed by `BREAK`

    @classmethod
    def of(cls, examples: Sequence[Example], graph: Graph, device: torch.device) -> Self:
        targets = [[id_ for s in each.sentences for id_ in (*s, BREAK)] for each in examples]
        return cls(
            Contexts.of([(each.user, each.item, each.rating) for each in examples], graph, device),
            _padded([each.aspects for each in examples], NO_ASPECT, device),
            _padded(targets, PAD, device),
        )

    @property
    def written(self) -> Tensor:
        """[batch, step]: the token before each target."""
        return torch.nn.functional.pad(self.targets[:, :-1], (1, 0), value=BREAK)


def _padded(rows: Sequence[ArrayLike], filler: int, device: torch.device) -> Tensor:
    arrays = [np.asarray(row, np.int64) for row in rows]
    longest = max(1, *map(len, arrays))
    table = np.full((len(arrays), longest, *arrays[0].shape[1:]), filler, np.int64)
    for into, array in zip(table, arrays, strict=True):
        into[: len(array)] = array
    return torch.from_numpy(table).to(device)
