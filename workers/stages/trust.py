"""Acting on the audits: certifying, suspending, and saying so."""

from collections.abc import Collection
from dataclasses import replace

from rejoinder.evidence import Status
from rejoinder.ledger import Ledger
from rejoinder.ledger.trust.terms import AppTrust
from rejoinder.records import Decision, Review, Route
from rejoinder.routing import Gate
from rejoinder.settings import Settings
from workers.models.publishing import Models

_ALERT = "posting_suspended"


def tend_trust(settings: Settings, ledger: Ledger) -> None:
    """Any number of processes may."""
    apps = ledger.trust.settle(Models(settings, ledger).current_id())
    suspended = {app_id for app_id, app in apps.items() if app.gate.status is Status.SUSPENDED}
    told = {alert.key for alert in ledger.alerts.open(about_reviews=False) if alert.kind == _ALERT}
    for app_id in suspended - told:
        ledger.alerts.raise_(
            _ALERT,
            app_id,
            f"Too many audits of {app_id} failed, so all its drafts now wait for a person. "
            "The Trust page and `rejoinder trust` show the way back.",
        )
    for app_id in told - suspended:
        ledger.alerts.clear(_ALERT, app_id)


def read_trust(
    settings: Settings, ledger: Ledger, app_ids: Collection[str] = ()
) -> dict[str, AppTrust]:
    return ledger.trust.all(Models(settings, ledger).current_id(), app_ids)


class Preview:
    """What the modes and suspensions would make of decisions. It draws no audit, stores nothing."""

    def __init__(self, settings: Settings, ledger: Ledger) -> None:
        self._gates = {app_id: app.gate for app_id, app in read_trust(settings, ledger).items()}

    def __call__(self, review: Review, decision: Decision) -> Decision:
        if decision.route is not Route.POST:
            return decision
        gate = self._gates.get(review.app_id, Gate())
        return replace(decision, reasons=gate.reasons(decision, review.rating))
