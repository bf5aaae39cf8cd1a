"""`CoRe.encode`, `CoRe.decode` and the greedy loop around them, as one compiled function.

Products with the weights are taken for all rows at once. Attention is taken row by row, straight
from the stored states, so nothing is gathered or padded. Equation numbers are the paper's.
"""

import math

import numpy as np

from index.tfidf import Floats
from nn.core.cpu.arrays import Ints, Sources, States, Weights, Work
from nn.core.cpu.layers import (
    PER_UNIT,
    add,
    advance,
    apply,
    attend,
    dot,
    encode,
    f32,
    likeliest,
    matrix,
    put,
    scale,
    sigmoid,
    softmax,
    tanh,
)
from nn.core.cpu.tile import COLUMNS
from nn.core.vocabulary import END, MAX_TOKENS, PAD, START
from rejoinder.compiled import compiled, part

_LONGEST = MAX_TOKENS + 1  # A source, with its END.
_LOG1P = np.log1p(np.arange(_LONGEST + 1, dtype=f32))


@compiled
def write(weights: Weights, work: Work, store: States, written: Ints, scores: Floats) -> None:
    """Fill `written` [row, step] and add up `scores` [row]. New sources' states go into `store`."""
    (count, slots), width = work.sources.of_rows.shape, store.shape[1]
    reviews = np.empty((work.reviews.places[-1] + work.reviews.lengths[-1], width), np.int16)
    encode(weights.reviews, work.reviews, reviews)
    encode(weights.descriptions, work.new_description, store)
    encode(weights.replies, work.new_replies, store)
    hidden = _first_states(weights, work, reviews, store)
    evidence = matrix(count * slots, work.evidence.shape[1])
    for at in range(count * slots):
        put(evidence[at], work.evidence[at])
    evidence = apply(weights.evidence, evidence, count * slots)

    asked = 5 if work.sources.lengths[0] else 3
    query_layer = weights.queries[: asked * width // COLUMNS + 1]

    # The rows that are still going stay at the front of `rows`, `tokens` and `hidden`.
    rows, tokens = np.arange(count), np.zeros(count, np.int64)
    for row in rows:
        tokens[row] = START
    new = matrix(count, 3 * width)
    runs = np.zeros((count * slots, _LONGEST), np.int64)
    for step in range(MAX_TOKENS):
        for front in range(count):
            put(new[front], weights.from_tokens[work.embedding_ids[tokens[front]]])
        advance(weights.from_state, new, hidden, count)
        queries, features = apply(query_layer, hidden, count), matrix(count, 3 * width)
        pointers, copying = matrix(count * slots, _LONGEST), np.zeros(count, f32)
        for front in range(count):
            row, fused = rows[front], features[front, 2 * width :]
            put(features[front], hidden[front])
            review = reviews[work.reviews.places[row] :][: work.reviews.lengths[row]]
            attend(queries[front, 1:], review, pointers[front * slots], features[front, width:])
            scale(pointers[front * slots], f32(0))
            _extend_runs(work.sources, row, tokens[front], runs[row * slots :])
            if _point(
                work.sources, row, store, queries[front], runs[row * slots :], weights.run_context,
                evidence[row * slots :], pointers[front * slots :], fused,
            ):  # fmt: skip
                gate = dot(fused, weights.gate) + dot(hidden[front], weights.gate[width:])
                embedded = weights.tokens[work.embedding_ids[tokens[front]]]
                gate += dot(embedded, weights.gate[2 * width :]) + weights.gate[-1]
                copying[front] = sigmoid(gate)  # (16)
        logits = apply(work.output_layer, apply(weights.readout, features, count), count)  # (2)

        going = 0
        for front in range(count):
            row, total = rows[front], np.zeros(len(work.embedding_ids), f32)
            generated = logits[front, END : work.outputs]
            softmax(generated)
            add(total[END:], generated, f32(1) - copying[front])
            _copy(work.sources, row, pointers[front * slots :], copying[front], total)
            written[row, step] = token = likeliest(total)
            scores[row] += math.log(total[token])
            if token != END:
                rows[going], tokens[going] = row, token
                put(hidden[going], hidden[front])
                going += 1
        count = going
        if not count:
            break


@part
def _first_states(weights: Weights, work: Work, reviews: States, store: States) -> Floats:
    (count, slots), width = work.sources.of_rows.shape, store.shape[1]
    known, hidden = matrix(count, 3 * width), matrix(count, width)
    for row in range(count):
        review = reviews[work.reviews.places[row] :][: work.reviews.lengths[row]]
        _add_gist(known[row], review, f32(1))
        for attribute in work.attributes[row]:
            add(known[row, width:], weights.attributes[attribute], f32(attribute != PAD))
        for slot in range(1, slots):
            source = work.sources.of_rows[row, slot]
            if source:
                states = store[work.sources.places[source] :][: work.sources.lengths[source]]
                _add_gist(known[row, 2 * width :], states, work.evidence[row * slots + slot, 1])
    bridged = apply(weights.bridge, known, count)
    for row in range(count):
        for unit in range(width):
            hidden[row, unit] = tanh(bridged[row, unit])
    return hidden


@part
def _add_gist(total: Floats, states: States, weight: np.float32) -> None:
    """A text's gist is where each of the encoder's two ways ended."""
    half = states.shape[1] // 2
    add(total, states[-1, :half], weight * PER_UNIT)
    add(total[half:], states[0, half:], weight * PER_UNIT)


@part
def _extend_runs(sources: Sources, row: int, token: int, runs: Ints) -> None:
    """[slot, token]: how many tokens before each match the last ones written."""
    for slot in range(1, sources.of_rows.shape[1]):
        source = sources.of_rows[row, slot]
        for at in range(sources.lengths[source] - 1 if source else 0, 0, -1):
            runs[slot, at] = runs[slot, at - 1] + 1 if sources.ids[source, at - 1] == token else 0
        runs[slot, 0] = token == START


@part
def _point(
    sources: Sources, row: int, store: States, queries: Floats, runs: Ints, run_context: Floats,
    evidence: Floats, pointers: Floats, fused: Floats,
) -> bool:  # fmt: skip
    """Give `pointers` [slot, token] each token's share of the copying, and `fused` the sources'
    context. False if the row has no source."""
    slots, width = sources.of_rows.shape[1], len(fused)
    bonus, to_tokens, to_replies = queries[0], queries[1 + width :], queries[1 + 2 * width :]
    to_description, to_sources = queries[1 + 3 * width :], queries[1 + 4 * width :]
    contexts, shares = matrix(slots, width), np.zeros(slots, f32)
    filled = 1
    while filled < slots and sources.of_rows[row, filled]:
        source, context, longest = sources.of_rows[row, filled], contexts[filled], 0
        states = store[sources.places[source] :][: sources.lengths[source]]
        for at in range(len(states)):
            pointers[filled, at] = _LOG1P[runs[filled, at]] * bonus
            longest = max(longest, runs[filled, at])
        put(context, evidence[filled, :width])
        add(context, run_context, _LOG1P[longest])
        attend(to_tokens, states, pointers[filled], context)  # (11)
        shares[filled] = dot(context, to_replies)
        filled += 1
    if filled > 1:
        softmax(shares[1:filled])  # (12)

    description = store[sources.places[0] :][: sources.lengths[0]]
    if len(description):
        attend(to_description, description, pointers[0], contexts[0])  # (9)
        lead = dot(contexts[0], to_sources)
        for slot in range(1, filled):
            lead -= shares[slot] * dot(contexts[slot], to_sources)
        shares[0] = sigmoid(lead) if filled > 1 else f32(1)  # (14)
        scale(shares[1:], f32(1) - shares[0])
    for slot in range(filled):
        add(fused, contexts[slot], shares[slot])
        scale(pointers[slot], shares[slot])  # (10, 13)
    return filled > 1 or len(description) > 0


@part
def _copy(sources: Sources, row: int, pointers: Floats, share: np.float32, total: Floats) -> None:
    """Equation 15: copy weights land on the tokens that they point at."""
    for slot, source in enumerate(sources.of_rows[row]):
        for at in range(sources.lengths[source] if source or not slot else 0):
            total[sources.ids[source, at]] += share * pointers[slot, at]
