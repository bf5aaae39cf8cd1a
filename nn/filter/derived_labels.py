"""Labels for the filter that need no person: they follow from what the team really wrote."""

import random
from collections.abc import Iterable, Sequence

import numpy as np

from index.terms import terms_of
from nn.drafting.context import Case
from nn.filter.signals import SIGNALS, signals_for
from nn.filter.svm import Grade, Labels
from nn.guards.statements import Statement, statements_in
from nn.history.reply_vectors import likeness
from nn.reading.word_stats import WordStats
from rejoinder.text.templates import to_template

_SAME_REPLY = 0.7
_OTHER_REPLY = 0.3
_TOPIC = 0.2
_DRAWS = 12


def derive_labels(groups: Iterable[Sequence[Case]], stats: WordStats, seed: int) -> Labels:
    """Each group is one app's answered reviews, which neither CoRe nor the index has seen."""
    rng = random.Random(seed)
    signals, grades = [np.empty((0, len(SIGNALS)), np.float32)], []
    for cases in groups:
        labelled = [(case, labels) for case in cases if (labels := _labels(case, stats, rng))]
        if labelled:
            options = [list(labels) for _, labels in labelled]
            signals += signals_for([case for case, _ in labelled], options, stats)
            grades += [grade for _, labels in labelled for grade in labels.values()]
    return Labels(np.concatenate(signals), np.array(grades, np.int8))


def _labels(case: Case, stats: WordStats, rng: random.Random) -> dict[str, Grade]:
    """A draft that says what the team said is fit; another review's reply may be plainly wrong."""
    review = case.reading.review
    real = to_template(review.reply or "", review.author)
    right = [option for option in case.options() if likeness(option, real) >= _SAME_REPLY]
    drawn = [example.template for example in rng.choices(case.history.examples, k=_DRAWS)]
    others = [template for template in drawn if likeness(template, real) < _OTHER_REPLY]
    wrong_tone = [template for template in others if _has_wrong_tone(template, case)]
    wrong_topic = [template for template in others if _has_wrong_topic(template, case, stats)]
    wrong = wrong_tone[:1] + wrong_topic[:1]
    return dict.fromkeys(right[:2], Grade.GENERIC) | dict.fromkeys(wrong, Grade.BAD)


def _has_wrong_tone(template: str, case: Case) -> bool:
    tone = statements_in(template) & (Statement.APOLOGY | Statement.DELIGHT)
    if case.reading.is_plain_praise:
        return tone == Statement.APOLOGY
    return case.reading.mood < 0.2 and tone == Statement.DELIGHT


def _has_wrong_topic(template: str, case: Case, stats: WordStats) -> bool:
    terms = terms_of(template)
    topics = terms[stats.topics(terms) > _TOPIC]
    return len(topics) > 0 and not np.isin(topics, case.reading.query.terms).any()
