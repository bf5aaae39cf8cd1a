"""`CoRe.encode`, `CoRe.decode` and the greedy loop around them, as one compiled function.

Products with the weights, and attention to the description, are taken for all rows at once. Other
attention is taken row by row, straight from the stored states, so nothing is gathered or padded.
Equation numbers are the paper's.
"""

import math

import numpy as np

from index.tfidf import Floats
from nn.core.cpu.arrays import Ints, Sources, States, Texts, Weights, Work
from nn.core.cpu.layers import PER_UNIT, advance, attend, attend_together, encode
from nn.core.vocabulary import END, MAX_TOKENS, PAD, START
from rejoinder.compiled import compiled, part
from rejoinder.compiled.tile import COLUMNS
from rejoinder.compiled.vectors import (
    add,
    apply,
    as_layer,
    clear,
    dot,
    f32,
    likeliest,
    matrix,
    put,
    scale,
    sigmoid,
    softmax,
    tanh,
)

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

    # An app with no description needs only the first three queries.
    asked = 5 if work.sources.lengths[0] else 3
    query_layer = weights.queries[: asked * width // COLUMNS + 1]
    described = _states(store, work.sources, 0)
    keys, values = as_layer(described, PER_UNIT), as_layer(described.T, PER_UNIT)

    # The rows that are still going stay at the front of `rows`, `tokens` and `hidden`.
    rows, tokens = np.arange(count), np.zeros(count, np.int64)
    for row in rows:
        tokens[row] = START
    new, features = matrix(count, 3 * width), matrix(count, 3 * width)
    runs = np.zeros((count * slots, _LONGEST), np.int64)
    pointers, shares = matrix(count * slots, _LONGEST), matrix(count, slots)
    contexts, total = matrix(slots, width), np.zeros(len(work.embedding_ids), f32)
    sources, gate = work.sources, weights.gate
    for step in range(MAX_TOKENS):
        for front in range(count):
            put(new[front], weights.from_tokens[work.embedding_ids[tokens[front]]])
        advance(weights.from_state, new, hidden, count)
        queries = apply(query_layer, hidden, count)
        heeded, gists = attend_together(queries, 1 + 3 * width, count, keys, values)  # (9)
        for front in range(count):
            row, seen = rows[front], features[front]
            first, review = row * slots, _states(reviews, work.reviews, row)
            put(seen, hidden[front])
            clear(seen[width:])
            clear(pointers[first, : len(review)])
            attend(queries[front, 1:], review, pointers[first], seen[width:])  # (1)
            for unit in range(width):
                read = weights.review_to_replies[unit] * seen[width + unit]
                queries[front, 1 + 2 * width + unit] += read
            put(pointers[first], heeded[front, : len(described)])
            put(contexts[0], gists[front, :width])
            _point(
                sources, row, tokens[front], store, queries[front], runs[first:],
                weights.run_context, evidence[first:], pointers[first:], contexts, shares[row],
            )  # fmt: skip
            fused = seen[2 * width :]
            for slot in range(slots):
                add(fused, contexts[slot], shares[row, slot])
            embedded = weights.tokens[work.embedding_ids[tokens[front]]]
            opening = dot(fused, gate) + dot(hidden[front], gate[width:])
            opening += dot(embedded, gate[2 * width :]) + gate[-1]
            scale(shares[row], sigmoid(opening))  # (16)
        logits = apply(work.output_layer, apply(weights.readout, features, count), count)  # (2)

        going = 0
        for front in range(count):
            row = rows[front]
            _mix(logits[front, END : work.outputs], sources, row, pointers, shares[row], total)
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
        _add_gist(known[row], _states(reviews, work.reviews, row), f32(1))
        for attribute in work.attributes[row]:
            add(known[row, width:], weights.attributes[attribute], f32(attribute != PAD))
        for slot in range(1, slots):
            source = work.sources.of_rows[row, slot]
            if source:
                states = _states(store, work.sources, source)
                _add_gist(known[row, 2 * width :], states, work.evidence[row * slots + slot, 1])
    bridged = apply(weights.bridge, known, count)
    for row in range(count):
        for unit in range(width):
            hidden[row, unit] = tanh(bridged[row, unit])
    return hidden


@part
def _add_gist(total: Floats, states: States, weight: np.float32) -> None:
    """A text's summary is where each of the encoder's two ways ended."""
    half = states.shape[1] // 2
    add(total, states[-1, :half], weight * PER_UNIT)
    add(total[half:], states[0, half:], weight * PER_UNIT)


@part
def _states(store: States, texts: Texts | Sources, text: int) -> States:
    return store[texts.places[text] : texts.places[text] + texts.lengths[text]]


@part
def _point(
    sources: Sources, row: int, token: int, store: States, queries: Floats, runs: Ints,
    run_context: Floats, evidence: Floats, pointers: Floats, contexts: Floats, shares: Floats,
) -> None:  # fmt: skip
    """Fill in each reply's attention and context, and each source's share of copying."""
    width = len(run_context)
    bonus, to_tokens, to_replies = queries[0], queries[1 + width :], queries[1 + 2 * width :]
    clear(shares)
    filled = 1
    while filled < len(shares) and sources.of_rows[row, filled]:
        source, context = sources.of_rows[row, filled], contexts[filled]
        # A token's run is how many of those before it match the last ones written.
        run = longest = int(token == START)
        for at in range(sources.lengths[source]):
            pointers[filled, at], longest = _LOG1P[run] * bonus, max(longest, run)
            before, runs[filled, at] = runs[filled, at], run
            run = before + 1 if sources.ids[source, at] == token else 0
        put(context, evidence[filled, :width])
        add(context, run_context, _LOG1P[longest])
        attend(to_tokens, _states(store, sources, source), pointers[filled], context)  # (11)
        shares[filled] = dot(context, to_replies)
        filled += 1
    if filled > 1:
        softmax(shares[1:filled])  # (12)

    if sources.lengths[0]:
        to_sources = queries[1 + 4 * width :]
        lead = dot(contexts[0], to_sources)
        for slot in range(1, filled):
            lead -= shares[slot] * dot(contexts[slot], to_sources)
        shares[0] = sigmoid(lead) if filled > 1 else f32(1)  # (14)
        scale(shares[1:], f32(1) - shares[0])


@part
def _mix(
    logits: Floats, sources: Sources, row: int, pointers: Floats, shares: Floats, total: Floats
) -> None:
    """Equations 10, 13 and 15: the next token's distribution, in `total` [extended]."""
    clear(total)
    generating = f32(1)
    for slot, share in enumerate(shares):
        source, weights = sources.of_rows[row, slot], pointers[row * len(shares) + slot]
        generating -= share
        for at in range(sources.lengths[source] if share else 0):
            total[np.uint32(sources.ids[source, at])] += share * weights[at]
    softmax(logits)
    add(total[END:], logits, generating)
