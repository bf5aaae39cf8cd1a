"""What training and decoding need of a model, so that its rivals get the very same of both."""

from abc import ABC, abstractmethod
from typing import NamedTuple

import torch
from torch import Tensor, nn

from nn.capsule.data.batch import Batch, Contexts
from nn.capsule.network.sentence_decoder import Memory


class State(NamedTuple):
    hidden: Tensor  # [batch, hidden]
    written: Tensor  # [batch, step]: `BREAK` before each sentence; may be padded on the left
    planned: Tensor  # [batch, sentence]: the aspects so far

    def select(self, rows: Tensor) -> "State":
        return State(*(each[rows] for each in self))


class Losses(NamedTuple):
    """Sums over a batch."""

    loss: Tensor
    word_nats: Tensor  # Of the tokens that can be generated, given the real aspects.
    plan_nats: Tensor  # Of the aspects, and of where the review ends.
    tokens: Tensor


class ReviewModel(nn.Module, ABC):
    @property
    def device(self) -> torch.device:
        return next(self.parameters()).device

    @abstractmethod
    def losses(self, batch: Batch) -> Losses: ...

    @abstractmethod
    def encode(self, contexts: Contexts) -> tuple[Memory, Tensor]:
        """The memory, and the first hidden state [batch, hidden]."""

    @abstractmethod
    def plan(self, memory: Memory, state: State) -> tuple[Tensor, Tensor]:
        """The next sentence's chances [batch, choice] and cues [batch, choice, embedding].

        The last choice ends the review.
        """

    @abstractmethod
    def step(self, memory: Memory, state: State, cues: Tensor) -> tuple[Tensor, Tensor]:
        """The next token's probabilities [batch, extended], and the new hidden state."""
