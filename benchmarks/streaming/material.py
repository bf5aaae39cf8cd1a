"""The real reviews and the model that the benchmarks run on, and how they report."""

import argparse
import os
import subprocess
import sys
from collections.abc import Sequence
from itertools import cycle
from pathlib import Path

from benchmarks.public_data import path_of
from benchmarks.streaming.cluster import REAL
from ingest.files import read_reviews
from ops.cli.main import collect_garbage_seldom
from rejoinder.model_folders import ModelFolders
from rejoinder.records import Review
from rejoinder.telemetry.logs import configure_logging

_ROOT = Path(__file__).parents[2]
_MODEL_HOME = _ROOT / ".cache" / "benchmark-model"
_SAMPLE = _ROOT / "ops" / "sample" / "history.jsonl"


def add_model_option(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--model", type=Path, metavar="FOLDER", help="default: train one briefly, and keep it"
    )


def real_reviews(*splits: str) -> list[Review]:
    """Distinct, and without their replies."""
    files = [
        read_reviews(path_of(f"replies/{split}.jsonl.gz"), ignore_replies=True) for split in splits
    ]
    return list({review.key: review for file in files for review in file.reviews}.values())


def sample_reviews(count: int) -> list[Review]:
    return renumbered(read_reviews(_SAMPLE, ignore_replies=True).reviews, count)


def renumbered(reviews: Sequence[Review], count: int) -> list[Review]:
    """As many as are wanted, told apart by their ids."""
    return [
        review.model_copy(update={"review_id": f"{review.review_id}-{number}"})
        for number, review in zip(range(count), cycle(reviews))
    ]


def trained_model() -> Path:
    shelf = ModelFolders(_MODEL_HOME / "models")
    if not shelf.current():
        for command in (
            ["apps", "import", str(path_of("replies/apps.jsonl"))],
            ["import", str(path_of("replies/train.jsonl.gz"))],
            ["train", "--minutes", "8"],
        ):
            arguments = [sys.executable, *REAL, *command, "--home", str(_MODEL_HOME)]
            subprocess.run(arguments, check=True, stdout=sys.stderr)
    return shelf.require_current()


def set_up() -> None:
    """A benchmark must never reach the ledger, topics or webhook of someone's real set-up."""
    configure_logging("warning")
    collect_garbage_seldom()  # As a consumer does, whose part this process sometimes plays.
    for name in [name for name in os.environ if name.upper().startswith("REJOINDER_")]:
        del os.environ[name]


def tell(progress: str) -> None:
    print(progress, file=sys.stderr, flush=True)
