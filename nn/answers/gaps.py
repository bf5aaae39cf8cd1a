"""Groups of reviews that one new answer would be for."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from nn.answers.matching import Matcher
from nn.answers.meaning import Match
from nn.answers.scoring import Scorer
from nn.reading.reader import Reader, ScoredReading
from rejoinder.answers import Answer, AnswerStatus, Example
from rejoinder.reading import NO_SUBJECTS, subject_name
from rejoinder.settings.policy import AppPolicy
from rejoinder.text.tokens import words

_MOST_GROUPS, _FEWEST_REVIEWS, _EXAMPLES = 15, 2, 3
_ALIKE, _WORTH_TRYING = 0.55, 0.3  # Cosines.


class Gap(NamedTuple):
    answer: Answer  # With a title and examples, for a person to give it words.
    matches: list[tuple[ScoredReading, Match]]


def find_gaps(readings: Sequence[ScoredReading], reader: Reader, policy: AppPolicy) -> list[Gap]:
    """Largest first. Each is counted by matching, as the answer itself would be."""
    readings = [one for one in readings if _wants_an_answer(one)]
    if not readings:
        return []
    vectors = np.array([Scorer.shipped().vectors(one).vector for one in readings])
    cosines, is_left = vectors @ vectors.T, np.ones(len(readings), bool)
    closeness, may_start = (cosines >= _ALIKE) * cosines, is_left.copy()
    gaps: list[Gap] = []
    while len(gaps) < _MOST_GROUPS and (may_start := may_start & is_left).any():
        start = int((closeness @ is_left * may_start).argmax())
        nearest = [n for n in np.argsort(-cosines[start]).tolist() if is_left[n]]
        alike = [readings[n] for n in nearest if cosines[start, n] >= _ALIKE]
        if len(alike) < _FEWEST_REVIEWS:
            break
        answer, matcher = _answer_to(alike), Matcher(reader)
        matcher.set_answers({answer.key: answer})
        tried = [n for n in nearest if cosines[start, n] >= _WORTH_TRYING]
        matches = matcher.match([readings[n] for n in tried], policy)
        found = {n: match for n, match in zip(tried, matches, strict=True) if match}
        # Its reply would be in their language.
        answer = replace(answer, text=" ".join(words(answer.examples[0].text))[:200])
        gaps.append(
            Gap(answer, [(readings[n], m._replace(answer=answer)) for n, m in found.items()])
        )
        is_left[list(found)] = may_start[start] = False
    return sorted(gaps, key=lambda gap: -len(gap.matches))


def _wants_an_answer(reading: ScoredReading) -> bool:
    if reading.tokens is None or reading.is_plain_praise:
        return False
    return reading.subjects[0].id not in NO_SUBJECTS


def _answer_to(alike: Sequence[ScoredReading]) -> Answer:
    ((subject, _),) = Counter(one.subjects[0].id for one in alike).most_common(1)
    reviews = [*{one.review.full_text: one.review for one in alike}.values()]
    # Spread over the group, since three that say the very same would match little else.
    chosen = reviews[:: max(1, len(reviews) // (2 * _EXAMPLES))][:_EXAMPLES]
    examples = tuple(Example(review.full_text, review.review_id) for review in chosen)
    title = subject_name(subject)
    return Answer(chosen[0].app_id, title, title, examples, status=AnswerStatus.POSTED)
