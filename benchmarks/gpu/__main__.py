"""The GPU tests and benchmark. They need no database, broker or web library.

python -m benchmarks.gpu [--model FOLDER]
"""

import argparse
import subprocess
import sys
from pathlib import Path

import torch

from benchmarks import public_data
from benchmarks.figures import Figure, report
from benchmarks.gpu.drafting import core_figures, drafter_figure
from benchmarks.gpu.training import trained
from nn.device import pick_device
from nn.model_files import Model
from rejoinder.telemetry.logs import configure_logging

_TESTS = [
    "tests/nn/test_gpu.py",
    "tests/nn/test_core.py::test_a_gpu_learns_to_copy_too",
    "tests/index/test_search.py::test_recall_with_a_vocabulary_far_wider_than_the_projection",
]


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.gpu", description=__doc__)
    parser.add_argument("--model", type=Path, help="draft with this, not the one trained here")
    folder = parser.parse_args().model
    if not torch.cuda.is_available():
        raise SystemExit("There is no GPU here that torch can use, so nothing was measured.")
    if folder and not (folder / "core.json").is_file():
        parser.error(f"{folder} is not a model folder")
    configure_logging()
    device, reviews = pick_device("cuda"), public_data.split("test")

    # The suite's conftest.py starts servers, which these tests don't use.
    pytest = [sys.executable, "-m", "pytest", "-q", "--noconftest", *_TESTS, "-k", "not benchmark"]
    passed = subprocess.run(pytest, cwd=Path(__file__).parents[2], check=False).returncode == 0
    model, of_training = trained(device, reviews)
    if folder:
        model = Model.load(folder, device.index)
    return report(
        [
            Figure("Card", f"{torch.cuda.get_device_name(device)}, torch {torch.__version__}"),
            Figure("GPU tests", "passed" if passed else "failed", "pass", passed),
            *core_figures(model, reviews),
            drafter_figure(model, public_data.split("valid"), reviews),
            *of_training,
        ]
    )


if __name__ == "__main__":
    sys.exit(main())
