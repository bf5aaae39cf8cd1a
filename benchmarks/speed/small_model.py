"""The small language model that a team might host instead: flan-t5-small in CTranslate2, int8."""

import time
from collections.abc import Sequence
from itertools import pairwise
from pathlib import Path
from statistics import fmean
from typing import NamedTuple

from benchmarks.speed.floor import CORES

MODEL = "google/flan-t5-small"
_CONVERTED = Path(__file__).parents[2] / ".cache" / "flan-t5-small-int8"
_BATCH = 16


class Task(NamedTuple):
    review: str
    replies: Sequence[str]
    tokens: int  # As many as CoRe wrote. T5's are shorter, so it writes less text.


def reviews_a_second(tasks: Sequence[Task]) -> float:
    """Generation alone, with no retrieval or routing, and a batch on each core."""
    import ctranslate2
    from transformers import AutoTokenizer

    if not (_CONVERTED / "model.bin").exists():
        converter = ctranslate2.converters.TransformersConverter(MODEL)
        converter.convert(str(_CONVERTED), quantization="int8", force=True)
    tokenizer = AutoTokenizer.from_pretrained(MODEL)
    translator = ctranslate2.Translator(
        str(_CONVERTED), compute_type="int8", inter_threads=CORES, intra_threads=1
    )
    translator.translate_batch([tokenizer.tokenize("Thanks")], beam_size=1)

    started = time.perf_counter()
    tasks = sorted(tasks, key=lambda task: task.tokens)
    results = []
    for start, end in pairwise([*range(0, len(tasks), _BATCH), len(tasks)]):
        length = round(fmean(task.tokens for task in tasks[start:end]))
        results += translator.translate_batch(
            [tokenizer.tokenize(_prompt(t), add_special_tokens=True) for t in tasks[start:end]],
            beam_size=1,
            min_decoding_length=length,
            max_decoding_length=length,
            asynchronous=True,
        )
    for result in results:
        tokenizer.convert_tokens_to_string(result.result().hypotheses[0])
    return len(tasks) / (time.perf_counter() - started)


def _prompt(task: Task) -> str:
    return f"Reply to this review: {task.review} Past replies: {' '.join(task.replies)}"
