"""What the compiled decoder works on. Each linear layer is in `panels`."""

from typing import NamedTuple, Self

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn
from torch.nn import functional

from index.tfidf import Floats
from nn.core.cpu.tile import COLUMNS
from nn.core.model import CoRe

Ints = NDArray[np.int64]

# A GRU's state lies between -1 and 1, and attention waits on memory, so states are stored as
# fractions of this. They keep four and a half digits in half the room.
States = NDArray[np.int16]
STATE_UNIT = 32_767


def panels(weight: Floats, bias: Floats) -> Floats:
    """A linear layer [output, input] as [panel, input + 1, COLUMNS], with the bias last."""
    layer = np.pad(np.column_stack([weight, bias]), ((0, -len(bias) % COLUMNS), (0, 0)))
    return np.ascontiguousarray(layer.reshape(-1, COLUMNS, layer.shape[1]).transpose(0, 2, 1))


class Gru(NamedTuple):
    from_input: Floats
    from_state: Floats

    @classmethod
    def of(cls, gru: nn.GRU) -> Self:
        weight_ih, weight_hh, bias_ih, bias_hh = map(_array, gru.parameters())
        return cls(panels(weight_ih, bias_ih), panels(weight_hh, bias_hh))


class Encoder(NamedTuple):
    embeddings: Floats
    ahead: Gru
    back: Gru


class Weights(NamedTuple):
    reviews: Encoder
    descriptions: Encoder
    replies: Encoder
    attributes: Floats
    evidence: Floats
    bridge: Floats
    from_tokens: Floats  # [token, 3 × hidden]: what each token brings to the decoder's gates
    from_state: Floats
    queries: Floats  # See `_queries`.
    run_context: Floats
    readout: Floats
    gate: Floats  # One row of weights, then the bias.
    tokens: Floats
    output_bias: Floats

    @classmethod
    def of(cls, core: CoRe) -> Self:
        terms, tokens = _array(core.terms.weight), _array(core.tokens.weight)
        encoders = (
            (terms, core.review_encoder),
            (tokens, core.description_encoder),
            (tokens, core.reply_encoder),
        )
        reviews, descriptions, replies = (
            Encoder(table, Gru.of(both.ahead), Gru.of(both.back)) for table, both in encoders
        )
        weight_ih, weight_hh, bias_ih, bias_hh = core.decoder.parameters()
        return cls(
            reviews=reviews,
            descriptions=descriptions,
            replies=replies,
            attributes=_array(core.attributes.weight),
            evidence=_layer(core.weigh_evidence),
            bridge=_layer(core.bridge),
            from_tokens=_array(functional.linear(core.tokens.weight, weight_ih, bias_ih)),
            from_state=panels(_array(weight_hh), _array(bias_hh)),
            queries=panels(_queries(core, "weight"), _queries(core, "bias")),
            run_context=_array(core.run_context),
            readout=_layer(core.readout),
            gate=np.append(_array(core.gate.weight), _array(core.gate.bias)),
            tokens=tokens,
            output_bias=_array(core.output_bias),
        )


class Texts(NamedTuple):
    """Texts to encode, longest first, with the place in a store of states where each goes."""

    ids: Ints  # [text, token]: rows of the encoder's embeddings
    lengths: Ints  # [text]
    places: Ints  # [text]


class Sources(NamedTuple):
    """Source 0 is the app's description, and the others are replies."""

    ids: Ints  # [source, token], in the extended vocabulary
    lengths: Ints  # [source]
    places: Ints  # [source]
    of_rows: Ints  # [row, slot]: 0, then the row's replies, then 0 where there are no more


class Work(NamedTuple):
    """Some of one app's reviews."""

    reviews: Texts
    attributes: Ints  # [row, attribute]
    sources: Sources
    evidence: Floats  # [row × slot, EVIDENCE]
    new_description: Texts
    new_replies: Texts
    embedding_ids: Ints  # [extended]
    outputs: int  # How many of them the app may generate.
    output_layer: Floats


def _queries(core: CoRe, part: str) -> Floats:
    """The bonus for a run comes first, and last come the two that only a description needs."""
    scaled = getattr(core.queries, part) * core.queries.in_features**-0.5
    review, description, tokens, replies, sources = scaled.chunk(5)
    bonus = getattr(core.run_bonus, part)
    return _array(torch.cat([bonus, review, tokens, replies, description, sources]))


def _layer(linear: nn.Linear) -> Floats:
    return panels(_array(linear.weight), _array(linear.bias))


def _array(tensor: Tensor) -> Floats:
    return np.ascontiguousarray(tensor.detach().numpy())
