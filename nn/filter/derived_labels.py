"""Labels for the filter that need no person: they follow from what the team really wrote."""

import random
from collections.abc import Iterable, Sequence

import numpy as np

from index.terms import terms_of
from nn.drafting.context import ReviewContext
from nn.filter.signals import SIGNALS, signals_for
from nn.filter.svm import Grade, Labels
from nn.guards.statements import Statement, statements_in
from nn.history.reply_vectors import similarity
from nn.reading.word_stats import WordStats
from rejoinder.text.templates import to_template

_SAME_REPLY = 0.7
_OTHER_REPLY = 0.3
_TOPIC = 0.2
_DRAWS = 12


def derive_labels(groups: Iterable[Sequence[ReviewContext]], stats: WordStats, seed: int) -> Labels:
    """Each group is one app's answered reviews, which neither CoRe nor the index has seen."""
    rng = random.Random(seed)
    signals, grades = [np.empty((0, len(SIGNALS)), np.float32)], []
    for contexts in groups:
        labelled = [
            (context, labels) for context in contexts if (labels := _labels(context, stats, rng))
        ]
        if labelled:
            templates = [list(labels) for _, labels in labelled]
            signals += signals_for([context for context, _ in labelled], templates, stats)
            grades += [grade for _, labels in labelled for grade in labels.values()]
    return Labels(np.concatenate(signals), np.array(grades, np.int8))


def _labels(context: ReviewContext, stats: WordStats, rng: random.Random) -> dict[str, Grade]:
    """A draft that says what the team said is fit; another review's reply may be plainly wrong."""
    review = context.reading.review
    real = to_template(review.reply or "", review.author)
    right = [
        candidate for candidate in context.templates() if similarity(candidate, real) >= _SAME_REPLY
    ]
    drawn = [
        past_reply.template for past_reply in rng.choices(context.history.past_replies, k=_DRAWS)
    ]
    others = [template for template in drawn if similarity(template, real) < _OTHER_REPLY]
    wrong_tone = [template for template in others if _has_wrong_tone(template, context)]
    wrong_topic = [template for template in others if _has_wrong_topic(template, context, stats)]
    wrong = wrong_tone[:1] + wrong_topic[:1]
    return dict.fromkeys(right[:2], Grade.GENERIC) | dict.fromkeys(wrong, Grade.BAD)


def _has_wrong_tone(template: str, context: ReviewContext) -> bool:
    tone = statements_in(template) & (Statement.APOLOGY | Statement.DELIGHT)
    if context.reading.is_plain_praise:
        return tone == Statement.APOLOGY
    return context.reading.mood < 0.2 and tone == Statement.DELIGHT


def _has_wrong_topic(template: str, context: ReviewContext, stats: WordStats) -> bool:
    terms = terms_of(template)
    topics = terms[stats.topics(terms) > _TOPIC]
    return len(topics) > 0 and not np.isin(topics, context.reading.query.terms).any()
