"""A whole model built on the GPU, beside the one that two CPU cores make in twenty minutes."""

import tempfile
import time
from collections.abc import Sequence
from pathlib import Path

import torch

from benchmarks import public_data
from benchmarks.figures import Figure
from benchmarks.gpu.workload import Workload
from nn.building import build_model
from nn.core.gpu.engine import GraphEngine
from nn.model_files import Model
from rejoinder.model_folders import seal
from rejoinder.records import Review
from rejoinder.settings.policy import AppPolicy
from rejoinder.settings.sections import TrainingSettings

_SETTINGS = TrainingSettings(minutes=2.8)
# The 20-minute CPU model's, as in docs/reference/figures/gpu.md, on the same held-out replies.
_LOSS, _BLEU, _BLEU_BY_APP = 1.122, 44.05, 40.8


def trained(device: torch.device, reviews: Sequence[Review], folder: Path) -> list[Figure]:
    """The model is left in `folder`."""
    pairs, apps = public_data.split("train"), public_data.apps()
    started = time.monotonic()
    with tempfile.TemporaryDirectory() as scratch:
        model, scores = build_model(
            pairs,
            apps,
            lambda _: AppPolicy(),
            _SETTINGS,
            device=device,
            checkpoint_file=Path(scratch) / "checkpoint",
            started=started,
        )
    model.save(folder)
    seal(folder, history_cursor=0, pairs={}, scores=scores)
    seconds = time.monotonic() - started
    model = Model.load(folder, device.index)
    assert model.runner
    work = Workload.of(model, reviews)
    found = work.scores(GraphEngine(model.runner.core, model.runner.vocabulary).write(work.jobs))
    loss, by_app = scores["validation_loss"], found.app_mean_bleu or 0
    seen, learning = scores["pairs_trained_on"], scores["training_seconds"]
    return [
        Figure("Training, from history to folder", f"{seconds:.0f} s", "under 180", seconds < 180),
        Figure("Of that, CoRe's loop", f"{learning} s, {seen / learning:,.0f} pairs a second"),
        Figure("Its validation loss", f"{loss:.3f}", f"at most {_LOSS}", loss <= _LOSS),
        Figure("Its BLEU-4", f"{found.bleu:.2f}", f"at least {_BLEU}", found.bleu >= _BLEU),
        Figure(
            "Its BLEU-4 by app", f"{by_app:.2f}", f"at least {_BLEU_BY_APP}", by_app >= _BLEU_BY_APP
        ),
    ]
