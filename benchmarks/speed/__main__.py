"""Measures everything in one run, each part in a process of its own, and prints the figures."""

import argparse
import sys
import tempfile
from collections.abc import Callable, Sequence
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from multiprocessing import get_context
from pathlib import Path
from statistics import fmean, median
from typing import TypeVar

from benchmarks.figures import Figure, report
from benchmarks.speed import answer, measures
from benchmarks.speed.drafting import (
    Run,
    as_a_worker,
    in_batches,
    make_home,
    one_at_a_time,
    reviews_to_draft,
)
from benchmarks.speed.floor import Floor
from benchmarks.speed.small_model import reviews_a_second
from benchmarks.speed.training import TARGET as TRAINING_TARGET
from benchmarks.streaming.material import add_model_option, set_up, tell, trained_model
from nn.evaluation.metrics import score
from rejoinder.settings.sections import LedgerSettings
from rejoinder.text.slots import fill

_T = TypeVar("_T")


def main(model: Path, home: Path) -> int:
    _apart("Reading the answers", partial(make_home, home, model))
    # Its baselines come just before the tuned path, since a shared machine's speed drifts.
    oracle, tasks, floor = _apart("The oracle, and the floor", partial(measures.oracle, home))
    small = _apart("flan-t5-small", partial(reviews_a_second, tasks))
    tuned = _apart("The tuned path", partial(in_batches, home))
    fresh = _apart("The same with no index built", partial(in_batches, home, indexed=False))
    mixed = _apart("The same in random order", partial(in_batches, home, mixed=True))
    together = _two_workers(home)
    alone = median(_apart("One review at a time", partial(one_at_a_time, home)))
    plain = 1 / fmean(_apart("The plain decoder", partial(one_at_a_time, home, plain=True)))
    grown = _apart("Ten times the history", partial(in_batches, home, grown=True))
    training = _apart("Training", partial(measures.training, model))
    answered = _apart("rejoinder answer", partial(answer.figures, home))
    rate = tuned.rate
    return report(
        [
            Figure("(a) The plain decoder, reviews a second", f"{plain:.1f}"),
            Figure("(b) The tuned path, reviews a second", f"{rate:.0f}", "150", rate >= 150),
            Figure("The same with the apps mixed", f"{mixed.rate:.0f}"),
            Figure("The same, building each app's index on the way", f"{fresh.rate:.0f}"),
            Figure("Two drafters side by side, as two workers are", f"{together:.0f}"),
            Figure("(c) flan-t5-small, reviews a second", f"{small:.1f}"),
            *_floor(floor, rate),
            Figure("(b) over (a)", f"{rate / plain:.0f}"),
            Figure("(b) over (c)", f"{rate / small:.0f}", "25", rate >= 25 * small),
            Figure("One review alone, p50", f"{alone * 1e3:.1f} ms", "under 45", alone < 0.045),
            *_agreement(tuned.templates, oracle),
            Figure(
                "Training, pairs a second",
                f"{training:.0f}",
                str(TRAINING_TARGET),
                training >= TRAINING_TARGET,
            ),
            *_growth(tuned, grown),
            *answered,
        ]
    )


def _apart(name: str, measure: Callable[[], _T]) -> _T:
    tell(name)
    with ProcessPoolExecutor(1, get_context("spawn"), set_up) as process:
        return process.submit(measure).result()


def _two_workers(home: Path) -> float:
    tell("Two drafters")
    count, spawn = len(reviews_to_draft()), get_context("spawn")
    with spawn.Manager() as shared, ProcessPoolExecutor(2, spawn, set_up) as processes:
        starts, ready = shared.Queue(), shared.Barrier(2)
        for start in (*range(0, count, LedgerSettings().batch_size), None, None):
            starts.put(start)
        workers = [processes.submit(as_a_worker, home, starts, ready) for _ in range(2)]
        return count / max(worker.result() for worker in workers)


def _floor(floor: Floor, rate: float) -> list[Figure]:
    gap = 1 / floor.seconds / rate
    return [
        Figure("A review needs", f"{floor.operations / 1e6:.0f} MFLOP, {floor.bytes / 1e3:.0f} kB"),
        Figure(
            "This machine does",
            f"{floor.operations_a_second / 1e9:.0f} GFLOP/s, {floor.bytes_a_second / 1e9:.0f} GB/s",
        ),
        Figure("(d) The floor, reviews a second", f"{1 / floor.seconds:,.0f}"),
        Figure("(d) over (b)", f"{gap:.1f}", "at most 2.5", gap <= 2.5),
    ]


def _agreement(tuned: Sequence[str], oracle: Sequence[str]) -> list[Figure]:
    reviews = reviews_to_draft()
    same = sum(ours == theirs for ours, theirs in zip(tuned, oracle, strict=True))
    ours, theirs = (
        score([fill(t, r.author) for t, r in zip(texts, reviews, strict=True)], reviews).bleu
        for texts in (tuned, oracle)
    )
    return [
        Figure(
            "The oracle's text", f"{same:,} of {len(tuned):,}", "98%", same >= 0.98 * len(tuned)
        ),
        Figure(
            "BLEU-4, tuned and oracle", f"{ours}, {theirs}", "within 0.2", abs(ours - theirs) < 0.2
        ),
    ]


def _growth(real: Run, grown: Run) -> list[Figure]:
    data, kept = grown.pairs / real.pairs, grown.rate / real.rate

    def grew(name: str, before: float, after: float, unit: str) -> Figure:
        measured = f"{before:.2f} to {after:.2f} {unit}: {after / before:.1f} times"
        return Figure(name, measured, f"at most {data:.1f}", after / before <= data)

    return [
        Figure("A larger history", f"{real.pairs:,} to {grown.pairs:,} pairs: {data:.1f} times"),
        grew("Building its indexes", real.index_seconds, grown.index_seconds, "s"),
        grew("Their memory", real.index_bytes / 1e9, grown.index_bytes / 1e9, "GB"),
        Figure(
            "Adding a reply to the largest app",
            f"{real.seconds_to_add * 1e3:.0f} to {grown.seconds_to_add * 1e3:.0f} ms",
        ),
        Figure("Its reviews a second", f"{grown.rate:.0f}: {kept:.0%}", "half", kept >= 0.5),
    ]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    add_model_option(parser)
    set_up()
    with tempfile.TemporaryDirectory() as scratch:
        sys.exit(main(parser.parse_args().model or trained_model(), Path(scratch)))
