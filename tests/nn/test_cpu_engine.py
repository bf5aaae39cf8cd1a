"""The compiled decoder against the plain one."""

import random

import numba
import numpy as np
import pytest
import torch

from nn.core.batch import Batch
from nn.core.cpu import engine
from nn.core.decoding import greedy
from nn.core.engine import Job, Prompt
from nn.core.model import CoRe
from nn.core.runner import CoreRunner
from nn.core.vocabulary import END, MAX_TOKENS, AppVocabulary
from rejoinder.compiled.vectors import exp, likeliest
from rejoinder.settings.sections import TrainingSettings
from tests.support.toy_core import (
    CPU,
    KNOWN,
    SMALL,
    VOCABULARY,
    app_with,
    mixed_prompts,
    trained_model,
)

pytestmark = pytest.mark.slow

WORDS = [token.strip() for token in VOCABULARY.tokens] + [f"rare{n}" for n in range(30)]


def assert_writes_as_the_oracle(runner, core, jobs):
    for job, written in zip(jobs, runner.engine.write(jobs), strict=True):
        with torch.inference_mode():
            plain = greedy(core, Batch(*job, CPU))
        assert [(d.template, d.finished) for d in written] == [
            (d.template, d.finished) for d in plain
        ]
        assert [d.log_probability for d in written] == pytest.approx(
            [d.log_probability for d in plain], abs=1e-3
        )


@pytest.mark.parametrize("seed", range(8))
def test_any_sizes_and_any_sources_even_the_longest(seed):
    rng = random.Random(seed)
    torch.manual_seed(seed)
    sizes = TrainingSettings(embedding_size=rng.randint(1, 40), hidden_size=2 * rng.randint(1, 24))
    core = CoRe(VOCABULARY, sizes).eval()
    core.output_bias.data[END] = 1

    def length():
        return rng.choice([0, 1, 2, 5, 9, MAX_TOKENS])

    def prompt():
        replies = [" ".join(rng.choices(WORDS, k=length())) for _ in range(rng.randint(0, 5))]
        evidence = [[rng.random() for _ in range(4)] for _ in replies]
        return Prompt(rng.choices([1, 2, 3], k=length()), [rng.randint(0, 8), 7], replies, evidence)

    app = AppVocabulary(VOCABULARY, KNOWN * 2, " ".join(rng.choices(WORDS, k=length())))
    job = Job([prompt() for _ in range(rng.randint(1, 9))], app)
    assert_writes_as_the_oracle(CoreRunner.of(core, VOCABULARY, sizes), core, [job])


@pytest.mark.parametrize("states_kept", [1, 25, 1_000], ids=["outgrown", "emptied", "roomy"])
def test_the_store_of_states_changes_no_text(monkeypatch, states_kept):
    monkeypatch.setattr(engine, "_STATES_KEPT", states_kept)
    monkeypatch.setattr(engine, "_ROWS_AT_A_TIME", 2)
    core = trained_model()
    jobs = [Job(mixed_prompts(), app_with(feature)) for feature in ("Zorbo", None, "Quib", "Zorbo")]
    assert_writes_as_the_oracle(CoreRunner.of(core, VOCABULARY, SMALL), core, jobs)


def test_a_worker_that_is_given_one_core_never_decodes_beside_its_other_work(monkeypatch):
    monkeypatch.setenv("OMP_NUM_THREADS", "1")
    runner = CoreRunner.of(trained_model(), VOCABULARY, SMALL)
    assert runner.start(Job(mixed_prompts() * 50, app_with("Zorbo"))).done()


def test_the_quick_exponential_is_close():
    points = np.linspace(-15, 15, 61, dtype=np.float32)
    assert [exp(x) for x in points] == pytest.approx(np.exp(points), rel=3e-5)


def test_the_likeliest_is_the_first_of_the_highest():
    find, random = numba.njit(likeliest), np.random.default_rng(0)
    for length in range(1, 300):
        scores = random.integers(-30, length // 10 - 9, length).astype(np.float32)
        assert find(scores) == scores.argmax()
