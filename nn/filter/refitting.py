"""Moving a fitted filter towards what people said of its drafts."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, fields, replace
from typing import NamedTuple, Self

import numpy as np
from scipy.spatial.distance import cdist
from scipy.special import expit, logit

from index.tfidf import Floats
from nn.drafting.candidates import CandidateFinder, Policies
from nn.drafting.context import ReviewContext
from nn.filter.signals import SIGNALS, signals_for
from nn.filter.svm import Filter, Grade, Labels
from nn.guards.rules import draft_reasons
from nn.model_files import Model
from rejoinder.reasons import Reason
from rejoinder.records import Review
from rejoinder.settings.policy import AppPolicy
from rejoinder.text.slots import fill
from rejoinder.text.templates import to_template

# How far, in log odds, the filter is expected to be wrong for one team.
_DOUBT = 2.0


class Judged(NamedTuple):
    review: Review
    draft: str
    good: bool


@dataclass(frozen=True)
class RefittedFilter(Filter):
    """A refit between trainings. It lowers a confidence but never raises one, so all that it lets
    through would have passed the filter that the audits certified."""

    shift: Floats  # [landmark]

    @classmethod
    def of(cls, base: Filter, shift: Sequence[float]) -> Self:
        parts = {part.name: getattr(base, part.name) for part in fields(Filter)}
        return cls(**parts, shift=np.array(shift))

    def chances(self, signals: Floats) -> tuple[Floats, Floats]:
        fit, specific = super().chances(signals)
        return expit(logit(fit) + (self.nearness(signals) @ self.shift).clip(max=0)), specific


def verdict_labels(
    finder: CandidateFinder, model: Model, judged: Sequence[Judged], policies: Policies
) -> Labels:
    """`finder` must have these reviews retired, or each would retrieve a person's own reply.

    A draft that a guard stops is left out, since the filter never decides on those.
    """
    said: dict[Review, dict[str, bool]] = defaultdict(dict)
    for review, draft, good in judged:
        said[review][draft] = good
    signals, grades = [np.empty((0, len(SIGNALS)), np.float32)], []
    for contexts in finder.contexts_by_app(list(said), policies):
        policy = policies(contexts[0].reading.review.app_id)
        for context in contexts:
            drafts = said[context.reading.review]
            good_of = {_template(draft, context, policy): good for draft, good in drafts.items()}
            if sound := [t for t in good_of if t and _is_sound(t, context, policy)]:
                signals += signals_for([context], [sound], model.stats, model.reply_reader)
                grades += [Grade.GENERIC if good_of[t] else Grade.BAD for t in sound]
    return Labels(np.concatenate(signals), np.array(grades, np.int8))


def learn_shift(base: Filter, verdicts: Labels) -> Floats:
    """The likeliest change to the weights, with the fitted filter as a Gaussian process's mean.

    People often mend a bad draft without saying that it was wrong, so good verdicts are too many.
    Such a surplus moves only the intercept of a logistic model, so it gets one, which is dropped.
    """
    from scipy.optimize import minimize

    spread, axes = np.linalg.eigh(np.exp(-cdist(base.landmarks, base.landmarks, "sqeuclidean")))
    whitening = _DOUBT * axes / np.sqrt(spread.clip(min=1e-6))
    nearness = base.nearness(verdicts.signals)
    features, before = nearness @ whitening, nearness @ base.weights[:, 0] + base.bias[0]
    good = verdicts.grades != Grade.BAD

    def loss(guess: Floats) -> tuple[float, Floats]:
        surplus, change = guess[0], guess[1:]
        odds = before + surplus + features @ change
        errors = expit(odds) - good
        value = np.logaddexp(0, np.where(good, -odds, odds)).sum() + change @ change / 2
        return value, np.append(errors.sum(), errors @ features + change)

    bounds = [(0, None)] + [(None, None)] * len(spread)
    best = minimize(loss, np.zeros(len(bounds)), jac=True, method="L-BFGS-B", bounds=bounds)
    shift: Floats = whitening @ best.x[1:]
    return shift


def refitted(base: Filter, verdicts: Labels) -> Filter:
    """For a new model, which has no certificate to keep: a confidence may move either way."""
    weights = base.weights.copy()
    weights[:, 0] += learn_shift(base, verdicts)
    return replace(base, weights=weights)


def _template(draft: str, context: ReviewContext, policy: AppPolicy) -> str:
    """Filling can't always be undone, as when "Hi {name}" became "Hi there"."""
    author = context.reading.review.author
    filled = {
        fill(candidate, author, signature=policy.signature): candidate
        for candidate in context.templates()
    }
    return filled.get(draft) or to_template(draft, author)


def _is_sound(template: str, context: ReviewContext, policy: AppPolicy) -> bool:
    """A template that was worked back from its draft may look garbled for that reason alone."""
    text = fill(template, context.reading.review.author)
    return set(draft_reasons(template, text, context, policy)) <= {Reason.GARBLED}
