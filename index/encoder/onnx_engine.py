"""The encoder's layers for a CPU: an ONNX graph with 8-bit products, built as it is loaded."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import onnxruntime
from onnx import NodeProto, TensorProto, helper, numpy_helper

from index.encoder.files import ATTENTION_HEADS, NORM_EPSILON, WIDTH
from index.tfidf import Floats

_RUNTIME = "com.microsoft"  # The domain of ONNX Runtime's own fused operators.
# Weights keep 7 bits: without VNNI, a processor adds two products in 16 bits, and would overflow.
_MOST_WEIGHT, _MOST_INPUT = 63, 127


class OnnxEngine:
    def __init__(self, weights: Mapping[str, Floats], layers: int) -> None:
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        self._session = onnxruntime.InferenceSession(_Graph(weights).build(layers), options)
        self._places = (
            weights["embeddings.position_embeddings.weight"]
            + weights["embeddings.token_type_embeddings.weight"][0]
        )

    def __call__(self, embedded: Floats) -> Floats:
        placed = embedded + self._places[: embedded.shape[1]]
        states: Floats = self._session.run(None, {"embedded": placed})[0]
        return states


class _Graph:
    def __init__(self, weights: Mapping[str, Floats]) -> None:
        self._weights = weights
        self._nodes: list[NodeProto] = []
        self._constants: list[TensorProto] = []

    def build(self, layers: int) -> bytes:
        norm = self._parameters("embeddings.LayerNorm")
        states = self._node("LayerNormalization", "embedded", *norm, epsilon=NORM_EPSILON)
        for number in range(layers):
            layer = f"encoder.layer.{number}"
            attended = self._attention(f"{layer}.attention.self", states)
            states = self._added(f"{layer}.attention.output", attended, states)
            weight, bias = self._parameters(f"{layer}.intermediate.dense")
            widened = self._product(self._quantized(states), weight)
            widened = self._node("BiasGelu", widened, bias, domain=_RUNTIME)
            states = self._added(f"{layer}.output", widened, states)
        given, made = (
            helper.make_tensor_value_info(name, TensorProto.FLOAT, ["part", "token", WIDTH])
            for name in ("embedded", states)
        )
        graph = helper.make_graph(self._nodes, "encoder", [given], [made], self._constants)
        operators = [helper.make_opsetid("", 18), helper.make_opsetid(_RUNTIME, 1)]
        model = helper.make_model(graph, opset_imports=operators, ir_version=9)
        return bytes(model.SerializeToString())

    def _attention(self, name: str, states: str) -> str:
        roles = [self._parameters(f"{name}.{role}") for role in ("query", "key", "value")]
        quantized = self._quantized(states)
        products = [self._product(quantized, weight) for weight, _ in roles]
        bias = np.concatenate([bias for _, bias in roles])
        return self._node(
            "MultiHeadAttention", *products, bias, domain=_RUNTIME, num_heads=ATTENTION_HEADS
        )

    def _added(self, name: str, change: str, states: str) -> str:
        weight, bias = self._parameters(f"{name}.dense")
        inputs = self._product(self._quantized(change), weight), states
        norm = self._parameters(f"{name}.LayerNorm")
        return self._node(
            "SkipLayerNormalization", *inputs, *norm, bias, domain=_RUNTIME, epsilon=NORM_EPSILON
        )

    def _quantized(self, states: str) -> tuple[str, str]:
        """Each token has its own scale. With one for the batch, its company would change it."""
        most = self._node("ReduceMax", self._node("Abs", states), np.array([-1]))
        shares = self._node("Div", states, most)
        return self._node(
            "QuantizeLinear", shares, np.float32(1 / _MOST_INPUT), np.uint8(128)
        ), most

    def _product(self, quantized: tuple[str, str], weight: Floats) -> str:
        states, most = quantized
        steps = abs(weight).max(axis=1) / np.float32(_MOST_WEIGHT)
        whole = np.rint(weight.T / steps).astype(np.int8)
        scales = np.float32(1 / _MOST_INPUT), steps, np.uint8(128)
        product = self._node("MatMulIntegerToFloat", states, whole, *scales, domain=_RUNTIME)
        return self._node("Mul", product, most)

    def _parameters(self, name: str) -> tuple[Floats, Floats]:
        return self._weights[f"{name}.weight"], self._weights[f"{name}.bias"]

    def _node(self, operator: str, *inputs: str | np.ndarray | np.generic, **options: Any) -> str:
        names = [one if isinstance(one, str) else self._constant(one) for one in inputs]
        output = f"node{len(self._nodes)}"
        self._nodes.append(helper.make_node(operator, names, [output], **options))
        return output

    def _constant(self, value: np.ndarray | np.generic) -> str:
        name = f"constant{len(self._constants)}"
        self._constants.append(numpy_helper.from_array(np.asarray(value), name))
        return name
