"""A trained CoRe at work, on a thread of its own so that the caller can get on with other work."""

from collections.abc import Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from functools import cached_property

import torch

from nn.core.batch import Batch, Prompt
from nn.core.cpu.engine import CpuEngine
from nn.core.decoding import Decoded, beam
from nn.core.engine import Engine, Job
from nn.core.gpu.engine import GraphEngine
from nn.core.model import CoRe
from nn.core.vocabulary import AppVocabulary, Vocabulary
from rejoinder.settings.model import TrainingSettings

_BEAMS_AT_A_TIME = 48


class Writer:
    def __init__(self, core: CoRe, vocabulary: Vocabulary, settings: TrainingSettings) -> None:
        self.core = core
        self.vocabulary = vocabulary
        self.settings = settings
        self._thread = ThreadPoolExecutor(1, "writer")

    @cached_property
    def engine(self) -> Engine:
        kind = CpuEngine if self.core.device.type == "cpu" else GraphEngine
        return kind(self.core, self.vocabulary)

    def start(self, jobs: Sequence[Job], beam_size: int = 1) -> Future[list[list[Decoded]]]:
        """A reply for each prompt of each job, in the same order."""
        if beam_size == 1:
            return self._thread.submit(self.engine.write, jobs)
        return self._thread.submit(lambda: [self._search(job, beam_size) for job in jobs])

    def write(
        self, prompts: Sequence[Prompt], app: AppVocabulary, beam_size: int = 1
    ) -> list[Decoded]:
        return self.start([Job(prompts, app)], beam_size).result()[0]

    @torch.inference_mode()
    def _search(self, job: Job, width: int) -> list[Decoded]:
        size = max(1, _BEAMS_AT_A_TIME // width)
        batches = (
            Batch(job.prompts[start : start + size], job.app, self.core.device)
            for start in range(0, len(job.prompts), size)
        )
        return [decoded for batch in batches for decoded in beam(self.core, batch, width)]
