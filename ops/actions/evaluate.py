"""Scoring the model in use against replies that people wrote."""

from collections.abc import Sequence

from nn.drafting.drafter import Drafter
from nn.evaluation.report import Report, evaluate
from rejoinder.errors import UserError
from rejoinder.ledger import Entry, Ledger
from rejoinder.records import Review
from rejoinder.settings import Settings
from rejoinder.text.tokens import words
from workers.models.publishing import Models


def assess(settings: Settings, ledger: Ledger, answered: Sequence[Review]) -> tuple[Report, int]:
    """The report, and how many of the reviews are in the history. None can retrieve itself."""
    stored = ledger.reviews.get_many([review.key for review in answered])
    reviews = [r for r in answered if not (r.synthetic or _is_our_draft(r, stored.get(r.key)))]
    if not reviews:
        raise UserError("None of these replies was written by a person, so none can be scored.")
    drafter = Drafter.load(Models(settings, ledger).require_current(), settings.drafting)
    added, retired, _ = ledger.history.changes_since(drafter.history_cursor)
    drafter.apply_history_changes(added, retired)
    drafter.set_voices(ledger.voices.all(), ledger.history.of_app)
    history, _ = ledger.history.all()
    known = {pair.key for pair in history} & {review.key for review in reviews}
    drafter.apply_history_changes(added=(), retired=known)
    history = [pair for pair in history if pair.key not in known]
    return evaluate(drafter, reviews, history, settings.policy), len(known)


def _is_our_draft(review: Review, entry: Entry | None) -> bool:
    sent = entry.reply if entry else None
    return bool(
        sent and not sent.origin.is_history and words(sent.text) == words(review.reply or "")
    )
