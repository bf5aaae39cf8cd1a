"""Training CoRe within a time budget, keeping the weights that do best on validation examples."""

import time
from collections.abc import Callable, Sequence
from contextlib import closing
from itertools import islice

import structlog
import torch

from nn.core.model import CoRe
from nn.core.training.checkpoint import Checkpoint, Progress, Run
from nn.core.training.parallel_gradients import in_turn, loss_on, side_by_side
from nn.core.training.training_examples import TrainingBatch, drawn
from rejoinder.settings.sections import TrainingSettings

_log = structlog.get_logger()

_WARM_UP_STEPS = 30
_MAX_EPOCHS = 12
_VALIDATIONS = 6
_SECONDS_BETWEEN_SAVES = 15
# A shorter history is learned in turn, so that the same seed gives the same weights.
_BATCHES_FOR_THREADS = 100


def train(
    model: CoRe,
    batches: Sequence[TrainingBatch],
    validation: Sequence[TrainingBatch],
    settings: TrainingSettings,
    *,
    seconds: float,
    checkpoint: Checkpoint,
    on_progress: Callable[[float], None],
) -> Progress:
    """Leaves the best weights in `model`. A small history is done before `seconds` are up."""
    run = Run(model, torch.optim.Adam(model.parameters(), betas=(0.9, 0.98), fused=True))
    if checkpoint.restore(run):
        _log.info("training resumed", steps=run.progress.steps)
    progress = run.progress
    saved = time.monotonic()
    started = saved - progress.seconds
    max_steps = _MAX_EPOCHS * len(batches)

    def share_done() -> float:
        return min(1.0, max(progress.seconds / max(seconds, 1e-3), progress.steps / max_steps))

    has_cores = model.device.type == "cpu" and torch.get_num_threads() > 1
    work = side_by_side if has_cores and len(batches) >= _BATCHES_FOR_THREADS else in_turn
    to_come = islice(drawn(batches, settings.seed), progress.steps, None)
    with closing(work(model, to_come)) as gradients:
        for batch in gradients:
            before = share_done()
            warmth = min(1.0, (progress.steps + 1) / _WARM_UP_STEPS)
            _learn(run, settings.learning_rate * warmth * (1.02 - before))
            progress.steps += 1
            progress.pairs += len(batch.examples)
            progress.seconds = time.monotonic() - started
            done = share_done()
            on_progress(done)
            validating = done == 1 or int(done * _VALIDATIONS) > int(before * _VALIDATIONS)
            if validating:
                _keep_if_best(run, validation_loss(model, validation))
            if validating or time.monotonic() - saved > _SECONDS_BETWEEN_SAVES:
                checkpoint.save(run)
                saved = time.monotonic()
            if done == 1:
                break
    model.load_state_dict(run.best_weights)
    model.eval()
    return progress


@torch.no_grad()
def validation_loss(model: CoRe, batches: Sequence[TrainingBatch]) -> float:
    total = sum(float(loss_on(model.eval(), batch)) * len(batch.examples) for batch in batches)
    return total / sum(len(batch.examples) for batch in batches)


def _learn(run: Run, learning_rate: float) -> None:
    run.optimizer.param_groups[0]["lr"] = learning_rate
    torch.nn.utils.clip_grad_norm_(run.model.parameters(), 1.0)
    run.optimizer.step()


def _keep_if_best(run: Run, loss: float) -> None:
    progress = run.progress
    if loss < progress.best_loss or not run.best_weights:
        progress.best_loss = loss
        run.best_weights = {name: w.clone() for name, w in run.model.state_dict().items()}
    _log.info("validated", pairs=progress.pairs, loss=round(loss, 4))
