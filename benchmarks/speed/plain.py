"""The plain decoder in an engine's place."""

from collections.abc import Sequence
from dataclasses import dataclass

import torch

from nn.core.batch import Batch
from nn.core.decoding import greedy
from nn.core.engine import Decoded, Job
from nn.core.model import CoRe


@dataclass(frozen=True)
class PlainEngine:
    core: CoRe
    preferred_batch: int = 1

    @torch.inference_mode()
    def write(self, jobs: Sequence[Job]) -> list[list[Decoded]]:
        return [greedy(self.core, Batch(*job, self.core.device)) for job in jobs]
