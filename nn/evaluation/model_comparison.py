"""Trying a new model on replies that it never learned: for thresholds, and against the last."""

import math
import time
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from statistics import fmean, stdev
from typing import NamedTuple

from scipy.special import bdtrc, stdtrit

from nn.building import HeldOut
from nn.core.training.fit import hold_out
from nn.drafting.candidates import Policies
from nn.drafting.context import ReviewContext
from nn.drafting.drafter import Drafter
from nn.evaluation.metrics import rouge_l
from nn.filter.svm import DEFAULT_MIN_CONFIDENCE
from nn.history.curation import oldest_first
from nn.model_files import Model
from nn.reading.heads import ReplyAct
from nn.reading.replies import ReplyReader
from rejoinder.reading import risks_in
from rejoinder.records import Choice, Review, ReviewKey
from rejoinder.text.slots import fill
from rejoinder.text.templates import to_template

MOST_COMPARED = 400
_FEWEST_COMPARED = 5
_ENOUGH_WHEN_LATE = 30
_SURE = 0.975
_SLIGHT = 1.0  # Points of ROUGE-L.

_HIGHER_THRESHOLDS = (0.97, 0.98, 0.99)
_STRONG_EVIDENCE = 0.001


class Attempt(NamedTuple):
    review: Review
    choice: Choice
    by_core: str


@dataclass(frozen=True)
class Scores:
    """Mean ROUGE-L, out of 100."""

    new: float
    current: float
    is_worse: bool


@dataclass(frozen=True)
class Comparison:
    replies: int
    drafts: Scores
    core: Scores  # Retrieval can hide a CoRe that has learned nothing.

    @property
    def is_worse(self) -> bool:
        return self.drafts.is_worse or self.core.is_worse


class HeldOutDrafts:
    def __init__(self, model: Model, held_out: HeldOut, policies: Policies) -> None:
        self._hidden = held_out.hidden
        self._policies = policies
        self._reader = model.reply_reader
        self._attempts: dict[str, dict[ReviewKey, Attempt]] = {}
        for contexts in held_out.contexts:
            for attempt in _attempts(model, contexts, policies):
                self._attempts.setdefault(attempt.review.app_id, {})[attempt.review.key] = attempt

    def thresholds(self, budget: float) -> dict[str, float]:
        """For the apps whose held-out history shows that the usual threshold is too low."""
        return {
            app_id: threshold
            for app_id, attempts in self._attempts.items()
            if (threshold := raised_threshold(attempts.values(), budget, self._reader))
        }

    def against(self, in_use: Drafter, deadline: float) -> Comparison | None:
        """On recent replies that neither model learned or can retrieve. None if too few are."""
        current, finder = in_use.model, in_use.finder
        finder.histories.apply_changes(added=(), retired=self._hidden)
        learned = _learned_by(current)
        each = math.ceil(MOST_COMPARED / max(1, len(self._attempts)))
        pairs: list[tuple[Attempt, Attempt]] = []
        for ours in self._attempts.values():
            if time.monotonic() > deadline and len(pairs) >= _ENOUGH_WHEN_LATE:
                break
            fair = oldest_first(a.review for key, a in ours.items() if key not in learned)[-each:]
            for contexts in finder.contexts_by_app(fair, self._policies):
                theirs = _attempts(current, contexts, self._policies)
                pairs += [(ours[attempt.review.key], attempt) for attempt in theirs]
        if len(pairs) < _FEWEST_COMPARED:
            return None
        new, old = (
            list(zip(*map(_scores, side), strict=True)) for side in zip(*pairs, strict=True)
        )
        return Comparison(len(pairs), compared(new[0], old[0]), compared(new[1], old[1]))


def compared(new: Sequence[float], current: Sequence[float]) -> Scores:
    """Worse means by more than a little, and by more than noise in a paired t-test."""
    losses = [theirs - ours for ours, theirs in zip(new, current, strict=True)]
    noise = stdtrit(len(losses) - 1, _SURE) * stdev(losses) / math.sqrt(len(losses))
    is_worse = bool(fmean(losses) > max(noise, _SLIGHT))
    return Scores(round(fmean(new), 1), round(fmean(current), 1), is_worse)


def raised_threshold(
    attempts: Collection[Attempt], budget: float, reader: ReplyReader
) -> float | None:
    """History shows only the worst mistake, the wrong tone, so it can't justify a lower one."""
    posted = [
        (a.choice.confidence, _clashes(a, reader))
        for a in attempts
        if not (a.choice.reasons or risks_in(a.choice.reading))
    ]
    clashes = sum(clash for _, clash in posted)
    if not clashes or bdtrc(clashes - 1, len(posted), budget) > _STRONG_EVIDENCE:
        return None
    for threshold in _HIGHER_THRESHOLDS:
        above = [clash for confidence, clash in posted if confidence >= threshold]
        if threshold > DEFAULT_MIN_CONFIDENCE and sum(above) <= budget * len(above):
            return threshold
    return _HIGHER_THRESHOLDS[-1]


def _clashes(attempt: Attempt, reader: ReplyReader) -> bool:
    """The stars must side with the team, since many reviews were edited after their reply."""
    review, draft = attempt.review, attempt.choice.draft
    ours = reader.tone(to_template(draft.text if draft else "", review.author))
    theirs = reader.tone(to_template(review.reply or "", review.author))
    if (ours, theirs) == (ReplyAct.DELIGHT, ReplyAct.APOLOGY):
        return (review.rating or 1) <= 3
    return (ours, theirs) == (ReplyAct.APOLOGY, ReplyAct.DELIGHT) and (review.rating or 5) >= 4


def _attempts(model: Model, contexts: Sequence[ReviewContext], policies: Policies) -> list[Attempt]:
    policy = policies(contexts[0].reading.review.app_id)
    decisions = Drafter(model).choose(
        contexts, [context.templates() for context in contexts], policy
    )
    attempts = []
    for context, choice in zip(contexts, decisions, strict=True):
        review, template = (
            context.reading.review,
            context.decoded.template if context.decoded else "",
        )
        by_core = fill(template, review.author, signature=policy.signature)
        attempts.append(Attempt(review, choice.of(context.reading.stored()), by_core))
    return attempts


def _scores(attempt: Attempt) -> tuple[float, float]:
    real, draft = attempt.review.reply or "", attempt.choice.draft
    return 100 * rouge_l(draft.text if draft else "", real), 100 * rouge_l(attempt.by_core, real)


def _learned_by(model: Model) -> set[ReviewKey]:
    """Its own held-out replies follow from its past replies and its seed."""
    assert model.runner
    unseen = hold_out(model.past_replies, model.runner.settings.seed)
    return {
        ReviewKey(app_id, past_reply.review_id)
        for app_id, past_replies in model.past_replies.items()
        for past_reply in past_replies
        if past_reply not in unseen
    }
