"""The compiled decoder's layers."""

import numpy as np

from index.tfidf import Floats
from nn.core.cpu.arrays import STATE_UNIT, Encoder, States, Texts
from rejoinder.compiled import part
from rejoinder.compiled.vectors import apply, f32, matrix, put, sigmoid, softmax, tanh

PER_UNIT = f32(1 / STATE_UNIT)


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
def attend_together(
    queries: Floats, start: int, count: int, keys: Floats, values: Floats
) -> tuple[Floats, Floats]:
    """Each row's weights and context, of one text whose states are laid out as two layers.

    A row's query begins at column `start`.
    """
    length, asked = values.shape[1] - 1, matrix(count, keys.shape[1] - 1)
    for row in range(count):
        put(asked[row], queries[row, start : start + asked.shape[1]])
    weights = apply(keys, asked, count)
    for row in range(count if length else 0):
        softmax(weights[row, :length])
    return weights, apply(values, weights, count)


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
