"""Training within a time budget, keeping the weights that do best on validation reviews."""

import math
import random
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace

import structlog
import torch

from nn.capsule.data.batch import Batch
from nn.capsule.data.corpus import Corpus, Example
from nn.capsule.data.graph import STRANGER, Graph
from nn.capsule.network.base import ReviewModel
from nn.capsule.settings import Settings

_log = structlog.get_logger()

_FOLDS = 8
_SMALL_CORPUS = 1250
_WARM_UP_STEPS = 20
_MIN_STEPS = 300  # A small corpus gets more epochs than the settings name.
_VALIDATIONS = 10
_PATIENCE = 3
_JUDGED_AT_ONCE = 128


@dataclass(frozen=True)
class Perplexity:
    given_aspects: float  # Of the words, when told each sentence's aspect and how many there are.
    whole: float  # Paying for that plan too: an upper bound on the text's own perplexity.


@dataclass
class Progress:
    steps: int = 0
    epochs: float = 0.0
    seconds: float = 0.0
    best_perplexity: float = math.inf


def train(
    model: ReviewModel,
    corpus: Corpus,
    valid: Sequence[Example],
    settings: Settings,
    *,
    seconds: float,
    on_progress: Callable[[float], None] = lambda share: None,
) -> Progress:
    """Leaves the best weights in `model`. Stops early once the epochs are done, or stop helping."""
    # The weights then fade as much in an epoch of a large corpus as in one of a small one.
    decay = settings.weight_decay * min(1.0, _SMALL_CORPUS / len(corpus.examples))
    optimizer = torch.optim.AdamW(
        model.parameters(), betas=(0.9, 0.98), weight_decay=decay, fused=True
    )
    graph, progress, started = corpus.graph_of(corpus.examples), Progress(), time.monotonic()
    tokens_a_batch = settings.batch_size * sum(map(len, corpus.examples)) / len(corpus.examples)
    best, worse, done = model.state_dict(), 0, 0.0
    for examples, others in lessons(corpus, settings):
        warmth = min(1.0, (progress.steps + 1) / _WARM_UP_STEPS)
        optimizer.param_groups[0]["lr"] = settings.learning_rate * warmth * (1.02 - done)
        optimizer.zero_grad()
        losses = model.train().losses(Batch.of(examples, others, model.device))
        torch.autograd.backward(losses.loss / tokens_a_batch)
        torch.nn.utils.clip_grad_norm_(model.parameters(), 1.0)
        optimizer.step()

        progress.steps += 1
        progress.epochs += len(examples) / len(corpus.examples)
        progress.seconds = time.monotonic() - started
        learned = min(progress.epochs / settings.epochs, progress.steps / _MIN_STEPS)
        before, done = done, min(1.0, max(progress.seconds / max(seconds, 1e-3), learned))
        if int(done * _VALIDATIONS) > int(before * _VALIDATIONS):
            score = perplexity(model, valid, graph).whole
            _log.debug("validated", epochs=round(progress.epochs, 1), perplexity=round(score, 2))
            worse += 1
            if score < progress.best_perplexity:
                progress.best_perplexity, worse = score, 0
                best = {name: weights.clone() for name, weights in model.state_dict().items()}
        if done == 1 or worse == _PATIENCE:
            break
        on_progress(done)
    on_progress(1.0)
    model.load_state_dict(best)
    model.eval()
    return progress


def lessons(corpus: Corpus, settings: Settings) -> Iterator[tuple[list[Example], Graph]]:
    """Batches without end, each with a graph that was built without any of its reviews.

    In the whole graph a review's own words hang from its user and item. A model trained on that
    would learn to copy what it can't find there for a new review.
    """
    chance, examples = random.Random(settings.seed), list(corpus.examples)
    while True:
        chance.shuffle(examples)
        epoch = []
        for fold in range(_FOLDS):
            graph = corpus.graph_of(e for n, e in enumerate(examples) if n % _FOLDS != fold)
            held = [
                replace(each, user=STRANGER) if chance.random() < settings.strangers else each
                for each in examples[fold::_FOLDS]
            ]
            epoch += [(batch, graph) for batch in _by_length(held, settings.batch_size)]
        chance.shuffle(epoch)
        yield from epoch


@torch.inference_mode()
def perplexity(model: ReviewModel, examples: Sequence[Example], graph: Graph) -> Perplexity:
    verdicts = [
        model.eval().losses(Batch.of(batch, graph, model.device))
        for batch in _by_length(examples, _JUDGED_AT_ONCE)
    ]
    _, words, plans, tokens = (float(sum(each)) for each in zip(*verdicts, strict=True))
    return Perplexity(math.exp(words / tokens), math.exp((words + plans) / tokens))


def _by_length(examples: Sequence[Example], size: int) -> list[list[Example]]:
    """Batches of about `size`, whose reviews need little padding."""
    ordered, count = sorted(examples, key=len), math.ceil(len(examples) / size)
    return [
        ordered[n * len(ordered) // count : (n + 1) * len(ordered) // count] for n in range(count)
    ]
