"""The one way to load a drafter. It keeps up with models, replies, refits and what people say."""

import atexit
import gc
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import structlog

from rejoinder.errors import UserError
from rejoinder.installs import require_drafting
from rejoinder.ledger import Ledger, LedgerUnavailableError
from rejoinder.reading import Correction
from rejoinder.reasons import Reason
from rejoinder.records import Choice, Review
from rejoinder.settings import Settings
from rejoinder.settings.policy import AppPolicy
from rejoinder.settings.sections import DraftingSettings
from rejoinder.telemetry import metrics
from workers.models.publishing import Models

if TYPE_CHECKING:
    from nn.drafting.drafter import Drafter

_log = structlog.get_logger()
_RETRY_BROKEN_SECONDS = 60
_CORRECTIONS_EVERY = 5  # Refreshes, since all of them are read each time.


def load_drafter(folder: Path | None, settings: DraftingSettings) -> "Drafter":
    require_drafting(settings)
    from nn.drafting.drafter import Drafter

    drafter = Drafter.load(folder, settings)
    # Or each full collection would walk torch and the whole history, while a review waits.
    gc.unfreeze()
    gc.collect()
    gc.freeze()
    atexit.register(gc.unfreeze)  # Triton, which training imports, would report itself leaked.
    return drafter


def with_threshold(policy: AppPolicy, trained: float | None) -> AppPolicy:
    """With the threshold that training found for the app, unless it has set its own."""
    if policy.min_confidence is None and trained is not None:
        return policy.model_copy(update={"min_confidence": trained})
    return policy


class LiveDrafter:
    """For one thread. Nothing is loaded until it is first needed."""

    def __init__(
        self,
        settings: Settings,
        ledger: Ledger,
        load: Callable[[Path | None, DraftingSettings], "Drafter"] | None = None,
        refresh_seconds: float = 2,
    ) -> None:
        self._settings = settings
        self._ledger = ledger
        self._load = load or load_drafter
        self._refresh_seconds = refresh_seconds
        self._models = Models(settings, ledger)
        self._drafter: Drafter | None = None
        self._policy_of = ledger.app_settings.all()
        self._cursor = 0
        self._thresholds: dict[str, float] = {}
        self._corrections: list[Correction] = []
        self._next_refresh = self._next_corrections = 0.0
        self._broken_until: dict[str | None, float] = {}

    @property
    def is_loaded(self) -> bool:
        return self._drafter is not None

    @property
    def is_on_gpu(self) -> bool:
        return self._drafter is not None and self._drafter.placement.has_gpu

    def policy(self, app_id: str) -> AppPolicy:
        return with_threshold(self._policy_of(app_id), self._thresholds.get(app_id))

    def draft(self, reviews: Sequence[Review]) -> list[Choice]:
        """A batch that raises is halved until the review at fault is alone, and gets no draft."""
        drafter = self._drafter or self.refresh()
        # For every batch, so that none which starts after an edit or an answer's end can miss it.
        with self._ledger.database.reading_together():
            self._set_voices(drafter)
            has_retired = self._ledger.history.has_retired_since(self._cursor)  # Or an erasure.
        if has_retired:
            self._cursor = self._catch_up(drafter, self._cursor)
        try:
            return drafter.draft(reviews, self.policy)
        except UserError:
            raise
        except Exception:
            if len(reviews) == 1:
                _log.exception("draft_failed", **reviews[0].key._asdict())
                return [Choice(reasons=(Reason.DRAFT_FAILED,), model_id=drafter.model_id)]
        half = len(reviews) // 2
        return self.draft(reviews[:half]) + self.draft(reviews[half:])

    def refresh(self) -> "Drafter":
        """Call between batches. A broken model is an error only if there is no other to keep."""
        now = time.monotonic()
        if self._drafter is None:
            self._drafter = self._open(self._models.current_id())
        elif now >= self._next_refresh:
            self._drafter = self._newly_published(self._drafter) or self._drafter
            self._cursor = self._catch_up(self._drafter, self._cursor)
            if now >= self._next_corrections:
                self._set_corrections(self._drafter, self._corrections)
        else:
            return self._drafter
        self._next_refresh = now + self._refresh_seconds
        return self._drafter

    def _newly_published(self, kept: "Drafter") -> "Drafter | None":
        wanted = self._models.current_id()
        if wanted == kept.model_id or time.monotonic() < self._broken_until.get(wanted, 0):
            return None
        try:
            return self._open(wanted)
        except LedgerUnavailableError:
            raise
        except Exception as error:
            # It is tried again later, since its files may still be on their way to this machine.
            self._broken_until[wanted] = time.monotonic() + _RETRY_BROKEN_SECONDS
            _log.error("model_refused", model_id=wanted, kept=kept.model_id, error=str(error))
            return None

    def _open(self, model_id: str | None) -> "Drafter":
        folder = self._models.folder(model_id) if model_id else None
        drafter = self._load(folder, self._settings.drafting)
        self._set_voices(drafter)
        cursor = self._ledger.calibrations.cursor_here(model_id, drafter.history_cursor)
        self._set_corrections(drafter, [])
        self._cursor = self._catch_up(drafter, cursor)
        metrics.MODEL.info({"model_id": model_id or ""})
        _log.info("model_loaded", model_id=drafter.model_id, **drafter.placement._asdict())
        return drafter

    def _set_voices(self, drafter: "Drafter") -> None:
        ledger = self._ledger
        self._policy_of = ledger.app_settings.all()
        drafter.set_voices(ledger.voices.all(), ledger.history.of_app, ledger.answers)

    def _set_corrections(self, drafter: "Drafter", known_to_it: list[Correction]) -> None:
        if (corrections := self._ledger.corrections.all()) != known_to_it:
            drafter.set_corrections(corrections)
        self._corrections = corrections
        self._next_corrections = time.monotonic() + _CORRECTIONS_EVERY * self._refresh_seconds

    def _catch_up(self, drafter: "Drafter", cursor: int) -> int:
        if drafter.model_id:
            calibration = self._ledger.calibrations.calibration(drafter.model_id)
            self._thresholds = calibration.thresholds
            if calibration.shift:
                drafter.apply_refit(calibration.shift)
        added, retired, cursor = self._ledger.history.changes_since(cursor)
        if added or retired:
            drafter.apply_history_changes(added, retired)
        return cursor
