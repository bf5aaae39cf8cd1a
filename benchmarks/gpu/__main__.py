"""`make bench-gpu`: the GPU tests, training, the decoder alone, and whole workers."""

import argparse
import os
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

import torch

from benchmarks import public_data
from benchmarks.figures import Figure, report
from benchmarks.gpu.drafting import core_figures
from benchmarks.gpu.training import trained
from nn.device import pick_device
from nn.model_files import Model
from rejoinder.errors import UserError
from rejoinder.telemetry.logs import configure_logging

_PARTS = ["tests", "training", "decoder", "worker"]
_TESTS = [
    "tests/nn/test_gpu.py",
    "tests/nn/test_core.py::test_a_gpu_learns_to_copy_too",
    "tests/index/test_search.py::test_recall_with_a_vocabulary_far_wider_than_the_projection",
]


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.gpu", description=__doc__)
    parser.add_argument("--model", type=Path, help="draft with this, not the one trained here")
    parser.add_argument("--only", nargs="+", choices=_PARTS, default=_PARTS)
    parser.add_argument("--device", default="cuda", help="`cpu` only tries out the workers' part")
    parser.add_argument("--workers", type=int, default=min(8, max(2, (os.cpu_count() or 1) // 2)))
    parser.add_argument("--reviews", type=int, help="how many the workers draft")
    options = parser.parse_args()
    try:
        device = pick_device(options.device)
    except UserError as error:
        raise SystemExit(f"There is no GPU here, so nothing was measured. {error}") from None
    if device.type != "cuda" and options.only != ["worker"]:
        parser.error("without a GPU, give --only worker")
    if options.model and not (options.model / "core.json").is_file():
        parser.error(f"{options.model} is not a model folder")
    if not options.model and "training" not in options.only:
        parser.error("give --model, or leave training in")
    configure_logging()
    with tempfile.TemporaryDirectory() as scratch:
        return report(list(_figures(options, device, Path(scratch))))


def _figures(options: argparse.Namespace, device: torch.device, scratch: Path) -> Iterator[Figure]:
    reviews, model = public_data.split("test"), options.model or scratch
    if device.type == "cuda":
        yield Figure("Card", f"{torch.cuda.get_device_name(device)}, torch {torch.__version__}")
    if "tests" in options.only:
        # The suite's conftest.py starts servers, which these tests don't use.
        pytest = [sys.executable, "-m", "pytest", "-q", "--noconftest", "-k", "not benchmark"]
        passed = not subprocess.run([*pytest, *_TESTS], cwd=Path(__file__).parents[2]).returncode
        yield Figure("GPU tests", "passed" if passed else "failed", "pass", passed)
    if "training" in options.only:
        yield from trained(device, reviews, scratch)
    if "decoder" in options.only:
        yield from core_figures(Model.load(model, device.index), reviews)
    if "worker" in options.only:
        # Only this part needs the libraries for databases and brokers.
        from benchmarks.gpu.worker import worker_figures

        torch.cuda.empty_cache()
        yield from worker_figures(model, str(device), options.workers, options.reviews)


if __name__ == "__main__":
    sys.exit(main())
