"""A drafter that stays loaded, and keeps up with new models, new replies and the team's voice."""

import atexit
import gc
import time
from collections.abc import Callable, Collection, Mapping, Sequence
from datetime import UTC, datetime
from pathlib import Path
from typing import Protocol

import structlog

from rejoinder.ledger import Ledger, LedgerUnavailableError
from rejoinder.records import Decision, Review, ReviewKey
from rejoinder.settings import Settings
from rejoinder.settings.policy import AppPolicy
from rejoinder.settings.sections import DraftingSettings
from rejoinder.telemetry import metrics
from rejoinder.topics import Tagger
from rejoinder.voice import Voice
from workers.models.publishing import Models
from workers.stages.surges import SurgeWatch

_log = structlog.get_logger()
_RETRY_BROKEN_SECONDS = 60


class Drafter(Protocol):
    @property
    def model_id(self) -> str | None: ...

    @property
    def history_cursor(self) -> int: ...

    def draft(
        self, reviews: Sequence[Review], policy: Callable[[str], AppPolicy]
    ) -> list[Decision]: ...

    def apply_history_changes(
        self, added: Sequence[Review], retired: Collection[ReviewKey]
    ) -> None: ...

    def apply_refit(self, shift: Sequence[float]) -> None: ...

    def set_voices(
        self, voices: Mapping[str, Voice], history_of: Callable[[str], Sequence[Review]]
    ) -> None: ...


Loader = Callable[[Path | None, DraftingSettings], Drafter]


def load_drafter(folder: Path | None, settings: DraftingSettings) -> Drafter:
    from nn.drafting.drafter import Drafter as ModelDrafter

    drafter = ModelDrafter.load(folder, settings)
    # Or each full collection would walk torch and the whole history, while a review waits.
    gc.unfreeze()
    gc.collect()
    gc.freeze()
    atexit.register(gc.unfreeze)  # Triton, which training imports, would report itself leaked.
    return drafter


class LiveDrafter:
    """For one thread. Nothing is loaded until it is first needed."""

    def __init__(
        self,
        settings: Settings,
        ledger: Ledger,
        load: Loader | None = None,
        refresh_seconds: float = 2,
    ) -> None:
        self._settings = settings
        self._ledger = ledger
        self._load = load or load_drafter
        self._refresh_seconds = refresh_seconds
        self._models = Models(settings, ledger)
        self._tuning = Tuning(settings, ledger)
        self.surge_watch = SurgeWatch(ledger) if settings.alerts.topic_surges else None
        self._drafter: Drafter | None = None
        self._loaded: str | None = None
        self._cursor = 0
        self._taggers: Mapping[str, Tagger] = {}
        self._next_refresh = 0.0
        self._broken_until: dict[str | None, float] = {}

    @property
    def model_id(self) -> str | None:
        return self._drafter.model_id if self._drafter else None

    def draft(self, reviews: Sequence[Review]) -> list[Decision]:
        drafter = self._drafter or self.refresh()
        # For every batch, so that none which starts after an edit or a pin's end can miss it.
        drafter.set_voices(self._ledger.voices.all(), self._ledger.history.of_app)
        decisions, now = drafter.draft(reviews, self._tuning.policy), datetime.now(UTC)
        # The ledger does this again as it records a decision, so these may be a little stale.
        return [
            tagger.applied_to(decision, review.full_text, now)
            if (tagger := self._taggers.get(review.app_id))
            else decision
            for review, decision in zip(reviews, decisions, strict=True)
        ]

    def refresh(self) -> Drafter:
        """Call between batches. A broken model is an error only if there is no other to keep."""
        now = time.monotonic()
        if self._drafter is None:
            self._drafter = self._open(self._models.current_id())
        elif now >= self._next_refresh:
            self._drafter = self._newly_published() or self._drafter
            self._cursor = self._catch_up(self._drafter, self._cursor)
        else:
            return self._drafter
        self._taggers = self._ledger.topics.taggers()
        self._next_refresh = now + self._refresh_seconds
        return self._drafter

    def _newly_published(self) -> Drafter | None:
        wanted = self._models.current_id()
        if wanted == self._loaded or time.monotonic() < self._broken_until.get(wanted, 0):
            return None
        try:
            return self._open(wanted)
        except LedgerUnavailableError:
            raise
        except Exception as error:
            # It is tried again later, since its files may still be on their way to this machine.
            self._broken_until[wanted] = time.monotonic() + _RETRY_BROKEN_SECONDS
            _log.error("model_refused", model_id=wanted, kept=self.model_id, error=str(error))
            return None

    def _open(self, model_id: str | None) -> Drafter:
        folder = self._models.folder(model_id) if model_id else None
        drafter = self._load(folder, self._settings.drafting)
        self._cursor = self._catch_up(drafter, drafter.history_cursor)
        self._loaded = model_id
        metrics.MODEL.info({"model_id": model_id or ""})
        _log.info("model_loaded", model_id=drafter.model_id)
        return drafter

    def _catch_up(self, drafter: Drafter, cursor: int) -> int:
        self._tuning.apply_to(drafter)
        added, retired, cursor = self._ledger.history.changes_since(cursor)
        if added or retired:
            drafter.apply_history_changes(added, retired)
        return cursor


class Tunable(Protocol):
    @property
    def model_id(self) -> str | None: ...

    def apply_refit(self, shift: Sequence[float]) -> None: ...


class Tuning:
    def __init__(self, settings: Settings, ledger: Ledger) -> None:
        self._settings = settings
        self._ledger = ledger
        self._thresholds: dict[str, float] = {}

    def policy(self, app_id: str) -> AppPolicy:
        """An app's own `min_confidence` stands."""
        policy = self._settings.policy(app_id)
        if policy.min_confidence is None and app_id in self._thresholds:
            return policy.model_copy(update={"min_confidence": self._thresholds[app_id]})
        return policy

    def apply_to(self, drafter: Tunable) -> None:
        if drafter.model_id:
            calibration = self._ledger.calibrations.calibration(drafter.model_id)
            self._thresholds = calibration.thresholds
            if calibration.shift:
                drafter.apply_refit(calibration.shift)
