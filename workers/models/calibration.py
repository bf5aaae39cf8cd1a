"""Giving a loaded drafter the thresholds and the refit that the ledger holds for its model."""

from collections.abc import Sequence
from typing import Protocol

from rejoinder.ledger import Ledger
from rejoinder.settings import Settings
from rejoinder.settings.policy import AppPolicy


class Tunable(Protocol):
    @property
    def model_id(self) -> str | None: ...

    def tighten(self, shift: Sequence[float]) -> None: ...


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
            calibration = self._ledger.learning.calibration(drafter.model_id)
            self._thresholds = calibration.thresholds
            if calibration.shift:
                drafter.tighten(calibration.shift)
