"""Building a whole model from a team's history, within the time allowed."""

import hashlib
import time
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cache, partial
from pathlib import Path

import structlog
import torch

from index.encoder import open_encoder
from nn.core.runner import CoreRunner
from nn.core.training.checkpoint import Checkpoint
from nn.core.training.fit import CoreFit, hold_out
from nn.drafting.candidates import CandidateFinder, Policies
from nn.drafting.context import ReviewContext
from nn.filter.derived_labels import derive_labels
from nn.filter.refitting import Judged, refitted, verdict_labels
from nn.filter.svm import Filter, Labels
from nn.history.curation import curate, oldest_first
from nn.history.openings import own_opening
from nn.history.past_replies import PastReply
from nn.model_files import Model
from nn.precompile import precompile
from nn.reading.replies import ReplyReader
from nn.reading.word_stats import WordStats
from rejoinder.errors import UserError
from rejoinder.records import App, Review, ReviewKey
from rejoinder.settings.sections import TrainingSettings

_log = structlog.get_logger()
_MOST_TIME_READING = 0.2  # Of the time that CoRe would have.

OnProgress = Callable[[str, float], None]


@dataclass
class HeldOut:
    """Answered reviews that CoRe never learned, decoded by it, in groups of one app."""

    contexts: list[list[ReviewContext]] = field(default_factory=list)
    hidden: set[ReviewKey] = field(default_factory=set)  # What they couldn't retrieve.


def build_model(
    answered: Sequence[Review],
    apps: Sequence[App],
    policies: Policies,
    settings: TrainingSettings,
    *,
    device: torch.device,
    checkpoint_file: Path,
    started: float,
    on_progress: OnProgress = lambda stage, share: None,
    judged: Sequence[Judged] = (),
    held_out_into: HeldOut | None = None,
    encoder: Path | None = None,
) -> tuple[Model, dict[str, float]]:
    """The model and its scores, within `settings.minutes` of `started` on the monotonic clock."""
    on_progress("Reading the history", 0)
    precompile(for_cpu=device.type == "cpu")
    known = {app_id: App(app_id=app_id) for app_id in {review.app_id for review in answered}}
    known |= {app.app_id: app for app in apps if app.app_id in known}
    past_replies = curated(answered, known, policies)
    total = sum(map(len, past_replies.values()))
    if not total:
        raise UserError(
            f"None of the {len(answered)} past replies can be said again: each makes a one-off "
            "claim, asks for a rating or names a stranger. Import more replies."
        )
    _log.info("history read", pairs=len(answered), repeatable=total, apps=len(past_replies))
    stats = WordStats.learn(list(past_replies.values()))
    held_out = hold_out(past_replies, settings.seed)
    gpu = (device.index or 0) if device.type == "cuda" else None
    reply_reader = ReplyReader(open_encoder(encoder, gpu))
    seconds_for_filter = 3 + (len(held_out) + len(judged)) / 35 + total / 15_000
    deadline, now = started + settings.minutes * 60 - seconds_for_filter, time.monotonic()
    reply_reader.read_ahead(
        (reply.template for of_app in past_replies.values() for reply in reversed(of_app)),
        deadline=now + _MOST_TIME_READING * (deadline - now),
    )
    descriptions = {app_id: known[app_id].description for app_id in past_replies}

    opening_of = cache(partial(own_opening, reader=reply_reader))
    fit = CoreFit(past_replies, descriptions, held_out, settings, opening_of=opening_of)
    core, vocabulary, progress = fit.run(
        device,
        deadline=deadline,
        checkpoint=Checkpoint(checkpoint_file, _fingerprint(past_replies, descriptions, settings)),
        on_progress=lambda share: on_progress("Training CoRe", share),
    )

    on_progress("Fitting the filter", 1)
    runner = CoreRunner.of(core, vocabulary, settings)
    model = Model(known, past_replies, stats, Filter.shipped(), runner, reply_reader, gpu)
    unseen = {
        ReviewKey(a, e.review_id) for a in past_replies for e in past_replies[a] if e in held_out
    }
    finder = CandidateFinder(model)
    hidden = unseen | {one.review.key for one in judged}
    finder.histories.apply_changes(added=(), retired=hidden)
    contexts = list(
        finder.contexts_by_app([review for review in answered if review.key in unseen], policies)
    )
    if held_out_into:
        held_out_into.contexts, held_out_into.hidden = contexts, hidden
    derived = derive_labels(contexts, model, settings.seed)
    verdicts = verdict_labels(finder, model, judged, policies)
    fitted = Filter.fit(Labels.prior(), derived, settings.seed)
    scores = {
        "validation_loss": round(progress.best_loss, 4),
        "pairs_trained_on": progress.pairs,
        "training_seconds": round(progress.seconds),
        "derived_labels": len(derived.grades),
        "verdicts": len(verdicts.grades),
    }
    return replace(model, filter=refitted(fitted, verdicts) if judged else fitted), scores


def curated(
    answered: Sequence[Review], apps: Mapping[str, App], policies: Policies
) -> dict[str, list[PastReply]]:
    """The past replies of each app that has any."""
    by_app = defaultdict(list)
    for review in oldest_first(answered):
        by_app[review.app_id].append(review)
    past_replies = {a: curate(by_app[a], apps[a], policies(a)) for a in sorted(by_app)}
    return {app_id: of_app for app_id, of_app in past_replies.items() if of_app}


def _fingerprint(
    past_replies: Mapping[str, Sequence[PastReply]],
    descriptions: Mapping[str, str],
    settings: TrainingSettings,
) -> str:
    digest = hashlib.sha256(f"{settings.model_dump(exclude={'minutes'})}{descriptions}".encode())
    for of_app in past_replies.values():
        for past_reply in of_app:
            digest.update(past_reply.template.encode() + past_reply.query.terms.tobytes())
    return digest.hexdigest()
