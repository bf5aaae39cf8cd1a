"""Labels for the filter that need no person: they follow from what the team really wrote."""

import random
from collections.abc import Iterable, Sequence

import numpy as np

from index.terms import terms_of
from nn.drafting.context import ReviewContext
from nn.filter.signals import SIGNALS, signals_for
from nn.filter.svm import Grade, Labels
from nn.history.reply_vectors import similarity
from nn.model_files import Model
from nn.reading.heads import ReplyAct
from nn.reading.replies import ReplyReader
from nn.reading.word_stats import WordStats
from rejoinder.reading import Act
from rejoinder.text.templates import to_template

_SAME_REPLY = 0.7
_OTHER_REPLY = 0.3
_TOPIC = 0.2
_DRAWS = 12


def derive_labels(groups: Iterable[Sequence[ReviewContext]], model: Model, seed: int) -> Labels:
    """Each group is one app's answered reviews, which neither CoRe nor the index has seen."""
    rng = random.Random(seed)
    signals, grades = [np.empty((0, len(SIGNALS)), np.float32)], []
    for contexts in groups:
        labelled = [
            (context, labels) for context in contexts if (labels := _labels(context, model, rng))
        ]
        if labelled:
            templates = [list(labels) for _, labels in labelled]
            known = [context for context, _ in labelled]
            signals += signals_for(known, templates, model.stats, model.reply_reader)
            grades += [grade for _, labels in labelled for grade in labels.values()]
    return Labels(np.concatenate(signals), np.array(grades, np.int8))


def _labels(context: ReviewContext, model: Model, rng: random.Random) -> dict[str, Grade]:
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
    others = list(filter(model.reply_reader.knows, others))  # Reading more would take too long.
    wrong_tone = [one for one in others if _has_wrong_tone(one, context, model.reply_reader)]
    wrong_topic = [one for one in others if _has_wrong_topic(one, context, model.stats)]
    wrong = wrong_tone[:1] + wrong_topic[:1]
    return dict.fromkeys(right[:2], Grade.GENERIC) | dict.fromkeys(wrong, Grade.BAD)


def _has_wrong_tone(template: str, context: ReviewContext, reader: ReplyReader) -> bool:
    if context.reading.is_plain_praise:
        return reader.tone(template) is ReplyAct.APOLOGY
    return context.reading.acts == {Act.COMPLAINS} and reader.tone(template) is ReplyAct.DELIGHT


def _has_wrong_topic(template: str, context: ReviewContext, stats: WordStats) -> bool:
    terms = terms_of(template)
    topics = terms[stats.topics(terms) > _TOPIC]
    return len(topics) > 0 and not np.isin(topics, context.reading.query.terms).any()
