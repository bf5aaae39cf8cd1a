"""Building a whole model from a team's history, within the time allowed."""

import hashlib
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

import structlog
import torch

from nn.core.runner import Writer
from nn.core.training.checkpoint import Checkpoint
from nn.core.training.fit import Course, hold_out
from nn.drafting.candidates import Casework, Policies
from nn.drafting.context import Case
from nn.filter.derived_labels import derive_labels
from nn.filter.refitting import Judged, refitted, verdict_labels
from nn.filter.svm import Filter, Labels
from nn.history.curation import curate, oldest_first
from nn.history.past_replies import Example
from nn.model_files import Model
from nn.precompile import precompile
from nn.reading.word_stats import WordStats
from rejoinder.errors import UserError
from rejoinder.records import App, Review, ReviewKey
from rejoinder.settings.sections import TrainingSettings

_log = structlog.get_logger()

OnProgress = Callable[[str, float], None]


@dataclass
class HeldOut:
    """Answered reviews that CoRe never learned, decoded by it, in groups of one app."""

    cases: list[list[Case]] = field(default_factory=list)
    hidden: set[ReviewKey] = field(default_factory=set)  # What they couldn't retrieve.


def build_model(
    pairs: Sequence[Review],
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
) -> tuple[Model, dict[str, float]]:
    """The model and its scores, within `settings.minutes` of `started` on the monotonic clock."""
    on_progress("Reading the history", 0)
    precompile(decoder=device.type == "cpu")
    known = {app_id: App(app_id=app_id) for app_id in {pair.app_id for pair in pairs}}
    known |= {app.app_id: app for app in apps if app.app_id in known}
    examples = curated(pairs, known, policies)
    total = sum(map(len, examples.values()))
    if not total:
        raise UserError(
            f"None of the {len(pairs)} past replies can be said again: each makes a one-off claim, "
            "asks for a rating or names a stranger. Import more replies."
        )
    _log.info("history read", pairs=len(pairs), repeatable=total, apps=len(examples))
    stats = WordStats.learn(list(examples.values()))
    held_out = hold_out(examples, settings.seed)
    descriptions = {app_id: known[app_id].description for app_id in examples}

    seconds_for_filter = 3 + (len(held_out) + len(judged)) / 55 + total / 15_000
    core, vocabulary, progress = Course(examples, descriptions, held_out, settings).teach(
        device,
        deadline=started + settings.minutes * 60 - seconds_for_filter,
        checkpoint=Checkpoint(checkpoint_file, _fingerprint(examples, descriptions, settings)),
        on_progress=lambda share: on_progress("Training CoRe", share),
    )

    on_progress("Fitting the filter", 1)
    prior = Labels.prior()
    model = Model(known, examples, stats, Filter.fit(prior), Writer.of(core, vocabulary, settings))
    unseen = {ReviewKey(a, e.review_id) for a in examples for e in examples[a] if e in held_out}
    casework = Casework(model)
    hidden = unseen | {one.review.key for one in judged}
    casework.lay_over(added=(), retired=hidden)
    cases = list(casework.cases_by_app([pair for pair in pairs if pair.key in unseen], policies))
    if held_out_into:
        held_out_into.cases, held_out_into.hidden = cases, hidden
    derived = derive_labels(cases, stats, settings.seed)
    verdicts = verdict_labels(casework, stats, judged, policies)
    fitted = Filter.fit(prior, derived, settings.seed)
    scores = {
        "validation_loss": round(progress.best_loss, 4),
        "pairs_trained_on": progress.pairs,
        "training_seconds": round(progress.seconds),
        "derived_labels": len(derived.grades),
        "verdicts": len(verdicts.grades),
    }
    return replace(model, filter=refitted(fitted, verdicts) if judged else fitted), scores


def curated(
    pairs: Sequence[Review], apps: Mapping[str, App], policies: Policies
) -> dict[str, list[Example]]:
    """The examples of each app that has any."""
    by_app = defaultdict(list)
    for pair in oldest_first(pairs):
        by_app[pair.app_id].append(pair)
    examples = {a: curate(by_app[a], apps[a], policies(a)) for a in sorted(by_app)}
    return {app_id: of_app for app_id, of_app in examples.items() if of_app}


def _fingerprint(
    examples: Mapping[str, Sequence[Example]],
    descriptions: Mapping[str, str],
    settings: TrainingSettings,
) -> str:
    digest = hashlib.sha256(f"{settings.model_dump(exclude={'minutes'})}{descriptions}".encode())
    for of_app in examples.values():
        for example in of_app:
            digest.update(example.template.encode() + example.query.terms.tobytes())
    return digest.hexdigest()
