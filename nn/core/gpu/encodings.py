"""Descriptions and replies, encoded once and kept end to end on the device."""

from collections.abc import Iterable, Mapping, Sequence
from itertools import chain, count, filterfalse
from typing import TypeVar

import numpy as np
import torch
from torch import Tensor

from nn.core.gpu.arrays import Ints, lengths_of, padded, upload
from nn.core.layers import BiGRU
from nn.core.model import CoRe
from nn.core.vocabulary import END, PAD, RESERVED, UNKNOWN, Vocabulary, source_tokens

Tokens = tuple[str, ...]
Span = tuple[int, int]  # Where a text starts, and how long it is.
_Key = TypeVar("_Key")


class Encodings:
    """Tokens have the vocabulary's ids, and those outside it are numbered on as they are met."""

    def __init__(
        self, core: CoRe, vocabulary: Vocabulary, dtype: torch.dtype, capacity: int
    ) -> None:
        """`capacity` is in tokens. When it is reached, everything is forgotten."""
        self._core = core
        self._vocabulary = vocabulary
        self._dtype = dtype
        self._capacity = capacity
        self._start_afresh(0)

    def add(self, descriptions: Iterable[Tokens], replies: Iterable[str]) -> None:
        """Afterwards `descriptions` and `replies` have the spans of all of these."""
        described = {tokens: tokens for tokens in descriptions}
        replied = {text: source_tokens(text) for text in dict.fromkeys(replies)}
        # Room for all of them, new or not, so that making room loses none that this batch needs.
        needed = sum(map(len, chain(described.values(), replied.values()))) + len(replied)
        if self._used + needed > len(self._ids):
            self._start_afresh(max(self._capacity, needed))
        self._encode(self._core.description_encoder, described, self.descriptions, ends=False)
        self._encode(self._core.reply_encoder, replied, self.replies, ends=True)

    def gather(self, spans: Tensor, width: int) -> tuple[Tensor, Tensor]:
        """Ids [..., token] and states [..., token, hidden] for `spans` [..., 2], padded."""
        offsets = torch.arange(width, device=spans.device)
        places = (spans[..., :1] + offsets) * (offsets < spans[..., 1:])
        return self._ids[places], torch.embedding(self._states, places)

    def summaries(self, spans: Tensor) -> Tensor:
        """[..., hidden]: each direction's last state."""
        start, length = spans.unbind(-1)
        ahead, _ = self._states[(start + length - 1).clamp(min=0)].chunk(2, -1)
        _, back = self._states[start].chunk(2, -1)
        return torch.cat([ahead, back], -1).float()

    def _start_afresh(self, capacity: int) -> None:
        device, hidden = self._core.device, self._core.decoder.hidden_size
        # Place 0 is the padding.
        self._states = torch.zeros(1 + capacity, hidden, dtype=self._dtype, device=device)
        self._ids = torch.full((1 + capacity,), PAD, device=device)
        self._used = 1
        self.descriptions: dict[Tokens, Span] = {(): (0, 0)}
        self.replies: dict[str, Span] = {}
        # A new list, since a batch that is still being decoded reads the old one.
        self.tokens = [*[""] * RESERVED, *self._vocabulary.tokens]
        self._token_ids = dict(self._vocabulary.token_ids)

    def _encode(
        self, encoder: BiGRU, texts: Mapping[_Key, Tokens], spans: dict[_Key, Span], *, ends: bool
    ) -> None:
        new = {key: tokens for key, tokens in texts.items() if key not in spans}
        if not new:
            return
        ids = self._numbered(list(new.values()), ends)
        lengths = (ids != PAD).sum(1)
        places = upload(np.flatnonzero(ids != PAD), self._core.device)
        tokens = upload(ids, self._core.device)
        states, _ = encoder(embed(self._core, tokens), tokens != PAD)
        kept = slice(self._used, self._used + len(places))
        self._states[kept] = states.flatten(0, 1)[places]
        self._ids[kept] = tokens.flatten()[places]
        starts = self._used + lengths.cumsum() - lengths
        spans.update(zip(new, zip(starts.tolist(), lengths.tolist(), strict=True), strict=True))
        self._used = kept.stop

    def _numbered(self, texts: Sequence[Tokens], ends: bool) -> Ints:
        tokens = list(chain.from_iterable(texts))
        unmet = dict.fromkeys(filterfalse(self._token_ids.__contains__, tokens))
        self._token_ids.update(zip(unmet, count(len(self.tokens))))
        self.tokens += unmet
        lengths = lengths_of(texts)
        ids: Ints = padded(map(self._token_ids.__getitem__, tokens), lengths, lengths.max() + ends)
        if ends:
            ids[np.arange(len(texts)), lengths] = END
        return ids


def embed(core: CoRe, ids: Tensor) -> Tensor:
    known = ids.masked_fill(ids >= core.tokens.num_embeddings, UNKNOWN)
    return torch.embedding(core.tokens.weight, known)
