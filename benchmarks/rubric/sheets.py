"""Draws the test reviews, drafts them three ways, and writes the sheets and their key."""

import json
import random
import sys
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks import public_data
from nn.drafting.drafter import Drafter
from rejoinder.reasons import Reason
from rejoinder.records import Review
from rejoinder.routing import AppState, route
from rejoinder.settings.policy import AppPolicy
from rejoinder.settings.sections import DraftingSettings
from rejoinder.text.slots import fill

_REVIEWS = 600
_SHEETS = 3
_POLICY = AppPolicy()


def draw(reviews: Sequence[Review]) -> list[Review]:
    """Each with weight (its app's count)^-0.6, so that small apps count."""
    counts = Counter(review.app_id for review in reviews)
    weights = np.array([counts[review.app_id] ** -0.6 for review in reviews])
    rows = np.random.default_rng(1).choice(len(reviews), _REVIEWS, False, weights / weights.sum())
    return [reviews[row] for row in rows]


def key_for(drafter: Drafter, reviews: Sequence[Review]) -> list[dict[str, Any]]:
    pairs = Counter(pair.app_id for pair in public_data.split("train"))
    rng, key = random.Random(0), []
    for review, (context, final) in zip(
        reviews, drafter.draft_with_contexts(reviews, lambda _: _POLICY), strict=True
    ):
        (retrieved,) = drafter.choose([context], [context.retrieved()], _POLICY)
        drafts = {
            "CoRe alone": fill(context.decoded.template, review.author),
            "Retrieval alone": retrieved.draft.text,
            "Together": final.draft.text,
            "The team": review.reply,
        }
        shuffled = sorted(set(drafts.values()))
        rng.shuffle(shuffled)
        key.append(
            {
                "review": review.model_dump(mode="json"),
                "pairs": pairs[review.app_id],
                "drafts": drafts,
                "shuffled": shuffled,
                "posted": not final.reasons,
                "guarded": bool(set(final.reasons) - {Reason.LOW_CONFIDENCE}),
                "confidence": final.confidence,
                "similarity": context.closest,
            }
        )
    return key


def main(model: Path, folder: Path) -> None:
    drafter = Drafter.load(model, DraftingSettings())
    key = key_for(drafter, draw(public_data.split("test")))
    names = {app.app_id: app.name for app in public_data.apps()}
    (folder / "sheets").mkdir(parents=True)
    for sheet in range(_SHEETS):
        lines = []
        for number in range(sheet, len(key), _SHEETS):
            review = key[number]["review"]
            app = names.get(review["app_id"]) or review["app_id"]
            lines += [
                f"#{number} app: {app} | author: {review['author']!r} | stars: {review['rating']}",
                f"REVIEW: {review['text']}",
                *(f"{chr(97 + n)}) {text}" for n, text in enumerate(key[number]["shuffled"])),
                "",
            ]
        text = "\n".join(" ".join(line.split()) for line in lines)
        (folder / "sheets" / f"{sheet}.txt").write_text(text, "utf-8")

    hard = public_data.json_lines(public_data.path_of("judged/hard-reviews.jsonl"))
    reviews = [Review.model_validate(row) for row in hard]
    choices = drafter.draft(reviews, lambda _: _POLICY)
    for row, review, choice in zip(hard, reviews, choices, strict=True):
        decision = route(review, choice, AppState())
        row |= {"route": decision.route, "draft": decision.draft.text}
    (folder / "key.json").write_text(json.dumps({"drawn": key, "hard": hard}), "utf-8")


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
