"""Noticing what needs a person, and telling the team's chat. Any number of processes may."""

import threading
from datetime import timedelta

import structlog

from rejoinder.connectors.chat import alert_message, post_to_chat
from rejoinder.connectors.webhook import WebhookError
from rejoinder.ledger import Ledger, LedgerUnavailableError
from rejoinder.ledger.desk.alert_rules import watch_backlog, watch_sensitive_reviews
from rejoinder.settings import Settings
from workers.stages.trust import tend_trust

_log = structlog.get_logger()
_EVERY_SECONDS = 5


def tend_alerts(settings: Settings, ledger: Ledger) -> None:
    """Raise and clear alerts, and send those that are due. Not for a thread that drafts."""
    chosen = settings.alerts
    tend_trust(settings, ledger)
    ledger.surges.clear_alerts()
    watch_backlog(
        ledger,
        held_for=timedelta(hours=chosen.backlog_hours),
        undrafted_for=timedelta(minutes=chosen.undrafted_minutes),
    )
    if chosen.webhook_url is None:
        return
    watch_sensitive_reviews(ledger)
    while turn := ledger.alerts.take_turn():
        message = alert_message(turn.kind, [a.text for a in turn.alerts], settings.access.base_url)
        try:
            post_to_chat(str(chosen.webhook_url.get_secret_value()), message)
        except WebhookError as error:
            _log.warning("alert_not_sent", kind=turn.kind, error=str(error))
            ledger.alerts.failed(turn)
            return
        ledger.alerts.sent(turn, quiet=timedelta(minutes=chosen.group_minutes))
        _log.info("alert_sent", kind=turn.kind, alerts=len(turn.alerts))


def tend_alerts_until(stopping: threading.Event, settings: Settings, ledger: Ledger) -> None:
    while not stopping.wait(_EVERY_SECONDS):
        try:
            tend_alerts(settings, ledger)
        except LedgerUnavailableError:
            continue  # The stages report it.
        except Exception:
            _log.exception("alerts_failed")
