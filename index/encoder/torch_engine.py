"""The encoder's layers in plain torch: for a GPU, and as the oracle for the CPU's engine."""

from collections.abc import Mapping

import torch
from torch import Tensor
from torch.nn import functional

from index.encoder.files import ATTENTION_HEADS, NORM_EPSILON, WIDTH
from index.tfidf import Floats


class TorchEngine:
    def __init__(self, weights: Mapping[str, Floats], layers: int, device: str) -> None:
        self._layers, self._device = layers, device
        self._weights = {name: torch.tensor(one, device=device) for name, one in weights.items()}

    @torch.inference_mode()
    def __call__(self, embedded: Floats) -> Floats:
        states = torch.from_numpy(embedded).to(self._device)
        states = states + self._weights["embeddings.position_embeddings.weight"][: states.shape[1]]
        states = states + self._weights["embeddings.token_type_embeddings.weight"][0]
        states = self._norm("embeddings", states)
        for number in range(self._layers):
            layer = f"encoder.layer.{number}"
            attended = self._attention(f"{layer}.attention.self", states)
            states = self._added(f"{layer}.attention.output", attended, states)
            widened = functional.gelu(self._linear(f"{layer}.intermediate.dense", states))
            states = self._added(f"{layer}.output", widened, states)
        return states.cpu().numpy()

    def _attention(self, name: str, states: Tensor) -> Tensor:
        query, key, value = (
            self._linear(f"{name}.{role}", states).unflatten(2, (ATTENTION_HEADS, -1)).movedim(2, 1)
            for role in ("query", "key", "value")
        )
        return functional.scaled_dot_product_attention(query, key, value).movedim(1, 2).flatten(2)

    def _added(self, name: str, change: Tensor, states: Tensor) -> Tensor:
        return self._norm(name, states + self._linear(f"{name}.dense", change))

    def _linear(self, name: str, states: Tensor) -> Tensor:
        return functional.linear(states, *self._parameters(name))

    def _norm(self, name: str, states: Tensor) -> Tensor:
        scale, bias = self._parameters(f"{name}.LayerNorm")
        return functional.layer_norm(states, (WIDTH,), scale, bias, NORM_EPSILON)

    def _parameters(self, name: str) -> tuple[Tensor, Tensor]:
        return self._weights[f"{name}.weight"], self._weights[f"{name}.bias"]
