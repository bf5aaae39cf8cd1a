"""Saving a team's rules, and trying one on recent reviews first."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

from ops.actions.preview import app_states
from ops.actions.team import assignees
from rejoinder.errors import FieldError
from rejoinder.installs import naming_the_install
from rejoinder.ledger import Ledger
from rejoinder.ledger.access.accounts import Account
from rejoinder.records import Decision, Review
from rejoinder.routing import route
from rejoinder.settings import Settings
from rejoinder.settings.policy import AppPolicy
from rejoinder.settings.rules import Rule
from workers.models.live_drafter import LiveDrafter

# Of the queue, and as many of the others. Each takes about a fiftieth of a second to draft.
_MOST_TRIED = 100


@dataclass(frozen=True)
class Met:
    review: Review
    before: Decision
    after: Decision


@dataclass(frozen=True)
class RuleTrial:
    tried: int
    met: list[Met]  # The newest first.

    @property
    def newly_held(self) -> int:
        return sum(bool(one.after.reasons) and not one.before.reasons for one in self.met)

    @property
    def newly_posted(self) -> int:
        return sum(bool(one.before.reasons) and not one.after.reasons for one in self.met)


def checked(ledger: Ledger, account: Account, app_id: str, rule: Rule) -> Rule:
    if rule.assignee and rule.assignee not in assignees(ledger, account, app_id):
        raise FieldError("assignee", "Nobody of that name may answer this app's reviews.")
    if rule.answer_id and rule.answer_id not in ledger.voices.of(app_id).answer_titles:
        raise FieldError("answer_id", "This app has no such answer in use.")
    if rule.tracker and rule.tracker not in ledger.trackers.of(app_id):
        raise FieldError("tracker", f"Connect {rule.tracker.label} to this app first.")
    return rule


@naming_the_install()  # Here, so that the form keeps its words.
def try_rule(
    settings: Settings, ledger: Ledger, app_id: str, rule: Rule, instead_of: str | None = None
) -> RuleTrial:
    """What recent reviews would get if they came now, without it and with it. Nothing is stored."""
    app = app_states(settings, ledger, [app_id])[app_id]
    others = {one.id: one for one in app.policy.rules if one.id != instead_of}
    with_it = {one.id: one for one in app.policy.rules} | {instead_of or rule.id: rule}
    drafter = _DrafterWithRules(settings, ledger)

    def decide(reviews: list[Review], rules: Mapping[str, Rule]) -> list[Decision]:
        drafter.rules = tuple(rules.values())
        ruled = replace(app, policy=app.policy.model_copy(update={"rules": drafter.rules}))
        choices = drafter.draft(reviews) if reviews else []
        return [route(*drafted, ruled) for drafted in zip(reviews, choices, strict=True)]

    recent = [
        entry.review
        for waiting in (True, False)
        for entry in ledger.browse.latest(app_id, _MOST_TRIED, waiting=waiting)
    ]
    # Only a subject or a language takes a reading, so the other conditions spare the drafting.
    unread = rule.model_copy(update={"subjects": (), "languages": ()})
    likely = [review for review in recent if unread.matches(review, None)]
    before = {
        review: decision
        for review, decision in zip(likely, decide(likely, others), strict=True)
        if rule.matches(review, decision.reading)
    }
    after = decide(list(before), with_it)
    return RuleTrial(len(recent), list(map(Met, before, before.values(), after)))


class _DrafterWithRules(LiveDrafter):
    rules: tuple[Rule, ...] = ()

    def policy(self, app_id: str) -> AppPolicy:
        return super().policy(app_id).model_copy(update={"rules": self.rules})
