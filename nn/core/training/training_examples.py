"""What CoRe learns from: each past review with the replies that it could have retrieved then."""

import random
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise

from nn.core.engine import Prompt
from nn.core.vocabulary import AppVocabulary, source_tokens
from nn.history.past_replies import Example
from nn.history.retrieval import Match, Retriever

_PERIODS = 16
_SORTED_TOGETHER = 512


@dataclass(frozen=True, slots=True)
class Lesson:
    prompt: Prompt
    template: str


@dataclass(frozen=True)
class LessonBatch:
    lessons: Sequence[Lesson]
    app: AppVocabulary
    weight: float  # How often it is drawn, next to the other batches.


def retrieved_at_the_time(
    examples: Sequence[Example], newest: int
) -> Iterator[tuple[Example, list[Match]]]:
    """The `newest` examples, each searched against earlier periods alone.

    So no review retrieves itself, and like a live one it finds replies that are a little old.
    """
    first = max(0, len(examples) - newest)
    period = max(4, len(examples) // _PERIODS)
    for start, end in pairwise([*range(first, len(examples), period), len(examples)]):
        asked = examples[start:end]
        found = Retriever(examples[:start]).search([example.query for example in asked])
        yield from zip(asked, found, strict=True)


def in_batches(lessons: Sequence[Lesson], app: AppVocabulary, size: int) -> list[LessonBatch]:
    """One app's lessons, oldest first, grouped by length. Small apps and new replies weigh more."""
    batches = []
    for start in range(0, len(lessons), _SORTED_TOGETHER):
        group = sorted(lessons[start : start + _SORTED_TOGETHER], key=_length)
        age = 1 - (start + len(group)) / len(lessons)
        weight = len(lessons) ** -0.25 * 0.15**age
        for first in range(0, len(group), size):
            chosen = group[first : first + size]
            batches.append(LessonBatch(chosen, app, weight * len(chosen)))
    return batches


def drawn(batches: Sequence[LessonBatch], seed: int) -> Iterator[LessonBatch]:
    """An endless, repeatable order in which each batch comes as often as its weight says."""
    rng = random.Random(seed)
    mean = sum(batch.weight for batch in batches) / len(batches)
    while True:
        epoch = [b for b in batches for _ in range(int(b.weight / mean + rng.random()))]
        rng.shuffle(epoch)
        yield from epoch


def _length(lesson: Lesson) -> tuple[bool, int]:
    return len(lesson.prompt.terms) > 24, len(source_tokens(lesson.template))
