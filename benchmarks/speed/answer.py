"""How fast `rejoinder answer` gets through the test reviews, start-up included."""

import json
import os
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from benchmarks import public_data
from benchmarks.figures import Figure
from nn.history.curation import own_words
from rejoinder.records import App
from rejoinder.text.names import first_name
from rejoinder.text.slots import NAME
from rejoinder.text.templates import to_template


def figures(home: Path) -> list[Figure]:
    reviews = public_data.split("test")
    with tempfile.TemporaryDirectory() as scratch:
        file = Path(scratch) / "reviews.jsonl"
        lines = (review.model_dump_json(exclude={"reply", "replied_at"}) for review in reviews)
        file.write_text("\n".join(lines), "utf-8")
        command = [Path(sys.executable).with_name("rejoinder"), "answer", file, "--json"]
        environment = {k: v for k, v in os.environ.items() if not k.startswith("REJOINDER_")}
        started = time.monotonic()
        printed = subprocess.check_output([*command, "--home", home], env=environment)
        rate = len(reviews) / (time.monotonic() - started)
    gigabytes = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss * 1024 / 1e9
    results = [json.loads(line) for line in printed.splitlines()]
    posted = sum(result["route"] == "post" for result in results)
    apps = {app.app_id: app for app in public_data.apps()}
    misnamed = sum(
        _greets_another(result["draft"] or "", review.author, apps[review.app_id])
        for result, review in zip(results, reviews, strict=True)
    )
    return [
        Figure("`answer`, start-up included, reviews a second", f"{rate:.0f}", "75", rate >= 75),
        Figure("Its peak memory", f"{gigabytes:.2f} GB", "under 2", gigabytes < 2),
        Figure("Posted", f"{posted:,} of {len(reviews):,}"),
        Figure("Drafts that greet another person", str(misnamed), "0", not misnamed),
    ]


def _greets_another(draft: str, author: str, app: App) -> bool:
    """With the author's own name taken out, no name should be left to find."""
    nameless = draft.replace(first_name(author) or "there", "there")
    return NAME in to_template(nameless, "", own_words(app))
