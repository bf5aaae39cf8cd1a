"""Drafting with a model that is trained for the occasion, on a part of one app's history."""

import tempfile
import time
from collections.abc import Sequence
from dataclasses import replace
from datetime import datetime
from pathlib import Path

from nn.building import HeldOut, OnProgress, build_model
from nn.device import pick_device
from nn.drafting.drafter import Drafter
from nn.evaluation.model_comparison import HeldOutDrafts
from nn.precompile import precompile
from rejoinder.ledger import Ledger
from rejoinder.records import Choice, Review
from rejoinder.settings import Settings
from rejoinder.voice import Voice
from workers.models.live_drafter import with_threshold
from workers.models.refit import judged_drafts, voiced_policies


def draft_unseen(
    settings: Settings,
    ledger: Ledger,
    reviews: Sequence[Review],
    history: Sequence[Review],
    until: datetime | None,
    on_progress: OnProgress,
) -> list[Choice]:
    """As if one app's `reviews` were new, and `history` had all its replies. Nothing is kept.

    What people have taught it about these reviews is left out, as is any verdict after `until`.
    """
    app_id, ids = reviews[0].app_id, {review.review_id for review in reviews}
    judged = judged_drafts(
        verdict
        for verdict in ledger.verdicts.all()
        if verdict.review.app_id == app_id
        and verdict.review.review_id not in ids
        and (until is None or verdict.at <= until)
    )
    device = pick_device(settings.drafting.device)
    precompile(for_cpu=device.type == "cpu")  # Or it would take most of a short training's time.
    policies, held_out = voiced_policies(ledger), HeldOut()
    with tempfile.TemporaryDirectory(prefix="rejoinder-") as scratch:
        model, _ = build_model(
            history,
            ledger.apps.all(),
            policies,
            settings.training,
            device=device,
            checkpoint_file=Path(scratch) / "checkpoint.safetensors",
            started=time.monotonic(),
            on_progress=on_progress,
            judged=judged,
            held_out_into=held_out,
            encoder=settings.drafting.encoder,
        )
    on_progress("Trying the model", 1)
    thresholds = HeldOutDrafts(model, held_out, policies).thresholds(settings.trust.budget / 100)
    policy = with_threshold(ledger.app_settings.of(app_id), thresholds.get(app_id))

    drafter = Drafter(model, beam_size=settings.drafting.beam_size)
    drafter.set_voices({app_id: _without(ids, ledger.voices.of(app_id))}, lambda _: history)
    texts = {review.full_text for review in reviews}
    drafter.set_corrections([one for one in ledger.corrections.all() if one.text not in texts])
    return drafter.draft(reviews, lambda _: policy)


def _without(review_ids: set[str], voice: Voice) -> Voice:
    """An answer whose only examples are these reviews then matches none."""
    answers = {
        key: replace(one, examples=tuple(e for e in one.examples if e.review_id not in review_ids))
        for key, one in voice.answers.items()
    }
    return replace(voice, answers=answers)
