"""A trained CoRe at work, on a thread of its own so that the caller can get on with other work."""

import threading
from collections import deque
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import Executor, Future, ThreadPoolExecutor
from functools import cached_property
from typing import TYPE_CHECKING, Any, Self, TypeVar

from index.encoder import has_one_core
from index.tfidf import Floats
from nn.core.cpu.engine import CpuEngine
from nn.core.engine import Decoded, Engine, Job, Prompt
from nn.core.vocabulary import PAD, AppVocabulary, Vocabulary
from rejoinder.settings.sections import TrainingSettings

if TYPE_CHECKING:
    from nn.core.model import CoRe

_BEAMS_AT_A_TIME = 48
_T = TypeVar("_T")


class _InPlace(Executor):
    """Works in the caller's thread, for one caller at a time."""

    def __init__(self) -> None:
        self._lock = threading.Lock()

    def submit(self, work: Callable[..., _T], /, *arguments: Any, **named: Any) -> Future[_T]:
        done = Future[_T]()
        with self._lock:
            done.set_result(work(*arguments, **named))
        return done


class CoreRunner:
    """Only a GPU or a beam makes it import torch."""

    def __init__(
        self,
        weights: Mapping[str, Floats],
        vocabulary: Vocabulary,
        settings: TrainingSettings,
        gpu: int | None = None,
    ) -> None:
        self.weights = weights
        self.vocabulary = vocabulary
        self.settings = settings
        self.gpu = gpu
        self._thread = _InPlace() if has_one_core(gpu) else ThreadPoolExecutor(1, "decoder")
        self._waiting: deque[tuple[Job, Future[list[Decoded]]]] = deque()

    @classmethod
    def of(cls, core: "CoRe", vocabulary: Vocabulary, settings: TrainingSettings) -> Self:
        weights = {name: tensor.cpu().numpy() for name, tensor in core.state_dict().items()}
        return cls(weights, vocabulary, settings, core.device.index)

    @cached_property
    def core(self) -> "CoRe":
        import torch

        from nn.core.model import CoRe

        core = CoRe(self.vocabulary, self.settings)
        core.load_state_dict({name: torch.tensor(array) for name, array in self.weights.items()})
        return core.to("cpu" if self.gpu is None else f"cuda:{self.gpu}").eval()

    @cached_property
    def engine(self) -> Engine:
        if self.gpu is None:
            return CpuEngine(self.weights, self.vocabulary)
        from nn.core.gpu.engine import GraphEngine

        return GraphEngine(self.core, self.vocabulary)

    def warm_up(self) -> None:
        """Have the engine compile or load its code now, while no review waits."""
        self.write(
            [Prompt(terms=[], attributes=[PAD, PAD], replies=[], evidence=[])],
            AppVocabulary(self.vocabulary, [], ""),
        )

    def start(self, job: Job, beam_size: int = 1) -> Future[list[Decoded]]:
        """A reply for each prompt, in the same order."""
        if beam_size == 1:
            writing = Future[list[Decoded]]()
            self._waiting.append((job, writing))
            self._thread.submit(self._write_waiting)
        else:
            writing = self._thread.submit(self._search, job, beam_size)
        return writing

    def write(
        self, prompts: Sequence[Prompt], app: AppVocabulary, beam_size: int = 1
    ) -> list[Decoded]:
        return self.start(Job(prompts, app), beam_size).result()

    def _write_waiting(self) -> None:
        """An idle engine starts at once. A busy one gets what has piled up, as a larger batch."""
        if not self._waiting:
            return
        taken = [self._waiting.popleft()]
        try:
            room = self.engine.preferred_batch - len(taken[0][0].prompts)
            while self._waiting and room > 0:
                taken.append(self._waiting.popleft())
                room -= len(taken[-1][0].prompts)
            written = self.engine.write([job for job, _ in taken])
        except Exception as error:
            for _, writing in taken:
                writing.set_exception(error)
        else:
            for (_, writing), decoded in zip(taken, written, strict=True):
                writing.set_result(decoded)

    def _search(self, job: Job, width: int) -> list[Decoded]:
        import torch

        from nn.core.batch import Batch
        from nn.core.decoding import beam

        size = max(1, _BEAMS_AT_A_TIME // width)
        batches = (
            Batch(job.prompts[start : start + size], job.app, self.core.device)
            for start in range(0, len(job.prompts), size)
        )
        with torch.inference_mode():
            return [decoded for batch in batches for decoded in beam(self.core, batch, width)]
