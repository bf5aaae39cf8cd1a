"""Feeding the compiled encoder, whose weights are rounded as they are loaded."""

from collections.abc import Mapping, Sequence

import numpy as np

from index.encoder import kernel
from index.encoder.files import WIDTH
from index.tfidf import Floats
from rejoinder.compiled.tile import panels

_ROLES = ("query", "key", "value")


class CpuEngine:
    def __init__(self, weights: Mapping[str, Floats], layers: int) -> None:
        self._layers = _layers(weights, range(layers))
        self._first_norm = _norm(weights, "embeddings")
        self._places = (
            weights["embeddings.position_embeddings.weight"]
            + weights["embeddings.token_type_embeddings.weight"][0]
        )

    def __call__(self, batches: Sequence[Floats]) -> list[Floats]:
        """All in one pass, since a few tokens take as long as reading the weights does."""
        states = np.concatenate(
            [(one + self._places[: one.shape[1]]).reshape(-1, WIDTH) for one in batches]
        )
        bounds = np.cumsum([0, *(len(part) for one in batches for part in one)], dtype=np.int32)
        kernel.encode(self._first_norm, self._layers, states, bounds)
        ends = np.cumsum([one.size for one in batches[:-1]], dtype=int)
        each = np.split(states.reshape(-1), ends)
        return [flat.reshape(one.shape) for flat, one in zip(each, batches, strict=True)]


def compile_for(weights: Mapping[str, Floats], layer: int) -> None:
    """Any one layer will do."""
    layers, bounds = _layers(weights, [layer]), np.arange(2, dtype=np.int32)
    kernel.encode(layers.norms[0, 0], layers, np.ones((1, WIDTH), np.float32), bounds)


def _layers(weights: Mapping[str, Floats], numbers: Sequence[int]) -> kernel.Layers:
    layers = [f"encoder.layer.{number}" for number in numbers]

    def linear(*names: str) -> kernel.Linear:
        whole, steps, bias = [], [], []
        for layer in layers:
            weight = np.concatenate([weights[f"{layer}.{name}.weight"] for name in names])
            steps.append(abs(weight).max(axis=1) / np.float32(kernel.WEIGHT_ZERO - 1))
            whole.append(np.rint(weight / steps[-1][:, None]).astype(np.int8) + kernel.WEIGHT_ZERO)
            bias.append(np.concatenate([weights[f"{layer}.{name}.bias"] for name in names]))
        packed = np.array(whole).view(np.int32)
        arranged = panels(packed, np.zeros(packed.shape[:2], np.int32))
        return kernel.Linear(arranged, np.array(steps), np.array(bias))

    norms = [[f"{layer}.attention.output", f"{layer}.output"] for layer in layers]
    return kernel.Layers(
        to_attend=linear(*(f"attention.self.{role}" for role in _ROLES)),
        attended=linear("attention.output.dense"),
        widen=linear("intermediate.dense"),
        narrow=linear("output.dense"),
        norms=np.array([[_norm(weights, name) for name in of_layer] for of_layer in norms]),
    )


def _norm(weights: Mapping[str, Floats], name: str) -> Floats:
    return np.array([weights[f"{name}.LayerNorm.weight"], weights[f"{name}.LayerNorm.bias"]])
