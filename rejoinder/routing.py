"""How much an app may post by itself, and which of those posts a person checks instead."""

import hashlib
from dataclasses import dataclass
from enum import StrEnum

from rejoinder.evidence import Status
from rejoinder.reasons import Reason
from rejoinder.records import Decision, ReviewKey

_LEAST_STARS_OF_PRAISE = 4
# Of `trust.audit_share`. A review that is held anyway costs little more to check.
_WHEN_HELD_ANYWAY = 5
_WHEN_CERTIFIED = 0.25


class Mode(StrEnum):
    SHADOW = "shadow"
    PRAISE = "praise"
    AUTO = "auto"


@dataclass(frozen=True)
class Gate:
    """What stands between one app's sound drafts and the store."""

    mode: Mode = Mode.AUTO
    status: Status = Status.UNCALIBRATED

    @property
    def closed_by(self) -> tuple[Reason, ...]:
        shadow = (Reason.SHADOW,) if self.mode is Mode.SHADOW else ()
        return (*shadow, Reason.SUSPENDED) if self.status is Status.SUSPENDED else shadow

    def audit_share(self, usual: float) -> float:
        if self.closed_by:
            return min(1, usual * _WHEN_HELD_ANYWAY)
        return usual * _WHEN_CERTIFIED if self.status is Status.CERTIFIED else usual

    def reasons(
        self, decision: Decision, rating: int | None, *, audit: bool = False
    ) -> tuple[Reason, ...]:
        """For a decision that has no reason of its own to be held."""
        few_stars = rating is not None and rating < _LEAST_STARS_OF_PRAISE
        if self.mode is Mode.PRAISE and (few_stars or not decision.is_praise):
            return (Reason.NOT_PRAISE,)
        return (Reason.AUDIT, *self.closed_by) if audit else self.closed_by


def lot(key: ReviewKey, revision: int) -> float:
    """Uniform from 0 to 1, blind to what was said, and the same on any retry or machine."""
    digest = hashlib.sha256(f"audit\0{key.app_id}\0{key.review_id}\0{revision}".encode()).digest()
    return int.from_bytes(digest[:6]) / 2**48
