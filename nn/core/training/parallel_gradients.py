"""Working out the batches' gradients, one at a time or two side by side.

Most of a step's operations are too small to share between cores, and threads that share them stall
whenever a core is wanted for something else. So each of two lanes takes a whole batch, on its own
copy of the weights. A gradient is then about one update old when it is applied.
"""

import copy
from collections.abc import Generator, Iterator
from concurrent.futures import FIRST_COMPLETED, ThreadPoolExecutor, wait

import torch
from torch import Tensor

from nn.core.batch import Batch
from nn.core.model import CoRe
from nn.core.training.training_examples import LessonBatch

_LANES = 2

# Each batch is yielded once the model holds its gradient.
Gradients = Generator[LessonBatch, None, None]


def loss_on(model: CoRe, lessons: LessonBatch) -> Tensor:
    batch = Batch([lesson.prompt for lesson in lessons.lessons], lessons.app, model.device)
    return model.loss(batch, batch.targets(lesson.template for lesson in lessons.lessons))


def in_turn(model: CoRe, batches: Iterator[LessonBatch]) -> Gradients:
    for batch in batches:
        _backward(model, batch)
        yield batch


def side_by_side(model: CoRe, batches: Iterator[LessonBatch]) -> Gradients:
    """`batches` must be endless. They come back in the order that they finish."""
    threads = torch.get_num_threads()
    each = max(1, threads // _LANES)
    torch.set_num_threads(each)
    try:
        with ThreadPoolExecutor(_LANES, "lane", torch.set_num_threads, (each,)) as pool:
            lanes = [copy.deepcopy(model) for _ in range(_LANES)]
            working = {pool.submit(_backward, lane, next(batches)): lane for lane in lanes}
            while True:
                for done in wait(working, return_when=FIRST_COMPLETED).done:
                    lane, batch = working.pop(done), done.result()
                    for ours, theirs in zip(model.parameters(), lane.parameters(), strict=True):
                        ours.grad = theirs.grad
                    yield batch
                    lane.load_state_dict(model.state_dict())
                    working[pool.submit(_backward, lane, next(batches))] = lane
    finally:
        torch.set_num_threads(threads)


def _backward(model: CoRe, batch: LessonBatch) -> LessonBatch:
    model.zero_grad()
    torch.autograd.backward(loss_on(model.train(), batch))
    return batch
