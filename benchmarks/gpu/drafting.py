"""CoRe's speed and agreement on the GPU."""

import random
import time
from collections.abc import Sequence
from itertools import chain
from statistics import fmean, median

import torch

from benchmarks.figures import Figure
from benchmarks.gpu import floor
from benchmarks.gpu.workload import Workload
from nn.core.batch import Batch
from nn.core.decoding import greedy
from nn.core.engine import Decoded, Job
from nn.core.gpu.engine import GraphEngine
from nn.core.model import CoRe
from nn.core.vocabulary import source_tokens
from nn.model_files import Model
from rejoinder.records import Review

Written = list[list[Decoded]]


def core_figures(model: Model, reviews: Sequence[Review]) -> list[Figure]:
    assert model.runner
    core, vocabulary, count = model.runner.core, model.runner.vocabulary, len(reviews)
    work = Workload.of(model, reviews)
    held = torch.cuda.memory_allocated()
    torch.cuda.reset_peak_memory_stats()
    engine = GraphEngine(core, vocabulary)
    (first, _), *later = (_cold(engine, work.jobs) for _ in range(6))
    gigabytes = (torch.cuda.max_memory_allocated() - held) / 1e9
    seconds, written = median(took for took, _ in later), later[-1][1]
    plain = oracle(core, work.jobs)
    same, rate = agreement(written, plain), count / seconds
    ours, theirs = work.scores(written).bleu, work.scores(plain).bleu
    in_bfloat16 = GraphEngine(core, vocabulary, dtype=torch.bfloat16).write(work.jobs)
    need, card = floor.needed(core, work.jobs, written), floor.in_a_second(core.device)
    least = max(need.operations / card.operations, need.bytes / card.bytes)
    return [
        Figure("Reviews a second through CoRe", f"{rate:,.0f}", "at least 10,000", rate >= 10_000),
        Figure("The same on a first call, which captures the graphs", f"{count / first:,.0f}"),
        Figure("The oracle's text", f"{same:.2%}", "at least 98%", same >= 0.98),
        Figure("The same with bfloat16", f"{agreement(in_bfloat16, plain):.2%}"),
        Figure(
            "BLEU-4, and the oracle's",
            f"{ours:.2f}, {theirs:.2f}",
            "within 0.2",
            abs(ours - theirs) < 0.2,
        ),
        Figure("The engine's peak memory", f"{gigabytes:.1f} GB"),
        *(_latency(engine, work.jobs, size) for size in (1, 64)),
        Figure(
            "A review needs",
            f"{need.operations / count / 1e6:.0f} MFLOP, {need.bytes / count / 1e6:.1f} MB",
        ),
        Figure(
            "The card does", f"{card.operations / 1e12:.0f} TFLOP/s, {card.bytes / 1e12:.2f} TB/s"
        ),
        Figure("The floor", f"{count / least:,.0f} a second, {seconds / least:.0f} times ours"),
    ]


@torch.inference_mode()
def oracle(core: CoRe, jobs: Sequence[Job]) -> Written:
    """In true float32, which cuDNN doesn't use by default."""
    with torch.backends.cudnn.flags(enabled=True, allow_tf32=False):
        return [greedy(core, Batch(prompts, app, core.device)) for prompts, app in jobs]


def agreement(written: Written, plain: Written) -> float:
    pairs = zip(chain(*written), chain(*plain), strict=True)
    return fmean(ours.template == theirs.template for ours, theirs in pairs)


def _cold(engine: GraphEngine, jobs: Sequence[Job]) -> tuple[float, Written]:
    """From prompts to texts, with no source encoded or even split into tokens."""
    engine.forget()
    source_tokens.cache_clear()
    started = time.perf_counter()
    written = engine.write(jobs)
    return time.perf_counter() - started, written


def _latency(engine: GraphEngine, jobs: Sequence[Job], size: int) -> Figure:
    """A worker's calls: reviews of any apps, with the cache filling as it goes."""
    singles = [Job([prompt], app) for prompts, app in jobs for prompt in prompts]
    random.Random(0).shuffle(singles)
    engine.forget()
    times = []
    for start in range(0, len(singles), size)[:100]:
        started = time.perf_counter()
        engine.write(singles[start : start + size])
        times.append(time.perf_counter() - started)
    return Figure(f"A call with {size}, at p50", f"{median(times) * 1e3:.0f} ms")
