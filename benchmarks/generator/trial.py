"""One system on one set: trained on train, tuned on valid, and scored once on test."""

from collections.abc import Sequence
from typing import NamedTuple

import torch

from benchmarks.generator.data import Splits
from benchmarks.generator.scores import Scores, score
from benchmarks.generator.variants import System
from nn.capsule.data.corpus import Corpus
from nn.capsule.data.vocabulary import keys
from nn.capsule.decoding import Search
from nn.capsule.generator import Generator, Manifest
from nn.capsule.records import Prompt, Written
from nn.capsule.settings import Settings
from nn.capsule.training import Perplexity, Progress, perplexity, train

_HALVINGS = 6
_TUNED_ON = 200


class Result(NamedTuple):
    progress: Progress
    perplexity: Perplexity
    scores: Scores
    texts: list[str]


def trial(
    system: System,
    corpus: Corpus,
    splits: Splits,
    settings: Settings,
    seconds: float,
    device: torch.device,
) -> Result:
    corpus, manifest = system.view_of(corpus), Manifest.of(corpus, settings)
    torch.manual_seed(settings.seed)
    model = system.model(manifest).to(device)
    progress = train(model, corpus, corpus.encode(splits.valid), settings, seconds=seconds)
    generator = Generator(manifest, corpus.graph_of(corpus.examples), model)
    texts = _texts(generator, splits.test, matching_length(generator, splits.valid[:_TUNED_ON]))
    return Result(
        progress,
        perplexity(model, corpus.encode(splits.test), generator.graph),
        score(texts, [review.text for review in splits.test], corpus.tagger.keywords),
        texts,
    )


def matching_length(generator: Generator, valid: Sequence[Written]) -> Search:
    """The search that writes as much as people did. BLEU and coverage both reward mere length."""
    wanted = sum(len(keys(review.text)) for review in valid)
    low, high = 0.0, 0.8
    for _ in range(_HALVINGS):
        middle = (low + high) / 2
        texts = _texts(generator, valid, Search(least_reach=middle))
        too_long = sum(len(keys(text)) for text in texts) > wanted
        low, high = (middle, high) if too_long else (low, middle)
    return Search(least_reach=(low + high) / 2)


def _texts(generator: Generator, reviews: Sequence[Written], search: Search) -> list[str]:
    prompts = [Prompt(review.user, review.item, review.rating) for review in reviews]
    return [generated.text for generated in generator.search(prompts, search)]
