"""Scoring the model in use against replies that people wrote."""

from collections.abc import Sequence

from nn.evaluation.report import Report, evaluate
from ops.actions.preview import app_states
from rejoinder.errors import UserError
from rejoinder.ledger import Entry, Ledger
from rejoinder.records import Review
from rejoinder.settings import Settings
from rejoinder.text.tokens import words
from workers.models.live_drafter import LiveDrafter
from workers.models.publishing import Models


def evaluate_model(
    settings: Settings, ledger: Ledger, answered: Sequence[Review]
) -> tuple[Report, int]:
    """The report, and how many of the reviews are in the history. None can retrieve itself."""
    stored = ledger.reviews.get_many([review.key for review in answered])
    reviews = [r for r in answered if not (r.synthetic or _is_our_draft(r, stored.get(r.key)))]
    if not reviews:
        raise UserError("None of these replies was written by a person, so none can be scored.")
    Models(settings, ledger).require_current()
    live = LiveDrafter(settings, ledger)
    drafter = live.refresh()
    history, _ = ledger.history.all()
    known = {past.key for past in history} & {review.key for review in reviews}
    drafter.apply_history_changes(added=(), retired=known)
    history = [past for past in history if past.key not in known]
    apps = app_states(settings, ledger, {review.app_id for review in reviews})
    return evaluate(drafter, reviews, history, live.policy, apps), len(known)


def _is_our_draft(review: Review, entry: Entry | None) -> bool:
    sent = entry.reply if entry else None
    return bool(
        sent and not sent.origin.is_history and words(sent.text) == words(review.reply or "")
    )
