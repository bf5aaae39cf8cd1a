"""Saying when training is worth running."""

from dataclasses import dataclass

from rejoinder.ledger import Ledger
from rejoinder.settings import Settings
from workers.models.publishing import Models

# Until then retrieval, which learns each reply at once, has about all that there is to learn.
_ENOUGH_REPLIES = 200
_GROWTH = 0.2


@dataclass(frozen=True)
class TrainingAdvice:
    is_worth_it: bool
    text: str


def training_advice(settings: Settings, ledger: Ledger) -> TrainingAdvice:
    models = Models(settings, ledger)
    current = models.current_id()
    manifest = next((m for m in models.published() if m.model_id == current), None)
    unseen = ledger.voices.replies_since(manifest.history_cursor if manifest else 0)
    learned = sum(manifest.pairs.values()) if manifest else 0
    needed = max(_ENOUGH_REPLIES, round(_GROWTH * learned))
    replies = "new replies by people" if manifest else "replies by people"
    if unseen >= needed:
        return TrainingAdvice(
            True, f"With {unseen:,} {replies}, `rejoinder train` is worth running."
        )
    return TrainingAdvice(
        False, f"`rejoinder train` is worth running at {needed:,} {replies}; so far, {unseen:,}."
    )
