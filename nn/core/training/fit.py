"""From the apps' examples to a trained CoRe."""

import random
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

import structlog
import torch

from nn.core.engine import Prompt
from nn.core.model import CoRe
from nn.core.training.checkpoint import Checkpoint, Progress
from nn.core.training.glove import load_glove
from nn.core.training.loop import train
from nn.core.training.training_examples import (
    Lesson,
    LessonBatch,
    in_batches,
    retrieved_at_the_time,
)
from nn.core.vocabulary import AppVocabulary, Vocabulary
from nn.history.past_replies import Example, Query
from nn.history.retrieval import Match
from rejoinder.settings.sections import TrainingSettings

_log = structlog.get_logger()

_HELD_OUT_IN_ALL = 1_500
# A short run on a CPU can't get through a long history, so only its newest part is prepared.
_CPU_PAIRS_A_SECOND = 250


def hold_out(examples: Mapping[str, Sequence[Example]], seed: int) -> set[Example]:
    """A few of each app's newer examples, which CoRe validates on and never learns from."""
    rng = random.Random(seed)
    held_out: set[Example] = set()
    for of_app in examples.values():
        count = min(len(of_app) // 8, max(1, _HELD_OUT_IN_ALL // len(examples)))
        held_out.update(rng.sample(of_app[len(of_app) - 4 * count :], count))
    return held_out


@dataclass(frozen=True)
class Course:
    examples: Mapping[str, Sequence[Example]]  # By app, oldest first.
    descriptions: Mapping[str, str]
    held_out: set[Example]
    settings: TrainingSettings

    def teach(
        self,
        device: torch.device,
        deadline: float,
        checkpoint: Checkpoint,
        on_progress: Callable[[float], None],
    ) -> tuple[CoRe, Vocabulary, Progress]:
        """Returns by `deadline` on the monotonic clock, less any time before a resume."""
        torch.manual_seed(self.settings.seed)
        learned = [e for of_app in self.examples.values() for e in of_app if e not in self.held_out]
        size = self.settings.vocabulary_size
        vocabulary = Vocabulary.build(learned, self.descriptions.values(), size)
        model = CoRe(vocabulary, self.settings)
        if self.settings.glove_file:
            _log.info("GloVe read", vectors=load_glove(self.settings.glove_file, model, vocabulary))
        reachable = self.settings.minutes * 60 * _CPU_PAIRS_A_SECOND
        share = min(1.0, reachable / len(learned)) if device.type == "cpu" else 1.0
        batches, validation = self.batches(vocabulary, share)
        progress = train(
            model.to(device),
            batches,
            validation or batches,
            self.settings,
            seconds=deadline - time.monotonic(),
            checkpoint=checkpoint,
            on_progress=on_progress,
        )
        return model, vocabulary, progress

    def prompt(self, app_id: str, query: Query, matches: Sequence[Match]) -> Prompt:
        return Prompt.of(query, matches[: self.settings.retrieved_replies])

    def batches(
        self, vocabulary: Vocabulary, share: float = 1.0
    ) -> tuple[list[LessonBatch], list[LessonBatch]]:
        """Those to learn from and those to validate on, for the newest `share` of each app."""
        batches: list[LessonBatch] = []
        validation: list[LessonBatch] = []
        for app_id, examples in self.examples.items():
            templates = (e.template for e in examples if e not in self.held_out)
            app = AppVocabulary(vocabulary, templates, self.descriptions.get(app_id, ""))
            learned: list[Lesson] = []
            held_out: list[Lesson] = []
            newest = max(500, round(share * len(examples)))
            for example, matches in retrieved_at_the_time(examples, newest):
                lesson = Lesson(self.prompt(app_id, example.query, matches), example.template)
                (held_out if example in self.held_out else learned).append(lesson)
            batches += in_batches(learned, app, self.settings.batch_size)
            validation += in_batches(held_out, app, self.settings.batch_size)
        return batches, validation
