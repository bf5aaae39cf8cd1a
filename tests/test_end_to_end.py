"""The built wheel, installed away from the checkout and used as a newcomer would."""

import json
import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

pytestmark = pytest.mark.slow

ROOT = Path(__file__).parents[1]
SAMPLE = ROOT / "ops" / "sample"


@pytest.fixture(scope="module")
def installed(tmp_path_factory):
    """The command line that runs the wheel's code, with the libraries of this environment."""
    folder = tmp_path_factory.mktemp("wheel")
    subprocess.run(
        [sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", folder],
        cwd=ROOT,
        check=True,
    )
    uv = [sys.executable, "-m", "uv", "pip", "install", "--offline", "--no-deps"]
    subprocess.run([*uv, "--target", folder / "site", *folder.glob("*.whl")], check=True)
    return ["env", f"PYTHONPATH={folder / 'site'}", sys.executable, folder / "site/bin/rejoinder"]


def test_the_wheel_runs_the_demo_and_evaluates(installed, tmp_path):
    def rejoinder(*arguments):
        return subprocess.check_output([*installed, *arguments], cwd=tmp_path, text=True)

    assert "40 reviews" in rejoinder("demo")
    home = ["--home", "demo-home", "--json"]
    states = json.loads(rejoinder("status", *home))["states"]
    outbox = (tmp_path / "demo-home/outbox.jsonl").read_text().splitlines()
    assert len(outbox) == states["posted"] >= 15
    assert states["posted"] + states["held"] == 40

    # Our own replies come back in an export, beside one that a person wrote.
    exported = [json.loads(line) | {"text": "whatever"} for line in outbox]
    by_a_person = {"review_id": "theirs", "text": "Love it", "reply": "Thank you so much!"}
    lines = map(json.dumps, [*exported, exported[0] | by_a_person])
    (tmp_path / "export.jsonl").write_text("\n".join(lines))
    report = json.loads(rejoinder("evaluate", "export.jsonl", *home))
    assert report["reviews"] == 1
    assert list(report["systems"]) == ["random", "nearest", "blind", "consensus", "core", "final"]


def test_training_goes_on_after_a_kill(installed, tmp_path):
    home = ["--home", tmp_path]
    (tmp_path / "rejoinder.toml").write_text("[training]\nembedding_size = 16\nhidden_size = 16\n")
    subprocess.run([*installed, "import", SAMPLE / "history.jsonl", *home], check=True)
    with subprocess.Popen([*installed, "train", *home]) as training:
        while not (tmp_path / "models/.training/checkpoint.safetensors").exists():
            assert training.poll() is None
            time.sleep(0.02)
        os.kill(training.pid, signal.SIGKILL)
    assert not (tmp_path / "models/current").exists()

    again = subprocess.run([*installed, "train", "--json", *home], capture_output=True, check=True)
    assert "training resumed" in [json.loads(line)["event"] for line in again.stderr.splitlines()]
    assert (tmp_path / "models/current").read_text() == json.loads(again.stdout)["model_id"]
