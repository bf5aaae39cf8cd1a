"""Trains on the older replies in other languages, and drafts for the newest tenth.

python -m benchmarks.quality.languages [MINUTES]
"""

import random
import sys
import tempfile
import time
from collections import defaultdict
from pathlib import Path

from benchmarks import public_data
from benchmarks.figures import Figure, report
from nn.building import build_model
from nn.device import pick_device
from nn.drafting.drafter import Drafter
from nn.history.curation import oldest_first
from rejoinder.reasons import Reason
from rejoinder.records import Review, Source
from rejoinder.settings.policy import AppPolicy
from rejoinder.settings.sections import TrainingSettings
from rejoinder.telemetry.logs import configure_logging
from rejoinder.text.language import language_of

_LANGUAGES = {"de": "German", "id": "Indonesian", "ru": "Russian", "ja": "Japanese"}
_MALFORMED = {Reason.GARBLED, Reason.LEFTOVER_SLOT, Reason.OTHER_NAME}


def main(minutes: float) -> int:
    configure_logging()
    rows = public_data.json_lines(public_data.path_of("replies/other-languages.jsonl.gz"))
    language = {(row["app_id"], row["review_id"]): row["language"] for row in rows}
    pairs = oldest_first(Review.model_validate(row) for row in rows)
    by_app = defaultdict(list)
    for row, pair in enumerate(pairs):
        by_app[pair.app_id].append(row)
    newest = {row for of_app in by_app.values() for row in of_app[len(of_app) * 9 // 10 :]}
    with tempfile.TemporaryDirectory() as scratch:
        model, _ = build_model(
            [pair for row, pair in enumerate(pairs) if row not in newest],
            [],
            lambda _: AppPolicy(),
            TrainingSettings(minutes=minutes),
            device=pick_device("auto"),
            checkpoint_file=Path(scratch) / "checkpoint",
            started=time.monotonic(),
        )
    drafter, figures = Drafter(model), []
    for code, name in _LANGUAGES.items():
        reviews = [pairs[row] for row in sorted(newest) if language[pairs[row].key] == code]
        reviews = [review for review in reviews if review.app_id in model.past_replies]
        decisions = drafter.draft(reviews, lambda _: AppPolicy())
        good = sum(
            code in language_of(d.draft.text).possible and _MALFORMED.isdisjoint(d.reasons)
            for d in decisions
            if d.draft
        )
        by_core = sum(d.draft.source is Source.CORE for d in decisions if d.draft)
        posted = sum(not (d.reasons or d.reading.risks) for d in decisions)
        for review, decision in random.Random(0).sample(
            list(zip(reviews, decisions, strict=True)), 4
        ):
            print(f"{review.text[:150]!r}\n  {decision.draft}", file=sys.stderr)
        value = f"{good} of {len(reviews)} ({by_core} by CoRe, {posted} posted)"
        figures.append(Figure(f"Well formed, in {name}", value, "95%", good >= 0.95 * len(reviews)))
    return report(figures)


if __name__ == "__main__":
    sys.exit(main(float(sys.argv[1]) if sys.argv[1:] else 5))
