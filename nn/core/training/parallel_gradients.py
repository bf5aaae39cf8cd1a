"""Working out the batches' gradients, one at a time or two side by side.

Most of a step's operations are too small to share between cores, and threads that share them stall
whenever a core is wanted for something else. So each of two threads takes a whole batch, on its
own copy of the weights. A gradient is then about one update old when it is applied.
"""

import copy
from collections.abc import Generator, Iterator
from concurrent.futures import FIRST_COMPLETED, ThreadPoolExecutor, wait

import torch
from torch import Tensor

from nn.core.batch import Batch
from nn.core.model import CoRe
from nn.core.training.training_examples import TrainingBatch

_THREADS = 2

# Each batch is yielded once the model holds its gradient.
Gradients = Generator[TrainingBatch, None, None]


def loss_on(model: CoRe, given: TrainingBatch) -> Tensor:
    batch = Batch([example.prompt for example in given.examples], given.app, model.device)
    return model.loss(batch, batch.targets(example.template for example in given.examples))


def in_turn(model: CoRe, batches: Iterator[TrainingBatch]) -> Gradients:
    for batch in batches:
        _backward(model, batch)
        yield batch


def side_by_side(model: CoRe, batches: Iterator[TrainingBatch]) -> Gradients:
    """`batches` must be endless. They come back in the order that they finish."""
    threads = torch.get_num_threads()
    each = max(1, threads // _THREADS)
    torch.set_num_threads(each)
    try:
        with ThreadPoolExecutor(_THREADS, "gradients", torch.set_num_threads, (each,)) as pool:
            copies = [copy.deepcopy(model) for _ in range(_THREADS)]
            working = {pool.submit(_backward, copy_, next(batches)): copy_ for copy_ in copies}
            while True:
                for done in wait(working, return_when=FIRST_COMPLETED).done:
                    copy_, batch = working.pop(done), done.result()
                    for ours, theirs in zip(model.parameters(), copy_.parameters(), strict=True):
                        ours.grad = theirs.grad
                    yield batch
                    copy_.load_state_dict(model.state_dict())
                    working[pool.submit(_backward, copy_, next(batches))] = copy_
    finally:
        torch.set_num_threads(threads)


def _backward(model: CoRe, batch: TrainingBatch) -> TrainingBatch:
    model.zero_grad()
    torch.autograd.backward(loss_on(model.train(), batch))
    return batch
