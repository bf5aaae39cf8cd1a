"""The nodes' embeddings, and the R-GCN layers that make a primary capsule of each."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn

from nn.capsule.data.graph import KINDS, Nodes
from nn.capsule.settings import Settings


class NodeEmbeddings(nn.Module):
    kinds: Tensor  # [node]

    def __init__(self, nodes: Nodes, settings: Settings) -> None:
        super().__init__()
        self.anonymity = settings.anonymity
        kinds = torch.tensor([kind for kind, _ in nodes.names])
        self.register_buffer("kinds", kinds, persistent=False)
        self.of_kind = nn.Parameter(torch.randn(len(KINDS), settings.embedding_size) * 0.1)
        # From zero, so that a node that training never reached is just one of its kind.
        self.of_node = nn.Parameter(torch.zeros(len(nodes), settings.embedding_size))

    def forward(self) -> Tensor:
        """[node, embedding]"""
        own: Tensor = self.of_node
        if self.training:
            own = own * (torch.rand_like(own[:, :1]) >= self.anonymity)
        return self.of_kind[self.kinds] + own


class RelationalConvolution(nn.Module):
    """R-GCN (Schlichtkrull et al. 2018): a node's state, and its neighbours' mean by relation."""

    def __init__(self, size: int, relations: int) -> None:
        super().__init__()
        bound = (3 / size) ** 0.5  # Glorot's.
        self.weight = nn.Parameter(torch.empty(relations, size, size).uniform_(-bound, bound))
        self.root = nn.Parameter(torch.empty(size, size).uniform_(-bound, bound))
        self.bias = nn.Parameter(torch.zeros(size))

    def forward(self, states: Tensor, pairs: Tensor, relations: Tensor) -> Tensor:
        """[node, size], given each edge's source and target [2, edge]."""
        result = states @ self.root + self.bias
        for relation, weight in enumerate(self.weight):
            sources, targets = pairs[:, relations == relation]
            sums = torch.zeros_like(states).index_add(0, targets, states.index_select(0, sources))
            counts = torch.bincount(targets, minlength=len(states)).clamp(min=1)
            result = result + sums / counts.unsqueeze(1) @ weight
        return result


class GraphEncoder(nn.Module):
    def __init__(self, nodes: Nodes, settings: Settings) -> None:
        super().__init__()
        size = settings.node_size
        self.primary_size = (settings.graph_layers + 1) * size
        self.relations = nodes.relation_count
        self.narrow = nn.Linear(settings.embedding_size, size)
        self.layers = nn.ModuleList(
            RelationalConvolution(size, 2 * self.relations) for _ in range(settings.graph_layers)
        )

    def forward(self, edges: Tensor, embeddings: Tensor) -> Tensor:
        """[node, primary], from the nodes' `embeddings` [node, embedding]."""
        states: list[Tensor] = [self.narrow(embeddings)]
        both_ways = self._both_ways(edges)
        for layer in self.layers:
            states.append(layer(states[-1], *both_ways).relu())
        return torch.cat(states, -1)

    def _both_ways(self, edges: Tensor) -> Sequence[Tensor]:
        """What a layer is given: the pairs [2, edge] and their relations, inverses included."""
        pairs, relations = edges[::2], edges[1]
        inverses = relations + self.relations
        return torch.cat([pairs, pairs.flip(0)], 1), torch.cat([relations, inverses])
