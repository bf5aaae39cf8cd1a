"""Rebuilds the filter's shipped prior and weights, in a few minutes and with no trained model.

    python -m benchmarks.quality.prior

Run it whenever a signal or the reader's heads change. Only numbers go into the files.
"""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from itertools import chain

import numpy as np
import safetensors.numpy

from benchmarks import labels, public_data
from index.encoder import Encoder
from index.encoder.files import encoder_folder
from nn.building import curated
from nn.drafting.candidates import CandidateFinder
from nn.drafting.context import ReviewContext
from nn.filter.signals import signals_for
from nn.filter.svm import FILTER_FILE, PRIOR_FILE, Filter, Labels
from nn.guards.rules import draft_reasons
from nn.model_files import Model
from nn.reading.replies import ReplyReader
from nn.reading.word_stats import WordStats
from rejoinder.records import App, ReviewKey
from rejoinder.settings.policy import AppPolicy
from rejoinder.text.slots import fill
from rejoinder.text.templates import to_template

Grades = Mapping[ReviewKey, dict[str, int]]  # By template.

_POLICY = AppPolicy()


def models_and_grades() -> Iterator[tuple[Model, Grades]]:
    """For each app that isn't set aside: its own history alone, without the graded reviews."""
    answered = [*public_data.split("train"), *public_data.split("other-languages")]
    answered = [review for review in answered if review.app_id not in labels.set_aside()]
    apps = {review.app_id: App(app_id=review.app_id) for review in answered}
    past_replies = curated(answered, apps | {a.app_id: a for a in public_data.apps()}, _policy)
    templates = {(a, one.review_id): one.template for a in past_replies for one in past_replies[a]}
    grades = _grades(templates)
    reader = ReplyReader(Encoder(encoder_folder(None)))
    for app_id, of_app in past_replies.items():
        graded = {key: found for key, found in grades.items() if key.app_id == app_id}
        history = [one for one in of_app if (app_id, one.review_id) not in graded]
        if graded and history:
            stats = WordStats.learn([history])
            yield Model(apps, {app_id: history}, stats, Filter.shipped(), None, reader), graded


def labelled(model: Model, grades: Grades) -> Iterator[tuple[ReviewContext, Labels]]:
    """Replies that a guard would stop are left out, since the filter never decides on those."""
    reviews = [labels.public_reviews()[key] for key in grades]
    for contexts in CandidateFinder(model).contexts_by_app(reviews, _policy):
        graded = [grades[context.reading.review.key] for context in contexts]
        times_sent = contexts[0].history.sentence_usage.times_sent
        personal = model.reply_reader.personal(chain.from_iterable(graded), times_sent)
        for context, grade_of in zip(contexts, graded, strict=True):
            sound = [t for t in grade_of if not draft_reasons(t, fill(t, ""), context, _POLICY)]
            if sound := [template for template in sound if template not in personal]:
                (signals,) = signals_for([context], [sound], model.stats, model.reply_reader)
                yield context, Labels(signals, np.array([grade_of[t] for t in sound], np.int8))


def _grades(templates: Mapping[tuple[str, str], str]) -> Grades:
    """A wrong name is no fault of a template, which has a slot for it."""
    grades: dict[ReviewKey, dict[str, int]] = defaultdict(dict)
    for row in public_data.json_lines(public_data.path_of("judged/graded.jsonl.gz")):
        if row["reason"] != "name":
            key = ReviewKey(row["app_id"], row["review_id"])
            grades[key][to_template(row["reply"], row["author"])] = row["grade"]
    for row in labels.table("grades"):
        key = ReviewKey(row["app_id"], row["review_id"])
        for reply_id, grade in (one.rsplit(":", 1) for one in row["grades"].split()):
            if "n" not in grade and (template := templates.get((key.app_id, reply_id))):
                grades[key][template] = int(grade[0])
    return grades


def _policy(_app_id: str) -> AppPolicy:
    return _POLICY


def main() -> None:
    found = [one for of_app in models_and_grades() for _, one in labelled(*of_app)]
    signals = np.concatenate([one.signals for one in found]).astype(np.float16, order="C")
    grades = np.concatenate([one.grades for one in found])
    PRIOR_FILE.write_bytes(safetensors.numpy.save({"signals": signals, "grades": grades}))
    FILTER_FILE.write_bytes(Filter.fit(Labels.prior()).saved())
    print(f"{len(grades):,} labels are in {PRIOR_FILE}, and their filter in {FILTER_FILE}.")


if __name__ == "__main__":
    main()
