"""The encoder's layers in plain torch: for a GPU, for training, and as the CPU engine's oracle."""

from collections.abc import Callable, Mapping, Sequence

import torch
from torch import Tensor
from torch.nn import functional

from index.encoder.files import ATTENTION_HEADS, NORM_EPSILON, WIDTH
from index.tfidf import Floats


def attend(projected: Tensor, mask: Tensor | None = None) -> Tensor:
    """[part, token, WIDTH], from each token's query, key and value, side by side."""
    query, key, value = torch.unflatten(projected, 2, (3, ATTENTION_HEADS, -1)).permute(
        2, 0, 3, 1, 4
    )
    return functional.scaled_dot_product_attention(query, key, value, mask).movedim(1, 2).flatten(2)


class TorchEngine:
    def __init__(self, weights: Mapping[str, Floats], layers: int, device: str) -> None:
        self._layers, self._device = layers, device
        self.weights = {name: torch.tensor(one, device=device) for name, one in weights.items()}

    def __call__(self, batches: Sequence[Floats]) -> list[Floats]:
        return list(map(self._encoded, batches))

    @torch.inference_mode()
    def _encoded(self, embedded: Floats) -> Floats:
        states = torch.from_numpy(embedded).to(self._device)
        states = states + self.weights["embeddings.position_embeddings.weight"][: states.shape[1]]
        states = states + self.weights["embeddings.token_type_embeddings.weight"][0]
        states = self._norm("embeddings", states)
        for number in range(self._layers):
            states = self.layer(number, states)
        return states.cpu().numpy()

    def layer(
        self, number: int, states: Tensor, attend: Callable[[Tensor], Tensor] = attend
    ) -> Tensor:
        name, roles = f"encoder.layer.{number}", ("query", "key", "value")
        projected = [self._linear(f"{name}.attention.self.{role}", states) for role in roles]
        states = self._added(f"{name}.attention.output", attend(torch.cat(projected, -1)), states)
        widened = functional.gelu(self._linear(f"{name}.intermediate.dense", states))
        return self._added(f"{name}.output", widened, states)

    def _added(self, name: str, change: Tensor, states: Tensor) -> Tensor:
        return self._norm(name, states + self._linear(f"{name}.dense", change))

    def _linear(self, name: str, states: Tensor) -> Tensor:
        return functional.linear(states, *self._parameters(name))

    def _norm(self, name: str, states: Tensor) -> Tensor:
        scale, bias = self._parameters(f"{name}.LayerNorm")
        return functional.layer_norm(states, (WIDTH,), scale, bias, NORM_EPSILON)

    def _parameters(self, name: str) -> tuple[Tensor, Tensor]:
        return self.weights[f"{name}.weight"], self.weights[f"{name}.bias"]
