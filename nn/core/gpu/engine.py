"""The engine: while the device decodes one batch, the host prepares the next and reads the last."""

from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, nullcontext
from itertools import count, islice

import numpy as np
import structlog
import torch

from nn.core.engine import Decoded, Job
from nn.core.gpu.blocks import BLOCK, Row, in_batches
from nn.core.gpu.encodings import Encodings
from nn.core.gpu.framing import Framed, framed
from nn.core.gpu.graphs import Graphs
from nn.core.model import CoRe
from nn.core.vocabulary import END, MAX_TOKENS, PAD, Vocabulary

_log = structlog.get_logger()

_TOKENS_KEPT_FOR_A_ROW = 256
_STEPS_BETWEEN_LOOKS = 6
# When under one row in this many is still going, those few start again in a smaller batch.
_STRAGGLERS = 32


class GraphEngine:
    """For one thread at a time, which needn't be the main one."""

    preferred_batch = 8_192

    def __init__(
        self,
        core: CoRe,
        vocabulary: Vocabulary,
        *,
        batch_size: int = 2_048,
        dtype: torch.dtype | None = None,
    ) -> None:
        """`dtype` is that of the encoded sources. They lie within ±1, so float16 suits them."""
        on_gpu = core.device.type == "cuda"
        self.batch_size = batch_size
        self._core = core
        self._vocabulary = vocabulary
        self._dtype = dtype or (torch.float16 if on_gpu else torch.float32)
        self._stream = torch.cuda.Stream(core.device) if on_gpu else None  # type: ignore[no-untyped-call]
        if on_gpu:
            torch.cuda.default_stream(core.device).synchronize()  # The weights have arrived.
        self._graphs = Graphs(core)
        self.forget()

    def forget(self) -> None:
        """Drops the cached encodings."""
        capacity = self.batch_size * _TOKENS_KEPT_FOR_A_ROW
        with self._on_stream():
            self._encodings = Encodings(self._core, self._vocabulary, self._dtype, capacity)

    def write(self, jobs: Sequence[Job]) -> list[list[Decoded]]:
        places = count()
        rows = [Row(next(places), prompt, app) for prompts, app in jobs for prompt in prompts]
        decoded: dict[int, Decoded] = {}
        with torch.inference_mode(), self._on_stream():
            while left := [row for row in rows if row.place not in decoded]:
                try:
                    decoded.update(self._decode(left))
                except torch.OutOfMemoryError:
                    if self.batch_size <= BLOCK:
                        raise
                else:
                    continue
                self._shrink()  # Only out here has the error let go of the failed batch.
        in_order = map(decoded.__getitem__, range(len(rows)))
        return [list(islice(in_order, len(job.prompts))) for job in jobs]

    def _decode(self, rows: Sequence[Row]) -> Iterator[tuple[int, Decoded]]:
        """All the rows but the stragglers, by place."""
        running: _Run | None = None
        for blocks in in_batches(rows, self.batch_size):
            batch = framed(self._core, self._encodings, blocks)
            # The last run must end before this one is loaded, since they may share a frame.
            last = running.finish() if running else ()
            running = _Run(batch, self._graphs)
            yield from last
        if running:
            yield from running.finish()

    def _shrink(self) -> None:
        self.batch_size = max(BLOCK, self.batch_size // 2)
        _log.warning("the GPU ran out of memory, so batches are smaller", size=self.batch_size)
        self._graphs = Graphs(self._core)
        self.forget()
        torch.cuda.empty_cache()  # A capture can neither use torch's spare memory nor free it.

    def _on_stream(self) -> AbstractContextManager[object]:
        return torch.cuda.stream(self._stream) if self._stream else nullcontext()


class _Run:
    """A batch on the device. It starts with as many steps as it is likely to need."""

    def __init__(self, batch: Framed, graphs: Graphs) -> None:
        self._rows, self._seats, self._tokens = batch.rows, batch.seats, batch.tokens
        self._frame, self._advance = graphs.load(batch.frame)
        self._steps = 0
        self._queue(max(1, batch.likely_steps))

    def finish(self) -> Iterator[tuple[int, Decoded]]:
        """Waits for the device. The texts are only put together as they are asked for."""
        while self._steps < MAX_TOKENS and not self._is_nearly_done():
            self._queue(_STEPS_BETWEEN_LOOKS)
        written = self._frame.written[:, : self._steps].cpu().numpy()[self._seats]
        return self._texts(written, self._frame.score.cpu().numpy()[self._seats, 0])

    def _queue(self, steps: int) -> None:
        for _ in range(min(steps, MAX_TOKENS - self._steps)):
            self._advance()
            self._steps += 1

    def _is_nearly_done(self) -> bool:
        going = int(self._frame.going.sum())
        return going == 0 or (len(self._rows) > 8 * BLOCK and going * _STRAGGLERS < len(self._rows))

    def _texts(self, written: np.ndarray, scores: np.ndarray) -> Iterator[tuple[int, Decoded]]:
        tokens = np.array(self._tokens, object)[written].tolist()
        means = (scores / (written != PAD).sum(1)).tolist()
        ended = (written == END).any(1).tolist()
        for row, of_row, mean, finished in zip(self._rows, tokens, means, ended, strict=True):
            if finished or self._steps == MAX_TOKENS:
                yield row.place, Decoded("".join(of_row).strip(), mean, finished)
