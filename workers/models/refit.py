"""Refitting the filter of the model in use from people's verdicts, without training."""

from collections.abc import Iterable
from dataclasses import replace
from datetime import UTC, datetime

import structlog

from nn.drafting.candidates import Policies
from nn.filter.refitting import Judged, learn_shift, verdict_labels
from rejoinder.ledger import Ledger
from rejoinder.ledger.learning.calibration import Calibration, Run
from rejoinder.ledger.trust.verdicts import Verdict
from rejoinder.model_folders import verify
from rejoinder.records import Source
from rejoinder.settings import Settings
from rejoinder.voice import Voice
from workers.models.live_drafter import LiveDrafter
from workers.models.publishing import Models
from workers.models.schedule import REFIT

_log = structlog.get_logger()
_LATEST_VERDICTS = 2_000


def refit(settings: Settings, ledger: Ledger) -> Calibration:
    """Each starts from the model's own filter, so running it twice counts nothing twice."""
    began = datetime.now(UTC)
    manifest = verify(Models(settings, ledger).require_current())
    calibration = ledger.calibrations.calibration(manifest.model_id)
    if judged := judged_drafts(v for v in ledger.verdicts.all() if v.at > manifest.created_at):
        drafter = LiveDrafter(settings, ledger).refresh()
        model, finder = drafter.model, drafter.finder
        finder.histories.apply_changes(added=(), retired={one.review.key for one in judged})
        labels = verdict_labels(finder, model, judged, voiced_policies(ledger))
        shift = learn_shift(model.filter, labels).tolist()
        calibration = ledger.calibrations.calibration(
            drafter.model_id or ""
        )  # It may be a newer one.
        calibration = replace(calibration, shift=shift, verdicts=len(labels.grades))
        ledger.calibrations.calibrate(calibration)
        _log.info("filter_refitted", model_id=manifest.model_id, verdicts=calibration.verdicts)
    ledger.calibrations.ran(REFIT, Run(began))
    return calibration


def judged_drafts(verdicts: Iterable[Verdict]) -> list[Judged]:
    """The filter never judges an answer or the writer, so those verdicts are left out."""
    return [
        Judged(verdict.review, verdict.draft.text, verdict.good)
        for verdict in verdicts
        if verdict.draft.source in (Source.CORE, Source.RETRIEVED)
    ][-_LATEST_VERDICTS:]


def voiced_policies(ledger: Ledger) -> Policies:
    """The settings, with the contacts that the team has kept, so that none is taken as stale."""
    voices, policy_of = ledger.voices.all(), ledger.app_settings.all()
    return lambda app_id: voices.get(app_id, Voice()).for_curating(policy_of(app_id))
