"""Builders that the tests of the ledger, the stages and the commands share."""

import json
from dataclasses import replace
from datetime import UTC, datetime

from nn.device import Placement
from ops.actions.answers.checking import end_after, make_answer
from rejoinder.answers import Answer, AnswerKind, AnswerStatus
from rejoinder.ledger import Ledger
from rejoinder.ledger.learning.calibration import Calibration
from rejoinder.model_folders import ModelFolders, seal, verify
from rejoinder.reading import Act, Finding, Reading
from rejoinder.reasons import Reason
from rejoinder.records import Candidate, Choice, Review, Source


def review(review_id="r1", text="Lovely app", **fields):
    return Review(**{"app_id": "app", "review_id": review_id, "text": text, **fields})


def day(number):
    return datetime(2025, 1, number, tzinfo=UTC)


def post(text="Thank you!"):
    return Choice((Candidate(text, Source.CORE),), confidence=0.9, model_id="m1")


def hold(*reasons, text="Sorry about that."):
    candidates = (Candidate(text, Source.RETRIEVED),) if text else ()
    return Choice(candidates, reasons or (Reason.LOW_CONFIDENCE,), confidence=0.2, model_id="m1")


def read_as(choice, subjects="", risks="", language="en"):
    """Each finding's sentence is the review's first six characters."""
    found = (tuple(Finding(id_, 0, 6) for id_ in ids.split()) for ids in (subjects, risks))
    return replace(choice, reading=Reading(language, *found, frozenset({Act.COMPLAINS})))


def publish_model(settings, history_cursor=0):
    folder = settings.home / "unpublished"
    folder.mkdir(parents=True)
    (folder / "weights").write_text("scripted")
    manifest = seal(folder, history_cursor=history_cursor, pairs={"app": 1}, scores={})
    if history_cursor:
        with Ledger(settings) as ledger:
            ledger.calibrations.calibrate(Calibration(manifest.model_id, trained_here=True))
    return ModelFolders(settings.models_folder).publish(folder).model_id


def pin(settings, ledger, text, like=(), topic="", **fields):
    """Checked, and not yet stored."""
    until, kind = end_after(fields.pop("lasts", "1h")), AnswerKind.INCIDENT
    given = Answer(
        "app", "", text, (), kind, AnswerStatus.POSTED, until=until, actor="ada", **fields
    )
    return make_answer(settings, ledger, given, like, topic)


def outbox_lines(settings):
    if not settings.outbox_file.exists():
        return []
    return [json.loads(line) for line in settings.outbox_file.read_text("utf-8").splitlines()]


class ScriptedDrafter:
    """Holds a review that says "broken", raises on "poison", and thanks the rest."""

    placement = Placement()

    def __init__(self, folder=None, _settings=None):
        manifest = verify(folder) if folder else None
        self.model_id = manifest and manifest.model_id
        self.history_cursor = manifest.history_cursor if manifest else 0
        self.changes = []
        self.corrections = []

    def draft(self, reviews, policy):
        assert not any(review.reply for review in reviews)
        if any("poison" in review.text for review in reviews):
            raise RuntimeError("poisoned")
        return [hold() if "broken" in r.text else post(f"Thanks, {r.review_id}!") for r in reviews]

    def set_voices(self, voices, history_of, kept):
        pass

    def set_corrections(self, corrections):
        self.corrections = corrections

    def apply_history_changes(self, added, retired):
        self.changes.append(([review.review_id for review in added], list(retired)))
