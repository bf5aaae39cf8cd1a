"""The compiled decoder's layers. Plain loops compile sooner than array expressions do."""

import numpy as np

from index.tfidf import Floats
from nn.core.cpu.arrays import STATE_UNIT, Encoder, States, Texts
from nn.core.cpu.tile import COLUMNS, ROWS, tile
from rejoinder.compiled import part

f32 = np.float32  # A bare number would turn a whole loop to double precision.
PER_UNIT = f32(1 / STATE_UNIT)


@part
def matrix(rows: int, columns: int) -> Floats:
    """Zeros, with spare rows up to a whole tile."""
    return np.zeros((rows + -rows % ROWS, columns), f32)


@part
def apply(layer: Floats, inputs: Floats, count: int) -> Floats:
    """The layer's outputs for the first `count` rows of a `matrix`, with spare columns."""
    outputs = np.empty((count + -count % ROWS, len(layer) * COLUMNS), f32)
    for panel in range(len(layer)):
        for row in range(0, count, ROWS):
            tile(inputs, row, layer, panel, outputs)
    return outputs


@part
def advance(from_state: Floats, new: Floats, hidden: Floats, count: int) -> None:
    """One step of a GRU, in place. `new` is what the inputs bring to its gates, and is used up."""
    old, width = apply(from_state, hidden, count), hidden.shape[1]
    for row in range(count):
        gates, fresh, kept = new[row], new[row, 2 * width :], old[row, 2 * width :]
        for unit in range(2 * width):
            gates[unit] = sigmoid(gates[unit] + old[row, unit])
        for unit in range(width):
            fresh[unit] = tanh(fresh[unit] + gates[unit] * kept[unit])
        update = gates[width:]
        for unit in range(width):
            hidden[row, unit] = fresh[unit] + update[unit] * (hidden[row, unit] - fresh[unit])


@part
def encode(encoder: Encoder, texts: Texts, store: States) -> None:
    """Equations 6 to 8."""
    half = store.shape[1] // 2
    for backwards, gru in enumerate((encoder.ahead, encoder.back)):
        count = len(texts.lengths)
        hidden, embedded = matrix(count, half), matrix(count, encoder.embeddings.shape[1])
        for step in range(texts.lengths[0] if count else 0):
            while texts.lengths[count - 1] <= step:
                count -= 1
            for row in range(count):
                at = texts.lengths[row] - 1 - step if backwards else step
                put(embedded[row], encoder.embeddings[texts.ids[row, at]])
            advance(gru.from_state, apply(gru.from_input, embedded, count), hidden, count)
            for row in range(count):
                at = texts.lengths[row] - 1 - step if backwards else step
                state = store[texts.places[row] + at, backwards * half :]
                for unit in range(half):
                    state[unit] = np.int32(np.rint(hidden[row, unit] * f32(STATE_UNIT)))


@part
def attend(query: Floats, states: States, weights: Floats, context: Floats) -> None:
    """`weights` comes with each token's bonus. The weighted states are added to `context`."""
    last = len(states) - 1
    for a in range(0, len(states), 4):  # Four sums at once keep the vector units busy.
        b, c, d = min(a + 1, last), min(a + 2, last), min(a + 3, last)
        for_a = for_b = for_c = for_d = f32(0)
        for unit in range(states.shape[1]):
            for_a += query[unit] * f32(states[a, unit])
            for_b += query[unit] * f32(states[b, unit])
            for_c += query[unit] * f32(states[c, unit])
            for_d += query[unit] * f32(states[d, unit])
        for at, score in enumerate((for_a, for_b, for_c, for_d), a):
            if at <= last:
                weights[at] += score * PER_UNIT
    softmax(weights[: len(states)])
    for at in range(len(states)):
        if weights[at] > f32(1e-6):  # Attention is sharp, and less than this is lost in rounding.
            weight = weights[at] * PER_UNIT
            for unit in range(states.shape[1]):
                context[unit] += weight * f32(states[at, unit])


@part
def softmax(scores: Floats) -> None:
    highest, total = scores[likeliest(scores)], f32(0)
    for at in range(len(scores)):
        scores[at] = exp(scores[at] - highest)
        total += scores[at]
    scale(scores, f32(1) / total)


@part
def likeliest(scores: Floats) -> int:
    best, highest = 0, scores[0]
    for at in range(len(scores)):
        if scores[at] > highest:
            best, highest = at, scores[at]
    return best


@part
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
def add(longer: Floats, vector: Floats | States, weight: np.float32) -> None:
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
