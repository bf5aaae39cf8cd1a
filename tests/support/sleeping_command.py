"""The `rejoinder` command with a drafter that only sleeps: STAND_IN_SECONDS for each review."""

import os
import secrets
import time
from collections.abc import Collection, Sequence
from pathlib import Path

import workers.models.live_drafter
from nn.device import Placement
from ops.cli.main import run
from rejoinder.model_folders import verify
from rejoinder.reasons import Reason
from rejoinder.records import Candidate, Choice, Review, ReviewKey, Source
from workers.stages.read import HistoryReader


class StandIn:
    """Holds under three stars. No two drafts are alike, so a review decided twice would show."""

    history_cursor = 0
    placement = Placement()

    def __init__(self, folder: Path | None, _settings: object) -> None:
        self.model_id = verify(folder).model_id if folder else None

    def draft(self, reviews: Sequence[Review], _policy: object) -> list[Choice]:
        time.sleep(float(os.environ.get("STAND_IN_SECONDS", 0)) * len(reviews))
        return [self._decide(review) for review in reviews]

    def apply_history_changes(
        self, added: Sequence[Review], retired: Collection[ReviewKey]
    ) -> None:
        pass

    def set_voices(self, voices: object, history_of: object, kept: object) -> None:
        pass

    def _decide(self, review: Review) -> Choice:
        draft = Candidate(f"Thank you for writing. {secrets.token_hex(100)}", Source.CORE)
        reasons = (Reason.LOW_CONFIDENCE,) if (review.rating or 5) < 3 else ()
        return Choice((draft,), reasons, confidence=0.5, model_id=self.model_id)


def main(drafter: type[StandIn] = StandIn) -> None:
    workers.models.live_drafter.load_drafter = drafter
    # Or it would load the real encoder, for the reviews that it has left without a reading.
    HistoryReader.read_when_idle = lambda _self: False
    run()


if __name__ == "__main__":
    main()
