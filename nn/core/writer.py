"""A trained CoRe at work. It remembers the encodings of descriptions and of stock replies."""

from collections import OrderedDict
from collections.abc import Sequence

import torch
from torch import Tensor

from nn.core.batch import Batch, Prompt
from nn.core.decoding import Decoded, beam
from nn.core.model import CoRe, Sources
from nn.core.speculative import speculative
from nn.core.vocabulary import PAD, AppVocabulary, Vocabulary
from rejoinder.settings.model import TrainingSettings

_ROWS_AT_A_TIME = 48
_REPLIES_KEPT = 2_000  # About 100 MB at the default sizes.


class Writer:
    def __init__(self, core: CoRe, vocabulary: Vocabulary, settings: TrainingSettings) -> None:
        self.core = core
        self.vocabulary = vocabulary
        self.settings = settings
        self._descriptions: dict[tuple[str, ...], Tensor] = {}
        self._replies: OrderedDict[str, tuple[Tensor, Tensor]] = OrderedDict()

    @torch.inference_mode()
    def write(
        self, prompts: Sequence[Prompt], app: AppVocabulary, beam_size: int = 1
    ) -> list[Decoded]:
        """A reply for each prompt, in the same order."""
        # Rows with sources of one length waste little on padding, and end at about the same time.
        order = sorted(range(len(prompts)), key=lambda row: _size(prompts[row]))
        size = max(1, _ROWS_AT_A_TIME // beam_size)
        decoded: dict[int, Decoded] = {}
        for start in range(0, len(order), size):
            rows = order[start : start + size]
            batch = Batch([prompts[row] for row in rows], app, self.core.device)
            texts = (
                speculative(self.core, batch, self._sources(batch))
                if beam_size == 1
                else beam(self.core, batch, beam_size)
            )
            decoded.update(zip(rows, texts, strict=True))
        return [decoded[row] for row in range(len(prompts))]

    def _sources(self, batch: Batch) -> Sources:
        if batch.description_tokens not in self._descriptions:
            self._descriptions[batch.description_tokens] = self.core.encode_description(batch)
        description = self._descriptions[batch.description_tokens]
        self._encode_new_replies(batch)
        replies = description.new_zeros(*batch.replies.shape, description.shape[-1])
        gists = torch.zeros_like(replies[:, 0])
        for row, text in enumerate(batch.reply_texts, 1):
            states, gists[row] = self._replies[text]
            replies[row, : len(states)] = states
            self._replies.move_to_end(text)
        while len(self._replies) > _REPLIES_KEPT:
            self._replies.popitem(last=False)
        return Sources(description, replies, gists)

    def _encode_new_replies(self, batch: Batch) -> None:
        new = {row: t for row, t in enumerate(batch.reply_texts, 1) if t not in self._replies}
        if not new:
            return
        ids = batch.replies[list(new)]
        lengths = (ids != PAD).sum(1).tolist()
        states, gists = self.core.encode_replies(ids[:, : max(lengths)], batch)
        for row, (text, length) in enumerate(zip(new.values(), lengths, strict=True)):
            self._replies[text] = states[row, :length].clone(), gists[row].clone()


def _size(prompt: Prompt) -> tuple[bool, int]:
    return len(prompt.terms) > 24, max(map(len, prompt.replies), default=0)
