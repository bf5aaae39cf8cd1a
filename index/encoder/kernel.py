"""The encoder's layers as one compiled function, with 8-bit products.

Its parts are exact, since rounding to 8 bits can turn a difference in the last digit into another
reading, and every worker should give the same.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from index.encoder.files import ATTENTION_HEADS, NORM_EPSILON, WIDTH
from index.tfidf import Floats
from rejoinder.compiled import compiled, exact_part
from rejoinder.compiled.tile import COLUMNS, ROWS, larger
from rejoinder.compiled.vectors import apply, dot, exp, f32, highest, matrix, put, sum_of

Ints = NDArray[np.int32]

# A weight's byte is its whole number of steps, plus this.
WEIGHT_ZERO = 64
_MOST_INPUT = 127


class Linear(NamedTuple):
    """Each is by layer."""

    panels: Ints
    steps: Floats  # [layer, output]: what a weight of 1 stands for
    bias: Floats


class Layers(NamedTuple):
    to_attend: Linear  # Each token's query, key and value, side by side.
    attended: Linear
    widen: Linear
    narrow: Linear
    norms: Floats  # [layer, after attending or narrowing, scale or bias, WIDTH]


@compiled
def encode(first_norm: Floats, layers: Layers, states: Floats, bounds: Ints) -> None:
    """In place. `states` are [token, WIDTH], and each part lies between two of `bounds`."""
    _normalise(states, first_norm)
    for layer in range(len(layers.norms)):
        attended = _attend(_linear(layers.to_attend, layer, states), bounds)
        _add(states, _linear(layers.attended, layer, attended))
        _normalise(states, layers.norms[layer, 0])
        widened = _linear(layers.widen, layer, states)
        _gelu(widened.reshape(-1))
        _add(states, _linear(layers.narrow, layer, widened))
        _normalise(states, layers.norms[layer, 1])


@exact_part
def _linear(linear: Linear, layer: int, inputs: Floats) -> Floats:
    whole, steps, excess = _rounded(inputs)
    sums = apply(linear.panels[layer], whole.view(np.int32), len(inputs))
    # Written over the sums, which are in the cache.
    outputs, of_weights, bias = sums.view(f32), linear.steps[layer], linear.bias[layer]
    for row in range(len(inputs)):
        step, too_much, of_row = steps[row], excess[row], outputs[row]
        for unit in range(len(bias)):
            summed = np.int32(f32(of_row[unit]).view(np.int32) - too_much)
            of_row[unit] = f32(summed) * of_weights[unit] * step + bias[unit]
    return outputs[: len(inputs)]


@exact_part
def _rounded(inputs: Floats) -> tuple[NDArray[np.int8], Floats, Ints]:
    """With what 1 stands for in each row, and what `WEIGHT_ZERO` will add to the row's sums.

    Each token has its own scale. With one for the batch, its company would change it.
    """
    count, depth = inputs.shape
    whole = np.zeros((count + -count % ROWS, depth), np.int8)
    steps, excess = np.empty(count, f32), np.empty(count, np.int32)
    for row in range(count):
        most = f32(NORM_EPSILON)
        for unit in range(depth):
            most = larger(most, abs(inputs[row, unit]))
        steps[row] = most / f32(_MOST_INPUT)
        per_step, total = f32(1) / steps[row], np.int32(0)
        for unit in range(depth):
            rounded = np.int32(np.rint(inputs[row, unit] * per_step))
            whole[row, unit], total = rounded, np.int32(total + rounded)
        excess[row] = total * WEIGHT_ZERO
    return whole, steps, excess


@exact_part
def _attend(projected: Floats, bounds: Ints) -> Floats:
    attended = np.empty((len(projected), WIDTH), f32)
    for number in range(len(bounds) - 1):
        start, end = bounds[number], bounds[number + 1]
        _attend_within(projected[start:end], attended[start:end])
    return attended


@exact_part
def _attend_within(projected: Floats, attended: Floats) -> None:
    """To `apply`, a head's keys are one layer's weights, and its values are another's."""
    count, width = len(projected), attended.shape[1] // ATTENTION_HEADS
    queries, scale = matrix(count, width), f32(width**-0.5)
    keys = np.zeros((-(-count // COLUMNS), width + 1, COLUMNS), f32)
    values = np.zeros((-(-width // COLUMNS), count + 1, COLUMNS), f32)
    for head in range(0, WIDTH, width):
        for token in range(count):
            of_token = projected[token, head:]
            put(queries[token], of_token[:width])
            put(keys[token // COLUMNS, :, token % COLUMNS], of_token[WIDTH : WIDTH + width])
            value = of_token[2 * WIDTH : 2 * WIDTH + width]
            for panel in range(len(values)):
                put(values[panel, token], value[panel * COLUMNS :][:COLUMNS])
        scores = apply(keys, queries, count)
        for token in range(count):
            row = scores[token]
            most = highest(row[:count])
            for at in range(len(row)):  # Spare columns too: whole vectors are quicker.
                row[at] = exp((row[at] - most) * scale)
        mixed = apply(values, scores, count)
        for token in range(count):
            share, into = f32(1) / sum_of(scores[token, :count]), attended[token, head:]
            for unit in range(width):
                into[unit] = mixed[token, unit] * share


@exact_part
def _add(states: Floats, changes: Floats) -> None:
    for row in range(len(states)):
        for unit in range(WIDTH):
            states[row, unit] += changes[row, unit]


@exact_part
def _normalise(states: Floats, norm: Floats) -> None:
    for row in range(len(states)):
        state = states[row]
        mean = sum_of(state) / f32(WIDTH)
        for unit in range(WIDTH):
            state[unit] -= mean
        factor = f32(1 / math.sqrt(dot(state, state) / WIDTH + NORM_EPSILON))
        for unit in range(WIDTH):
            state[unit] = state[unit] * factor * norm[0, unit] + norm[1, unit]


@exact_part
def _gelu(values: Floats) -> None:
    """With the normal distribution's tail by Abramowitz and Stegun's 26.2.19."""
    for at in range(len(values)):
        x = abs(values[at])
        series = f32(0.0000380036) + x * (f32(0.0000488906) + x * f32(0.0000053830))
        series = f32(0.0211410061) + x * (f32(0.0032776263) + x * series)
        root = f32(1) / (f32(1) + x * (f32(0.0498673470) + x * series))
        for _ in range(4):
            root *= root
        values[at] = (values[at] + x - x * root) * f32(0.5)
