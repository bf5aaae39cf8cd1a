"""Some of the stages, each in a thread as under `serve`."""

from collections.abc import Iterator
from contextlib import contextmanager

from rejoinder.ledger import Ledger
from rejoinder.settings import Settings
from rejoinder.telemetry.monitor import Health
from workers.runtime.stage_loop import StageLoop
from workers.stages.deliver import open_destinations
from workers.stages.pipeline import Pipeline


@contextmanager
def serving(settings: Settings, ledger: Ledger, *names: str) -> Iterator[None]:
    pipeline = Pipeline(settings, ledger, destinations=open_destinations(settings))
    stages = [stage for stage in pipeline.stages() if stage.name in names]
    with StageLoop(stages, pipeline.stopping, Health()).running(settings.workers.sweep_seconds):
        yield
