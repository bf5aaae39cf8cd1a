"""Rebuilds the filter's shipped prior, which is needed whenever a signal changes.

    python -m benchmarks.quality.prior MODEL_FOLDER GRADED_FILE...

A graded file has a JSON line for each review and reply, with the review's fields, `reply`, `grade`
and `reason`. Only numbers go into the prior.
"""

import sys
from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path

import numpy as np
import safetensors.numpy

from benchmarks.public_data import json_lines
from nn.drafting.candidates import CandidateFinder
from nn.filter.signals import signals_for
from nn.filter.svm import PRIOR_FILE, Labels
from nn.guards.rules import draft_reasons
from nn.model_files import Model
from rejoinder.records import Review, ReviewKey
from rejoinder.settings.policy import AppPolicy
from rejoinder.text.slots import fill
from rejoinder.text.templates import to_template

Graded = dict[ReviewKey, tuple[Review, dict[str, int]]]


def read_graded(paths: Iterable[Path]) -> Graded:
    graded: Graded = {}
    for path in paths:
        for row in json_lines(path):
            if row["reason"] == "name":
                continue  # The template, with the name as a slot, no longer has that fault.
            review = Review.model_validate(row)
            template = to_template(row["reply"], review.author)
            graded.setdefault(review.key, (review, {}))[1][template] = row["grade"]
    return graded


def labels_by_app(model: Model, graded: Graded) -> dict[str, Labels]:
    """Replies that a guard would stop are left out, since the filter never decides on those."""
    policy = AppPolicy()
    signals, grades = defaultdict(list), defaultdict(list)
    reviews = [review for review, _ in graded.values()]
    for contexts in CandidateFinder(model).contexts_by_app(reviews, lambda _: policy):
        for context in contexts:
            review, grade_of = graded[context.reading.review.key]
            if sound := [t for t in grade_of if not draft_reasons(t, fill(t, ""), context, policy)]:
                signals[review.app_id] += signals_for([context], [sound], model.stats)
                grades[review.app_id] += [grade_of[template] for template in sound]
    return {a: Labels(np.concatenate(signals[a]), np.array(grades[a], np.int8)) for a in signals}


def save(labels: Iterable[Labels]) -> int:
    labels = list(labels)
    signals = np.concatenate([of_app.signals for of_app in labels]).astype(np.float16)
    grades = np.concatenate([of_app.grades for of_app in labels])
    PRIOR_FILE.write_bytes(safetensors.numpy.save({"signals": signals, "grades": grades}))
    return len(grades)


if __name__ == "__main__":
    folder, *files = map(Path, sys.argv[1:])
    found = labels_by_app(Model.load(folder), read_graded(files))
    print(f"{save(found.values())} labels are in {PRIOR_FILE}.")
