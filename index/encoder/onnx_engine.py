"""The encoder's layers for a CPU: an ONNX graph with 8-bit products, built as it is loaded."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import onnxruntime
from onnx import NodeProto, TensorProto, helper, numpy_helper

from index.encoder.files import ATTENTION_HEADS, NORM_EPSILON, WIDTH
from index.tfidf import Floats

_RUNTIME = "com.microsoft"  # The domain of ONNX Runtime's own operators.
# Weights keep 7 bits: without VNNI, a processor adds two products in 16 bits, and would overflow.
_MOST_WEIGHT, _MOST_INPUT = 63, 127
_ZERO = np.uint8(128)
_GIVEN = "embedded"


class OnnxEngine:
    def __init__(self, weights: Mapping[str, Floats], layers: int) -> None:
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        # Its fused operators aren't vectorised, and make the whole take half as long again.
        options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
        self._session = onnxruntime.InferenceSession(_Graph(weights).build(layers), options)
        self._places = (
            weights["embeddings.position_embeddings.weight"]
            + weights["embeddings.token_type_embeddings.weight"][0]
        )

    def __call__(self, embedded: Floats) -> Floats:
        placed = embedded + self._places[: embedded.shape[1]]
        states: Floats = self._session.run(None, {_GIVEN: placed})[0]
        return states


class _Graph:
    def __init__(self, weights: Mapping[str, Floats]) -> None:
        self._weights = weights
        self._nodes: list[NodeProto] = []
        self._constants: list[TensorProto] = []

    def build(self, layers: int) -> bytes:
        """Between the layers, states are [part × token, width]."""
        states = self._norm("embeddings", self._node("Reshape", _GIVEN, np.array([-1, WIDTH])))
        parts = self._node("Shape", _GIVEN, end=2)
        by_head = self._node("Concat", parts, np.array([3, ATTENTION_HEADS, -1]), axis=0)
        for number in range(layers):
            layer = f"encoder.layer.{number}"
            attended = self._attention(f"{layer}.attention.self", states, by_head)
            states = self._added(f"{layer}.attention.output", attended, states)
            widened = self._linear(states, *self._parameters(f"{layer}.intermediate.dense"))
            widened = self._node("Gelu", widened, domain=_RUNTIME)
            states = self._added(f"{layer}.output", widened, states)
        states = self._node("Reshape", states, self._node("Shape", _GIVEN))
        given, made = (
            helper.make_tensor_value_info(name, TensorProto.FLOAT, ["part", "token", WIDTH])
            for name in (_GIVEN, states)
        )
        graph = helper.make_graph(self._nodes, "encoder", [given], [made], self._constants)
        operators = [helper.make_opsetid("", 18), helper.make_opsetid(_RUNTIME, 1)]
        model = helper.make_model(graph, opset_imports=operators, ir_version=9)
        return bytes(model.SerializeToString())

    def _attention(self, name: str, states: str, by_head: str) -> str:
        roles = [self._parameters(f"{name}.{role}") for role in ("query", "key", "value")]
        projected = self._linear(states, *map(np.concatenate, zip(*roles, strict=True)))
        projected = self._node("Reshape", projected, by_head)
        projected = self._node("Transpose", projected, perm=(2, 0, 3, 1, 4))
        query, key, value = (self._node("Gather", projected, np.int64(role)) for role in range(3))
        scale = (WIDTH / ATTENTION_HEADS) ** -0.5
        scores = self._node("FusedMatMul", query, key, domain=_RUNTIME, transB=1, alpha=scale)
        attended = self._node("MatMul", self._node("Softmax", scores), value)
        attended = self._node("Transpose", attended, perm=(0, 2, 1, 3))
        return self._node("Reshape", attended, np.array([-1, WIDTH]))

    def _added(self, name: str, change: str, states: str) -> str:
        change = self._linear(change, *self._parameters(f"{name}.dense"))
        return self._norm(name, self._node("Add", change, states))

    def _norm(self, name: str, states: str) -> str:
        parameters = self._parameters(f"{name}.LayerNorm")
        return self._node("LayerNormalization", states, *parameters, epsilon=NORM_EPSILON)

    def _linear(self, states: str, weight: Floats, bias: Floats) -> str:
        """Each token has its own scale. With one for the batch, its company would change it."""
        most = self._node("ReduceMax", self._node("Abs", states), np.array([1]), keepdims=0)
        step = self._node("Div", most, np.float32(_MOST_INPUT))
        zeros = self._node("Expand", _ZERO, self._node("Shape", step))
        quantized = self._node("QuantizeLinear", states, step, zeros, axis=0)
        steps = abs(weight).max(axis=1) / np.float32(_MOST_WEIGHT)
        whole = np.rint(weight.T / steps).astype(np.int8)
        scales = np.float32(1), steps, _ZERO
        product = self._node("MatMulIntegerToFloat", quantized, whole, *scales, domain=_RUNTIME)
        product = self._node("Mul", product, self._node("Unsqueeze", step, np.array([1])))
        return self._node("Add", product, bias)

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
