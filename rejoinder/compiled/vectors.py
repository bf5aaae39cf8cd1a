"""Arithmetic for compiled functions. Plain loops compile sooner than array expressions do."""

import numpy as np
from numpy.typing import NDArray

from rejoinder.compiled import exact_part, part
from rejoinder.compiled.tile import COLUMNS, ROWS, Number, larger, tile

Floats = NDArray[np.float32]
f32 = np.float32  # A bare number would turn a whole loop to double precision.


@part
def matrix(rows: int, columns: int) -> Floats:
    """Zeros, with spare rows up to a whole tile."""
    return np.zeros((rows + -rows % ROWS, columns), f32)


@part
def as_layer(weight: NDArray[np.int16], factor: np.float32) -> Floats:
    """As `panels`, with no bias."""
    outputs, inputs = weight.shape
    layer = np.zeros((-(-outputs // COLUMNS), inputs + 1, COLUMNS), f32)
    for output in range(outputs):
        column = layer[output // COLUMNS, :, output % COLUMNS]
        for at in range(inputs):
            column[at] = f32(weight[output, at]) * factor
    return layer


@part
def apply(layer: NDArray[Number], inputs: NDArray[Number], count: int) -> NDArray[Number]:
    """The layer's outputs for the first `count` rows of a `matrix`, with spare columns."""
    outputs = np.empty((count + -count % ROWS, len(layer) * COLUMNS), inputs.dtype)
    for panel in range(len(layer)):
        for row in range(0, count, ROWS):
            tile(inputs, row, layer, panel, outputs)
    return outputs


@part
def softmax(scores: Floats) -> None:
    most, total = highest(scores), f32(0)
    for at in range(len(scores)):
        scores[at] = exp(scores[at] - most)
        total += scores[at]
    scale(scores, f32(1) / total)


@part
def likeliest(scores: Floats) -> int:
    """The first of the highest. Two loops in vectors are quicker than one that isn't."""
    most = highest(scores)
    first = last = np.int32(len(scores) - 1)
    for at in range(len(scores)):
        first = min(first, np.int32(at) if scores[at] == most else last)
    return int(first)


@part
def highest(scores: Floats) -> np.float32:
    most: np.float32 = scores[0]
    for at in range(len(scores)):
        most = larger(most, scores[at])
    return most


@exact_part
def exp(x: np.float32) -> np.float32:
    """exp(x / 64) by its series, squared six times. The C library's takes one number at a time."""
    x = min(max(x, f32(-32)), f32(32)) * f32(1 / 64)
    tail = f32(1 / 24) + x * (f32(1 / 120) + x * f32(1 / 720))
    power = f32(1) + x * (f32(1) + x * (f32(1 / 2) + x * (f32(1 / 6) + x * tail)))
    for _ in range(6):
        power *= power
    return power


@part
def sigmoid(x: np.float32) -> np.float32:
    return f32(1) / (f32(1) + exp(-x))


@part
def tanh(x: np.float32) -> np.float32:
    return f32(2) * sigmoid(x + x) - f32(1)


@part
def sum_of(vector: Floats) -> np.float32:
    total = f32(0)
    for at in range(len(vector)):
        total += vector[at]
    return total


@part
def dot(vector: Floats, longer: Floats) -> np.float32:
    total = f32(0)
    for at in range(len(vector)):
        total += vector[at] * longer[at]
    return total


@part
def put(longer: Floats, vector: Floats) -> None:
    for at in range(len(vector)):
        longer[at] = vector[at]


@part
def add(longer: Floats, vector: Floats | NDArray[np.int16], weight: np.float32) -> None:
    for at in range(len(vector)):
        longer[at] += weight * f32(vector[at])


@part
def clear(vector: Floats) -> None:
    for at in range(len(vector)):
        vector[at] = 0


@part
def scale(vector: Floats, factor: np.float32) -> None:
    for at in range(len(vector)):
        vector[at] *= factor
