"""The network. Equation numbers are the paper's."""

from dataclasses import dataclass, replace
from typing import Self

import torch
from torch import Tensor, nn
from torch.nn import functional

from nn.core.batch import ATTRIBUTES, EVIDENCE, Batch
from nn.core.layers import MASKED, BiGRU, attend, choose
from nn.core.vocabulary import END, PAD, RESERVED, START, UNKNOWN, Vocabulary
from rejoinder.settings.model import TrainingSettings


@dataclass(frozen=True)
class Sources:
    """The encodings that don't depend on the review, and so can be kept between batches."""

    description: Tensor  # [token, hidden]
    replies: Tensor  # [distinct, token, hidden]
    reply_gists: Tensor  # [distinct, hidden]


@dataclass(frozen=True)
class Memory:
    """The encoded sources, which stay the same for every step."""

    review: Tensor  # [batch, token, hidden]
    review_mask: Tensor  # [batch, token]
    replies: Tensor  # [batch, reply, token, hidden]
    reply_ids: Tensor  # [batch, reply, token]
    evidence: Tensor  # [batch, reply, hidden]
    description: Tensor  # [token, hidden]
    description_ids: Tensor  # [token]
    embeddings: Tensor  # [extended, embedding]
    output_bias: Tensor  # [output]

    def select(self, rows: Tensor) -> Self:
        per_row = ("review", "review_mask", "replies", "reply_ids", "evidence")
        return replace(self, **{name: getattr(self, name)[rows] for name in per_row})


@dataclass(frozen=True)
class State:
    hidden: Tensor  # [batch, hidden]
    runs: Tensor  # [batch, reply, token]: how many tokens before each match the last ones written

    def select(self, rows: Tensor) -> "State":
        return State(self.hidden[rows], self.runs[rows])


@dataclass(frozen=True)
class Trail:
    """The state after each of several steps."""

    hidden: Tensor  # [batch, step, hidden]
    runs: Tensor  # [batch, reply, step, token]

    def after(self, steps: Tensor | int) -> State:
        rows = torch.arange(len(self.hidden), device=self.hidden.device)
        return State(self.hidden[rows, steps], self.runs.transpose(1, 2)[rows, steps])


@dataclass(frozen=True)
class Mixture:
    """The next token's probability, in the three parts that together sum to one."""

    generated: Tensor  # [batch, step, output], before it is weighed by `generating`
    generating: Tensor  # [batch, step, 1]
    from_description: Tensor  # [batch, step, token]
    from_replies: Tensor  # [batch, step, reply × token]

    def distribution(self, memory: Memory) -> Tensor:
        """[batch, step, extended]: copy weights land on the tokens that they point at."""
        copy_only = len(memory.embeddings) - self.generated.shape[-1]
        total = functional.pad(self.generating * self.generated, (0, copy_only))
        for ids, weights in self._pointers(memory):
            total.scatter_add_(-1, ids.expand_as(weights), weights)
        return total

    def probability_of(self, targets: Tensor, memory: Memory) -> Tensor:
        """[batch, step]: `distribution` at the targets, without building it."""
        wanted = targets.unsqueeze(-1)
        outputs = self.generated.shape[-1]
        generated = self.generated.gather(-1, wanted.clamp(max=outputs - 1)) * (wanted < outputs)
        total = (self.generating * generated).squeeze(-1)
        for ids, weights in self._pointers(memory):
            total = total + (weights * (ids == wanted)).sum(-1)
        return total

    def _pointers(self, memory: Memory) -> list[tuple[Tensor, Tensor]]:
        return [
            (memory.description_ids, self.from_description),
            (memory.reply_ids.flatten(1).unsqueeze(1), self.from_replies),
        ]


class CoRe(nn.Module):
    def __init__(self, vocabulary: Vocabulary, sizes: TrainingSettings) -> None:
        super().__init__()
        embedding, hidden = sizes.embedding_size, sizes.hidden_size
        self.tokens = nn.Embedding(RESERVED + len(vocabulary.tokens), embedding)
        self.terms = nn.Embedding(RESERVED + len(vocabulary.terms), embedding)
        self.attributes = nn.Embedding(ATTRIBUTES, hidden)
        for table in (self.tokens, self.terms, self.attributes):
            nn.init.normal_(table.weight, std=0.3)
        self.dropout = nn.Dropout(sizes.dropout)
        self.review_encoder = BiGRU(embedding, hidden)
        self.description_encoder = BiGRU(embedding, hidden)
        self.reply_encoder = BiGRU(embedding, hidden)
        self.weigh_evidence = nn.Linear(EVIDENCE, hidden)
        self.bridge = nn.Linear(3 * hidden, hidden)
        self.decoder = nn.GRU(embedding, hidden, batch_first=True)
        self.queries = nn.Linear(hidden, 5 * hidden)
        # Not in the paper. Telling the pointer which tokens continue what it has just written lets
        # it follow a reply that it has never seen, where it would otherwise lose its place.
        self.run_bonus = nn.Linear(hidden, 1)
        nn.init.constant_(self.run_bonus.bias, 4.0)
        self.run_context = nn.Parameter(torch.randn(hidden) * 0.3)
        self.readout = nn.Linear(3 * hidden, embedding)
        self.output_bias = nn.Parameter(torch.zeros(self.tokens.num_embeddings))
        self.gate = nn.Linear(2 * hidden + embedding, 1)

    @property
    def device(self) -> torch.device:
        return self.output_bias.device

    def encode_description(self, batch: Batch) -> Tensor:
        embedded = self._embed(batch.embedding_ids[batch.description], self.tokens.weight)
        states: Tensor = self.description_encoder(embedded, batch.description != PAD)[0]
        return states[0]

    def encode_replies(self, replies: Tensor, batch: Batch) -> tuple[Tensor, Tensor]:
        embedded = self._embed(batch.embedding_ids[replies], self.tokens.weight)
        states, gists = self.reply_encoder(embedded, replies != PAD)
        return states, gists

    def encode(self, batch: Batch, sources: Sources | None = None) -> tuple[Memory, State]:
        sources = sources or Sources(
            self.encode_description(batch), *self.encode_replies(batch.replies, batch)
        )
        review_mask = batch.reviews != PAD
        review, gist = self.review_encoder(self.dropout(self.terms(batch.reviews)), review_mask)
        rows = batch.reply_rows
        replies = sources.replies.index_select(0, rows.flatten())
        output_bias = self.output_bias[batch.embedding_ids[: batch.outputs]]
        memory = Memory(
            review=review,
            review_mask=review_mask,
            replies=replies.view(*rows.shape, *replies.shape[1:]),
            reply_ids=batch.replies[rows],
            evidence=self.weigh_evidence(batch.evidence),
            description=sources.description,
            description_ids=batch.description[0],
            embeddings=self.tokens(batch.embedding_ids),
            output_bias=torch.cat([output_bias.new_full((END,), MASKED), output_bias[END:]]),
        )
        hidden = self.first_hidden(
            gist, batch.attributes, sources.reply_gists[rows], batch.evidence
        )
        return memory, State(hidden, torch.zeros_like(memory.reply_ids, dtype=hidden.dtype))

    def first_hidden(
        self, gist: Tensor, attributes: Tensor, reply_gists: Tensor, evidence: Tensor
    ) -> Tensor:
        """[batch, hidden], from the review, its attributes, and its replies by their votes."""
        told = (self.attributes(attributes) * (attributes != PAD)[..., None]).sum(1)
        precedent = (reply_gists * evidence[..., 1:2]).sum(1)
        hidden: Tensor = self.bridge(torch.cat([gist, told, precedent], -1)).tanh()
        return hidden

    def decode(self, written: Tensor, memory: Memory, state: State) -> tuple[Mixture, Trail]:
        """What follows each of `written` [batch, step]: a whole reply, a guess or one token."""
        embedded = self._embed(written, memory.embeddings)
        hidden, _ = self.decoder(embedded, state.hidden.unsqueeze(0))
        queries = self.queries(hidden) * hidden.shape[-1] ** -0.5
        to_review, to_description, to_tokens, to_replies, to_sources = queries.chunk(5, -1)
        runs = runs_after(written, memory.reply_ids, state.runs)
        following = runs.log1p()

        _, review = attend(to_review, memory.review, memory.review_mask)  # (1)
        described = memory.description_ids != PAD
        in_description, description = attend(to_description, memory.description, described)  # (9)
        retrieved = memory.reply_ids != PAD
        bonus = following * self.run_bonus(hidden).unsqueeze(1)
        in_reply, each_reply = attend(
            to_tokens.unsqueeze(1), memory.replies, retrieved, bonus
        )  # (11)
        followed = following.amax(-1, keepdim=True) * self.run_context
        each_reply = each_reply + memory.evidence.unsqueeze(2) + followed
        among_replies, replies = choose(to_replies, each_reply, retrieved[..., 0])  # (12)

        sources = torch.stack([described[0].expand(len(written)), retrieved[:, 0, 0]], 1)
        gamma, fused = choose(to_sources, torch.stack([description, replies], 1), sources)  # (14)
        can_copy = sources.any(1)[:, None, None]
        fused = fused * can_copy
        copying = self.gate(torch.cat([fused, hidden, embedded], -1)).sigmoid() * can_copy  # (16)

        readout = self.readout(self.dropout(torch.cat([hidden, review, fused], -1)))  # (2)
        outputs = memory.embeddings[: len(memory.output_bias)]
        pointer = (among_replies.unsqueeze(-1) * in_reply).transpose(1, 2).flatten(2)  # (13)
        mixture = Mixture(
            generated=functional.linear(readout, outputs, memory.output_bias).softmax(-1),
            generating=1 - copying,
            from_description=copying * gamma[:, 0, :, None] * in_description,  # (10, 15)
            from_replies=copying * gamma[:, 1, :, None] * pointer,
        )
        return mixture, Trail(hidden, runs)

    def loss(self, batch: Batch, targets: Tensor) -> Tensor:
        """Equation 17: the mean negative log-likelihood of the tokens that could be written."""
        memory, state = self.encode(batch)
        written = functional.pad(targets[:, :-1], (1, 0), value=START)
        mixture, _ = self.decode(written, memory, state)
        counted = (targets != PAD) & (targets != UNKNOWN)
        return -(mixture.probability_of(targets, memory)[counted] + 1e-7).log().mean()

    def _embed(self, ids: Tensor, embeddings: Tensor) -> Tensor:
        embedded: Tensor = self.dropout(functional.embedding(ids, embeddings))
        return embedded


def runs_after(written: Tensor, reply_ids: Tensor, runs: Tensor) -> Tensor:
    """[batch, reply, step, token]: `State.runs` after each step."""
    before = functional.pad(reply_ids[..., :-1], (1, 0), value=START)
    follows = (before.unsqueeze(2) == written[:, None, :, None]).to(runs.dtype)
    for step in follows.unbind(2):
        step[..., 1:].mul_(runs[..., :-1] + 1)
        runs = step
    return follows
