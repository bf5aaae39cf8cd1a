"""How fast CoRe trains on the public data: `python -m benchmarks.speed.training MODEL_FOLDER`."""

import sys
import tempfile
import time
from pathlib import Path

import torch

from benchmarks.figures import Figure, report
from nn.core.model import CoRe
from nn.core.training.checkpoint import Checkpoint
from nn.core.training.fit import CoreFit, hold_out
from nn.core.training.loop import train
from nn.model_files import Model
from rejoinder.settings.sections import TrainingSettings
from rejoinder.telemetry.logs import configure_logging

TARGET = 150


def pairs_a_second(model: Model, seconds: float = 30) -> float:
    """Trains a new CoRe on `model`'s history, at the default settings, on torch's CPU threads.

    The clock covers the whole loop: batches, updates, checkpoints, and as much validation for each
    second as a run of the default length has. Retrieving for the examples comes before it.
    """
    assert model.runner
    settings, vocabulary = TrainingSettings(), model.runner.vocabulary
    descriptions = {app_id: app.description for app_id, app in model.apps.items()}
    fit = CoreFit(
        model.past_replies, descriptions, hold_out(model.past_replies, settings.seed), settings
    )
    batches, validation = fit.batches(vocabulary)
    torch.manual_seed(settings.seed)
    core = CoRe(vocabulary, settings)
    torch.optim.Adam(core.parameters())  # The first optimiser imports for three seconds.
    with tempfile.TemporaryDirectory() as scratch:
        started = time.monotonic()
        progress = train(
            core,
            batches,
            validation[:: max(1, round(settings.minutes * 60 / seconds))],
            settings,
            seconds=seconds,
            checkpoint=Checkpoint(Path(scratch) / "checkpoint", ""),
            on_progress=lambda share: None,
        )
        return progress.pairs / (time.monotonic() - started)


if __name__ == "__main__":
    configure_logging("warning")
    rate = pairs_a_second(Model.load(Path(sys.argv[1])))
    met = rate >= TARGET
    sys.exit(report([Figure("Pairs a second", f"{rate:.0f}", f"at least {TARGET}", met)]))
