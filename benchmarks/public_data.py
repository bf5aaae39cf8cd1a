"""The public data set, which is kept beside the checkout and read in place.

The variable PUBLIC_DATA names another folder.
"""

import gzip
import json
import os
from pathlib import Path
from typing import Any

from ingest.files import read_apps, read_reviews
from rejoinder.records import App, Review

FOLDER = Path(os.environ.get("PUBLIC_DATA") or Path(__file__).parents[2] / "shared" / "data")


def path_of(name: str) -> Path:
    if not (FOLDER / name).exists():
        raise SystemExit(f"This needs the public data set, and {FOLDER / name} is missing.")
    return FOLDER / name


def split(name: str) -> list[Review]:
    return read_reviews(path_of(f"replies/{name}.jsonl.gz")).reviews


def apps() -> list[App]:
    return read_apps(path_of("replies/apps.jsonl"))


def json_lines(path: Path) -> list[dict[str, Any]]:
    content = gzip.decompress(path.read_bytes()) if path.suffix == ".gz" else path.read_bytes()
    return [json.loads(line) for line in content.splitlines() if line.strip()]
