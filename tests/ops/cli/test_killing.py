"""Real processes and real SIGKILLs. Leases last an hour, so waiting one out would time out."""

import json
import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.builders import outbox_lines, publish_model
from tests.support.scripted_command import STEPS

pytestmark = pytest.mark.slow

COUNT = 1_500


@pytest.fixture
def start(settings, reviews_file):
    publish_model(settings)
    path = reviews_file(
        *({"review_id": str(n), "text": "fine" if n % 10 else "broken"} for n in range(COUNT))
    )
    command = [sys.executable, "-m", "tests.support.scripted_command", "answer", path, "--json"]

    def starter(kill_at=""):
        variables = {
            "KILL_AT": kill_at,
            "REJOINDER_HOME": str(settings.home),
            "REJOINDER_LEDGER__LEASE_SECONDS": "3600",
            "REJOINDER_LEDGER__BATCH_SIZE": "128",
        }
        root = Path(__file__).parents[3]
        return subprocess.Popen(
            command, cwd=root, env=os.environ | variables, stdout=subprocess.PIPE
        )

    return starter


def assert_finished(process, settings):
    printed = [json.loads(line) for line in process.communicate(timeout=120)[0].splitlines()]
    assert process.returncode == 0
    assert [(line["review_id"], line["route"]) for line in printed] == [
        (str(n), "post" if n % 10 else "hold") for n in range(COUNT)
    ]
    posted = sorted(int(line["review_id"]) for line in outbox_lines(settings))
    assert posted == [n for n in range(COUNT) if n % 10]


def test_killed_at_every_step_in_turn(start, settings):
    for step in STEPS:
        process = start(kill_at=step)
        process.communicate(timeout=120)
        assert process.returncode == -signal.SIGKILL, step
    assert_finished(start(), settings)


def test_two_at_once_while_a_third_dies(start, settings):
    dying, *others = start(kill_at="after writing"), start(), start()
    for process in others:
        assert_finished(process, settings)
    dying.communicate(timeout=120)
