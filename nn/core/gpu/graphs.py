"""Running the step: on a GPU, from a bounded set of CUDA graphs, one for each shape of frame."""

from collections import OrderedDict
from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import torch

from nn.core.gpu.step import Frame, step
from nn.core.model import CoRe

MOST_GRAPHS = 32
_MOST_BYTES = 2 << 30


class Stepper(NamedTuple):
    frame: Frame
    advance: Callable[[], None]  # Queues one step.


class Graphs:
    def __init__(self, core: CoRe) -> None:
        self._core = core
        self._kept: OrderedDict[object, tuple[Frame, torch.cuda.CUDAGraph]] = OrderedDict()

    def __len__(self) -> int:
        return len(self._kept)

    def load(self, frame: Frame) -> Stepper:
        """Overwrites the last frame of the same shape. On a GPU, not from the default stream."""
        if not frame.hidden.is_cuda:
            return Stepper(frame, partial(step, self._core, frame))
        shape = tuple(tensor.shape for tensor in frame)
        if shape not in self._kept:
            self._make_room()
            self._kept[shape] = self._captured(Frame._make(tensor.clone() for tensor in frame))
        self._kept.move_to_end(shape)
        fixed, graph = self._kept[shape]
        for old, new in zip(fixed, frame, strict=True):
            old.copy_(new)
        return Stepper(fixed, graph.replay)

    def _make_room(self) -> None:
        while len(self._kept) >= MOST_GRAPHS or self._bytes() > _MOST_BYTES:
            self._kept.popitem(last=False)

    def _bytes(self) -> int:
        return sum(tensor.nbytes for frame, _ in self._kept.values() for tensor in frame)

    def _captured(self, frame: Frame) -> tuple[Frame, torch.cuda.CUDAGraph]:
        step(self._core, frame)  # cuBLAS sets itself up on first use, which can't be captured.
        # The graphs run one at a time and keep nothing in their scratch memory, so they share it.
        pool = next((graph.pool() for _, graph in self._kept.values()), None)
        graph = torch.cuda.CUDAGraph()
        # "relaxed" lets other threads use the GPU meanwhile, and this one free an old model.
        graph.capture_begin(pool=pool, capture_error_mode="relaxed")
        try:
            step(self._core, frame)
        finally:
            graph.capture_end()
        return frame, graph
