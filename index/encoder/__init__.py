"""The pretrained multilingual sentence encoder: a vector for each token of a sentence."""

import os
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from itertools import chain, groupby
from math import ceil
from pathlib import Path
from typing import NamedTuple, Protocol

import numpy as np
import safetensors.numpy
import structlog
from sentencepiece import SentencePieceProcessor

from index.encoder.files import TOKENIZER, WEIGHTS, NoEncoderError, encoder_folder, mapped_weights
from index.tfidf import Floats

# The publisher's last layers smooth away detail. One that was tuned with the heads replaces them.
PRETRAINED_LAYERS = 9
LAYERS = PRETRAINED_LAYERS + 1
TUNED_LAYER_FILE = Path(__file__).with_name("tuned_layer.safetensors")
# A longer sentence is read in parts, so that nothing is cut off and no detail is drowned.
_MOST_TOKENS = 60
_START, _END, _UNKNOWN = 0, 2, 3
_THREADS = 2  # A worker has two cores at most.

_log = structlog.get_logger()


class Engine(Protocol):
    def __call__(self, batches: Sequence[Floats]) -> list[Floats]:
        """Each is [part, token, width]: from the tokens' own vectors to those in context."""


class _Part(NamedTuple):
    sentence: int
    ids: list[int]


def _length(part: _Part) -> int:
    return len(part.ids)


class Encoder:
    """A sentence's vectors never depend on what it is encoded with, so a preview can be trusted."""

    def __init__(self, folder: Path, gpu: int | None = None, untuned_layers: int = 0) -> None:
        """With `untuned_layers`, it is so many of the publisher's own, for training."""
        weights, layers = mapped_weights(folder / WEIGHTS), untuned_layers or LAYERS
        if not untuned_layers:
            weights |= tuned_layer()
        self._tokenizer = SentencePieceProcessor(model_file=str(folder / TOKENIZER))
        self._embeddings = weights.pop("embeddings.word_embeddings.weight")
        self._tokens_at_a_time = 128 if gpu is None else 32_768
        self._threads = None if has_one_core(gpu) else ThreadPoolExecutor(_THREADS, "encoder")
        self.engine: Engine
        if gpu is None:
            from index.encoder.cpu_engine import CpuEngine

            self.engine = CpuEngine(weights, layers)
        else:
            from index.encoder.torch_engine import TorchEngine

            self.engine = TorchEngine(weights, layers, f"cuda:{gpu}")

    def encode(self, sentences: Sequence[str]) -> Iterator[tuple[list[int], Floats]]:
        """Batches of parts, [part, token, width], after the number of each part's sentence.

        The parts of a batch are equally long, so there is no padding to compute or to mask.
        """
        parts = [_Part(n, ids) for n, one in enumerate(sentences) for ids in self.parts(one)]
        calls: list[list[_Part]] = []
        room = 0
        for part in sorted(parts, key=_length, reverse=True):
            if _length(part) > room:
                calls.append([])
                room = self._tokens_at_a_time
            calls[-1].append(part)
            room -= _length(part)
        in_turn = self._threads.map if self._threads else map
        return chain.from_iterable(in_turn(self._encoded, calls))

    def _encoded(self, parts: Sequence[_Part]) -> Iterator[tuple[list[int], Floats]]:
        batches = [list(equally_long) for _, equally_long in groupby(parts, _length)]
        states = self.engine([self._embeddings[[part.ids for part in one]] for one in batches])
        return zip(([part.sentence for part in one] for one in batches), states, strict=True)

    def parts(self, sentence: str) -> list[list[int]]:
        # Capitals would be split into single letters. The model's ids are one past the tokenizer's.
        ids = [id_ + 1 if id_ else _UNKNOWN for id_ in self._tokenizer.encode(sentence.lower())]
        size = ceil(len(ids) / ceil(len(ids) / _MOST_TOKENS)) if ids else 1
        return [[_START, *ids[at : at + size], _END] for at in range(0, len(ids) or 1, size)]


def tuned_layer() -> dict[str, Floats]:
    stored = safetensors.numpy.load_file(TUNED_LAYER_FILE)
    return {name: weight.astype(np.float32) for name, weight in stored.items()}


def has_one_core(gpu: int | None) -> bool:
    """The operator has given the others to other workers, so a thread would only add waits."""
    return gpu is None and os.environ.get("OMP_NUM_THREADS") == "1"


def open_encoder(folder: Path | None = None, gpu: int | None = None) -> Encoder | None:
    """One for each process. None, with the cause logged, if it can't be had."""
    try:
        return _opened(folder, gpu)
    except NoEncoderError as error:
        _log.warning("no_encoder", effect="Only plain praise is posted.", cause=str(error))
        return None


@cache
def _opened(folder: Path | None, gpu: int | None) -> Encoder:
    return Encoder(encoder_folder(folder), gpu)
