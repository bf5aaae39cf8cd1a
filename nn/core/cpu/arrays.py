"""What the compiled decoder works on. Each linear layer is in `panels`."""

from collections.abc import Mapping
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from index.tfidf import Floats
from rejoinder.compiled.tile import panels

Ints = NDArray[np.int64]

# A GRU's state lies between -1 and 1, and attention waits on memory, so states are stored as
# fractions of this. They keep four and a half digits in half the room.
States = NDArray[np.int16]
STATE_UNIT = 32_767


class Gru(NamedTuple):
    from_input: Floats
    from_state: Floats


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
    review_to_replies: Floats
    readout: Floats
    gate: Floats  # One row of weights, then the bias.
    tokens: Floats
    output_bias: Floats

    @classmethod
    def of(cls, named: Mapping[str, Floats]) -> Self:
        """From CoRe's parameters, by their names in torch."""

        def layer(name: str, suffix: str = "") -> tuple[Floats, Floats]:
            return named[f"{name}.weight{suffix}"], named[f"{name}.bias{suffix}"]

        def gru(name: str) -> Gru:
            return Gru(panels(*layer(name, "_ih_l0")), panels(*layer(name, "_hh_l0")))

        def encoder(name: str, embeddings: Floats) -> Encoder:
            return Encoder(embeddings, gru(f"{name}.ahead"), gru(f"{name}.back"))

        tokens, (from_input, input_bias) = named["tokens.weight"], layer("decoder", "_ih_l0")
        return cls(
            reviews=encoder("review_encoder", named["terms.weight"]),
            descriptions=encoder("description_encoder", tokens),
            replies=encoder("reply_encoder", tokens),
            attributes=named["attributes.weight"],
            evidence=panels(*layer("weigh_evidence")),
            bridge=panels(*layer("bridge")),
            from_tokens=tokens @ from_input.T + input_bias,
            from_state=panels(*layer("decoder", "_hh_l0")),
            queries=panels(*map(_queries, layer("queries"), layer("run_bonus"))),
            run_context=named["run_context"],
            review_to_replies=named["review_to_replies"],
            readout=panels(*layer("readout")),
            gate=np.append(*layer("gate")),
            tokens=tokens,
            output_bias=named["output_bias"],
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


def _queries(queries: Floats, bonus: Floats) -> Floats:
    """The bonus for a run comes first, and last come the two that only a description needs."""
    scaled = queries * (len(queries) // 5) ** -0.5
    review, description, tokens, replies, sources = np.split(scaled, 5)
    return np.concatenate([bonus, review, tokens, replies, description, sources])
