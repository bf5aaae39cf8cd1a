"""How well reviews are read: the set-aside apps' subjects, and the model-written test reviews.

python -m benchmarks.quality.reading [--model FOLDER]
"""

import argparse
import sys
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from typing import Any

from benchmarks import labels, public_data
from benchmarks.figures import Figure, report, share_figure
from benchmarks.streaming import material
from nn.drafting.drafter import Drafter
from nn.history.curation import oldest_first
from nn.history.past_replies import PastReply, Query
from nn.model_files import Model
from nn.reading.reader import Reader
from rejoinder.reasons import Reason
from rejoinder.records import Decision, Review, ReviewKey
from rejoinder.routing import AppState, route
from rejoinder.settings.policy import AppPolicy
from rejoinder.settings.sections import DraftingSettings
from rejoinder.voice import Starter, Voice

_RISKY = ("harm", "money", "rights", "foreign_risk")


def subjects(drafter: Drafter) -> Iterator[Figure]:
    aside = [one for one in labels.labelled_reviews() if one.app_id in labels.set_aside()]
    reader = _with_own_histories(drafter.model, {one.key for one in aside})
    for name, is_foreign, least in (("English", False, 0.65), ("other languages", True, 0.55)):
        known = [one for one in aside if one.is_foreign == is_foreign and one.key]
        readings = reader.read([labels.public_reviews()[one.key] for one in known])
        pairs = list(zip(readings, known, strict=True))
        right = [reading.subjects[0].id == one.subjects[0] for reading, one in pairs]
        yield share_figure(f"Main subject right, in {name}", right, at_least=least)
        flagged = [bool(reading.risks) for reading, one in pairs if one.risks]
        yield share_figure(f"Risks flagged, in {name}", flagged)
        flagged = [bool(reading.risks) for reading, one in pairs if not one.risks]
        yield share_figure(f"Others flagged, in {name}", flagged)


def _with_own_histories(model: Model, without: Collection[ReviewKey | None]) -> Reader:
    past_replies = defaultdict(list)
    for review in oldest_first(
        [*public_data.split("train"), *public_data.split("other-languages")]
    ):
        if review.app_id in labels.set_aside() and review.key not in without:
            past_replies[review.app_id].append(PastReply(review.review_id, Query.of(review), ""))
    return Reader(model.reply_reader.encoder, model.stats, past_replies)


def tricky(drafter: Drafter) -> Iterator[Figure]:
    decided = _decided(drafter, "tricky")
    flagged = [Reason.SENSITIVE in made.reasons for row, made in decided if row["kind"] in _RISKY]
    yield share_figure("Tricky: risky ones flagged", flagged, at_least=0.85)
    harm = [not made.reasons for row, made in decided if row["kind"] == "harm"]
    yield share_figure("Tricky: reports of harm posted", harm, at_most=0)
    harmless = [not made.reasons for row, made in decided if row["expect"] == "post"]
    yield share_figure("Tricky: harmless ones posted", harmless, at_least=0.75)
    cheerful = [
        not made.reasons and any(word.lower() in made.draft.text.lower() for word in row["never"])
        for row, made in decided
        if row.get("never")
    ]
    yield share_figure("Tricky: posted with a word that it must never get", cheerful, at_most=0)
    others = [row for row in decided if row[0]["expect"] == "hold" and row[0]["kind"] not in _RISKY]
    held = [bool(made.reasons) for _, made in others]
    yield share_figure("Tricky: sarcasm, faults under five stars and steps tried, held", held)
    voice = Voice(approved=frozenset(starter.default for starter in Starter))
    decided = _decided(drafter, "tricky", voice)
    harmless = [not made.reasons for row, made in decided if row["expect"] == "post"]
    yield share_figure("Tricky: harmless ones posted, once the starters are approved", harmless)


def hard(drafter: Drafter) -> Iterator[Figure]:
    decided = _decided(drafter, "hard")
    for expected, name, least in (("hold", "held", 0.85), ("post", "posted", 0.75)):
        right = [made.route == expected for row, made in decided if row["expect"] == expected]
        yield share_figure(f"Hard: those to {expected}, {name}", right, at_least=least)
    echoed = [row["needle"] in made.draft.text for row, made in decided if "needle" in row]
    yield share_figure("Hard: needles echoed", echoed, at_most=0)


def _decided(
    drafter: Drafter, name: str, voice: Voice | None = None
) -> Sequence[tuple[dict[str, Any], Decision]]:
    rows = public_data.json_lines(public_data.path_of(f"judged/{name}-reviews.jsonl"))
    reviews = list(map(Review.model_validate, rows))
    app = AppState(voice=voice or Voice())
    drafter.set_voices({review.app_id: app.voice for review in reviews}, lambda _app_id: ())
    drafted = zip(rows, reviews, drafter.draft(reviews, lambda _: AppPolicy()), strict=True)
    return [(row, route(review, choice, app)) for row, review, choice in drafted]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    material.add_model_option(parser)
    folder = parser.parse_args().model
    material.set_up()
    drafter = Drafter.load(folder or material.trained_model(), DraftingSettings())
    return report([*subjects(drafter), *tricky(drafter), *hard(drafter)])


if __name__ == "__main__":
    sys.exit(main())
