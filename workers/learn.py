"""Training a model on the ledger's history, and putting it in use."""

import shutil
import time

import structlog
from filelock import FileLock, Timeout

from nn.building import OnProgress, build_model
from nn.device import pick_device
from rejoinder.errors import UserError
from rejoinder.ledger import Ledger
from rejoinder.models import Manifest, seal
from rejoinder.settings import Settings
from workers.models import Models

_log = structlog.get_logger()


def learn(
    settings: Settings, ledger: Ledger, on_progress: OnProgress, started: float | None = None
) -> Manifest:
    """A run that was killed leaves its checkpoint behind, and the next one goes on from it."""
    started = started or time.monotonic()
    device = pick_device(settings.drafting.device)
    workshop = settings.models_folder / ".training"
    workshop.mkdir(parents=True, exist_ok=True)
    try:
        lock = FileLock(workshop.with_suffix(".lock")).acquire(blocking=False)
    except Timeout:
        raise UserError(f"Another training is running in {settings.home}.") from None
    with lock:
        pairs, cursor = ledger.history.pairs()
        if not pairs:
            raise UserError(
                "There are no replies to learn from. Run `rejoinder import FILE` first."
            )
        model, scores = build_model(
            pairs,
            ledger.apps.all(),
            settings.policy,
            settings.training,
            device=device,
            checkpoint_file=workshop / "checkpoint.safetensors",
            started=started,
            on_progress=on_progress,
        )
        folder = workshop / "model"
        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir()
        model.save(folder)
        learned = {app_id: len(examples) for app_id, examples in model.examples.items()}
        seal(folder, history_cursor=cursor, pairs=learned, scores=scores)
        manifest = Models(settings, ledger).publish(folder)
        shutil.rmtree(workshop)
    _log.info("model_published", model_id=manifest.model_id, **scores)
    return manifest
