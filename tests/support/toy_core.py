"""A tiny CoRe, and examples that it can only get right by copying."""

import random
from dataclasses import replace
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory

import torch

from nn.core.engine import Prompt
from nn.core.model import CoRe
from nn.core.training.checkpoint import Checkpoint
from nn.core.training.loop import train
from nn.core.training.training_examples import TrainingBatch, TrainingExample
from nn.core.vocabulary import AppVocabulary, Vocabulary
from rejoinder.settings.sections import TrainingSettings

CPU = torch.device("cpu")
SMALL = TrainingSettings(embedding_size=24, hidden_size=32, learning_rate=0.02, dropout=0)
HELP, WISH = 1, 2
KNOWN = ["Write to LINK today.", "Please try FEATURE.", "Our FEATURE is here."]
VOCABULARY = Vocabulary(
    [" Write", " to", " today", ".", " Please", " try", " Our", " is", " here"], [HELP, WISH]
)


def prompt(kind, *replies):
    return Prompt([kind], [1], replies, [(1, 1 / len(replies), 1, 1) for _ in replies])


def app_with(feature=None):
    return AppVocabulary(VOCABULARY, KNOWN * 2, f"Our {feature} is here." if feature else "")


def copying_examples(count):
    """Each has a link and a feature of its own, so only copying can get them right."""
    for n in range(count):
        reply = f"Write to https://example.com/{n} today."
        yield TrainingBatch(
            [
                TrainingExample(prompt(HELP, reply), reply),
                TrainingExample(prompt(WISH, reply), f"Please try f{n}."),
            ],
            app_with(f"f{n}"),
            weight=1,
        )


def run(
    model, batches, folder, *, validation=None, seconds=600, on_progress=lambda share: None, key="a"
):
    checkpoint = Checkpoint(folder / "checkpoint.safetensors", key)
    return train(
        model,
        batches,
        validation or batches,
        SMALL,
        seconds=seconds,
        checkpoint=checkpoint,
        on_progress=on_progress,
    )


def fresh_model():
    torch.manual_seed(0)
    return CoRe(VOCABULARY, SMALL).eval()


@cache
def trained_model():
    """Shared, so copy it before changing it."""
    model = fresh_model()
    with TemporaryDirectory() as folder:
        run(model, list(copying_examples(12)), Path(folder))
    return model


def mixed_prompts():
    rng = random.Random(1)
    replies = [
        "Write to a@example.com today.",
        "Please try again.",
        "Our team is here to help you.",
    ]
    return [
        replace(
            prompt(HELP, *rng.sample(replies, rng.randint(0, 3))),
            terms=rng.choices([HELP, WISH, 99], k=rng.randint(0, 6)),
        )
        for _ in range(12)
    ]
