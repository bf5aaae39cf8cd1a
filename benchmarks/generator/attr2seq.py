"""Attr2Seq (Dong et al. 2017): a decoder that starts from, and attends to, three embeddings.

It has the capsule model's tokens, tied output layer, sizes, regularisers, training and decoding.
"""

import torch
from torch import Tensor, nn
from torch.nn import functional

from nn.capsule.data.batch import Batch, Contexts
from nn.capsule.data.corpus import RATINGS
from nn.capsule.data.vocabulary import BREAK
from nn.capsule.generator import Manifest
from nn.capsule.network.base import Losses, ReviewModel, State
from nn.capsule.network.sentence_decoder import Memory, Tokens


class Attr2Seq(ReviewModel):
    def __init__(self, manifest: Manifest) -> None:
        super().__init__()
        settings = manifest.settings
        embedding, hidden = settings.embedding_size, settings.hidden_size
        self.anonymity = settings.anonymity
        self.tokens = Tokens(manifest.vocabulary, embedding)
        self.own = nn.Parameter(torch.zeros(len(manifest.nodes), embedding))
        self.kinds = nn.Parameter(torch.randn(2, embedding) * 0.1)
        self.ratings = nn.Parameter(torch.randn(len(RATINGS), embedding) * 0.1)
        self.dropout = nn.Dropout(settings.dropout)
        self.bridge = nn.Linear(3 * embedding, hidden)
        self.gru = nn.GRU(embedding, hidden, batch_first=True)
        self.query = nn.Linear(hidden, embedding)
        self.readout = nn.Linear(hidden + embedding, embedding)
        # Whether a sentence's end is the review's too: the same as having two end tokens.
        self.ending = nn.Linear(hidden + 3 * embedding, 1)

    def encode(self, contexts: Contexts) -> tuple[Memory, Tensor]:
        own = self.own[torch.stack([contexts.users, contexts.items], 1)]
        if self.training:
            own = own * (torch.rand_like(own[..., :1]) >= self.anonymity)
        rating = self.ratings[contexts.ratings].unsqueeze(1)
        attributes = self.dropout(torch.cat([own + self.kinds, rating], 1))
        unused = attributes.new_empty(len(attributes), 0)
        memory = Memory(attributes, unused, unused, unused, unused)
        return memory, self.bridge(attributes.flatten(1)).tanh()

    def losses(self, batch: Batch) -> Losses:
        memory, first = self.encode(batch.contexts)
        readout, hidden = self._decode(batch.written, memory, first)
        counted = self.tokens.can_generate(batch.targets)
        words = -self.tokens.probability_of(batch.targets, readout)[counted].log().sum()
        breaks = batch.targets == BREAK
        is_last = breaks.cumsum(1) == breaks.sum(1, keepdim=True)
        endings = functional.binary_cross_entropy_with_logits(
            self._ending(hidden, memory)[breaks], is_last[breaks].float(), reduction="sum"
        )
        return Losses(words + endings, words, endings, counted.sum())

    def plan(self, memory: Memory, state: State) -> tuple[Tensor, Tensor]:
        """There is one aspect, and it has no cue."""
        ends = self._ending(state.hidden.unsqueeze(1), memory).sigmoid()
        return torch.cat([1 - ends, ends], 1), ends.new_empty(len(ends), 2, 0)

    def step(self, memory: Memory, state: State, cues: Tensor) -> tuple[Tensor, Tensor]:
        readout, hidden = self._decode(state.written[:, -1:], memory, state.hidden)
        return self.tokens.distribution(readout[:, 0]), hidden[:, 0]

    def _decode(self, written: Tensor, memory: Memory, state: Tensor) -> tuple[Tensor, Tensor]:
        hidden = self.dropout(self.gru(self.dropout(self.tokens(written)), state.unsqueeze(0))[0])
        query = self.query(hidden) * memory.attributes.shape[-1] ** -0.5
        context = (query @ memory.attributes.mT).softmax(-1) @ memory.attributes
        return self.readout(torch.cat([hidden, context], -1)), hidden

    def _ending(self, hidden: Tensor, memory: Memory) -> Tensor:
        """[batch, step]: logits."""
        attributes = memory.attributes.flatten(1).unsqueeze(1).expand(-1, hidden.shape[1], -1)
        return self.ending(torch.cat([hidden, attributes], -1)).squeeze(-1)
