"""How jobs reach the decoder's engine, and where each part runs."""

import threading

import pytest

import nn.device
from nn.core.engine import Job
from nn.core.runner import CoreRunner
from nn.device import Placement, pick_gpu
from rejoinder.errors import UserError


class GatedEngine:
    preferred_batch = 4

    def __init__(self):
        self.calls, self.busy, self.gate = [], threading.Event(), threading.Event()

    def write(self, jobs):
        self.calls.append(["".join(job.prompts) for job in jobs])
        self.busy.set()
        self.gate.wait()
        if any("!" in job.prompts for job in jobs):
            raise RuntimeError("out of memory")
        return [[prompt.upper() for prompt in job.prompts] for job in jobs]


def started_while_busy(*jobs):
    runner = CoreRunner({}, None, None, gpu=0)
    runner.engine = engine = GatedEngine()
    first = runner.start(Job(["a"], None))
    engine.busy.wait()
    later = [runner.start(Job(list(prompts), None)) for prompts in jobs]
    engine.gate.set()
    return engine, [first, *later]


def test_jobs_that_pile_up_behind_a_busy_engine_are_written_together():
    engine, writing = started_while_busy("bc", "d", "ef", "g")
    assert ["".join(one.result()) for one in writing] == ["A", "BC", "D", "EF", "G"]
    assert engine.calls == [["a"], ["bc", "d", "ef"], ["g"]]


def test_an_engines_failure_reaches_each_job_of_that_call_and_no_other():
    _, writing = started_while_busy("bc", "!d", "e")
    assert [str(one.exception()) for one in writing] == ["None", *["out of memory"] * 2, "None"]


def test_a_gpu_that_isnt_there_is_refused_with_the_cause(monkeypatch):
    monkeypatch.setattr(nn.device, "_has_driver", lambda: False)
    assert pick_gpu("auto") is None
    with pytest.raises(UserError, match="cuda:1 needs CUDA, and this machine has no NVIDIA driver"):
        pick_gpu("cuda:1")


def test_the_index_stays_on_the_cpu_where_faiss_cant_reach_the_gpu():
    assert Placement.on(99) == ("cuda:99", "cpu", "cuda:99")
    assert Placement.on(None, has_decoder=False) == ("cpu", "cpu", "none")
