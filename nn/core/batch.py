"""Turning one app's reviews, and the replies retrieved for them, into tensors."""

from collections.abc import Iterable, Sequence

import numpy as np
import torch
from torch import Tensor

from nn.core.engine import EVIDENCE, Prompt
from nn.core.vocabulary import (
    END,
    RESERVED,
    UNKNOWN,
    AppVocabulary,
    padded,
    source_tokens,
)


class Batch:
    """Tokens are numbered in the extended vocabulary: the app's outputs, then this batch's rest."""

    def __init__(self, prompts: Sequence[Prompt], app: AppVocabulary, device: torch.device) -> None:
        self._device = device
        self._ids = dict(app.output_ids)
        self.size = len(prompts)
        self.outputs = RESERVED + len(app.outputs)

        # Stock replies recur within a batch, and each is encoded once. Row 0 stands for none.
        distinct = dict.fromkeys(reply for prompt in prompts for reply in prompt.replies)
        rows = {reply: row for row, reply in enumerate(distinct, 1)}
        self.replies = self._padded(  # [distinct, token]
            [[], *([*self._extend(source_tokens(reply)), END] for reply in rows)]
        )
        self.reply_rows = self._padded([[rows[r] for r in p.replies] for p in prompts])
        evidence = np.zeros((*self.reply_rows.shape, EVIDENCE), np.float32)
        for row, prompt in enumerate(prompts):
            evidence[row, : len(prompt.replies)] = np.reshape(prompt.evidence, (-1, EVIDENCE))
        self.evidence = torch.from_numpy(evidence).to(device)  # [batch, reply, EVIDENCE]

        self.description = self._padded([self._extend(app.description)])  # [1, token]
        self.attributes = self._padded([prompt.attributes for prompt in prompts])
        self.reviews = self._padded(  # [batch, token]
            [[*(app.shared.term_ids.get(t, UNKNOWN) for t in p.terms), END] for p in prompts]
        )

        self._tokens = [*[""] * RESERVED, *self._ids]
        copied = [app.shared.token_ids.get(t, UNKNOWN) for t in self._tokens[self.outputs :]]
        self.embedding_ids = torch.tensor(app.embedding_ids + copied, device=device)  # [extended]

    def targets(self, templates: Iterable[str]) -> Tensor:
        """[batch, step]. A token that can be neither generated nor copied is `UNKNOWN`."""
        return self._padded(
            [[*(self._ids.get(t, UNKNOWN) for t in source_tokens(text)), END] for text in templates]
        )

    def text(self, ids: Iterable[int]) -> str:
        return "".join(self._tokens[id_] for id_ in ids).strip()

    def _extend(self, tokens: Iterable[str]) -> list[int]:
        return [self._ids.setdefault(token, RESERVED + len(self._ids)) for token in tokens]

    def _padded(self, rows: Sequence[Sequence[int]]) -> Tensor:
        return torch.from_numpy(padded(rows)).to(self._device)
