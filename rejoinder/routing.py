"""Whether a draft is posted or held. `route` alone decides, from its arguments and nothing else.

Drafting, every preview, `evaluate` and the last check before sending all call it, so they agree.
"""

import hashlib
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field, replace
from enum import StrEnum
from typing import Any, NamedTuple, Self

from rejoinder.evidence import Status
from rejoinder.reading import Reading, risks_in
from rejoinder.reasons import SENSITIVE_KINDS, Reason
from rejoinder.records import Candidate, Choice, Decision, Review, ReviewKey, Source
from rejoinder.reply_check import faults_in
from rejoinder.settings.policy import AppPolicy, WriterMode
from rejoinder.settings.rules import RuleAction
from rejoinder.text.orders import gives_orders
from rejoinder.text.phrases import mentions_any
from rejoinder.topics import Tagger
from rejoinder.voice import Voice

_LEAST_STARS_OF_PRAISE = 4
# Of `trust.audit_share`. A review that is held anyway costs little more to check.
_WHEN_HELD_ANYWAY = 5
_WHEN_CERTIFIED = 0.25
_HOLDS = {
    RuleAction.HOLD: Reason.RULE,
    RuleAction.ASSIGN: Reason.RULE,
    RuleAction.ALERT: Reason.RULE_ALERT,
}


class Mode(StrEnum):
    SHADOW = "shadow"
    PRAISE = "praise"
    AUTO = "auto"


MODE_NAMES = {
    Mode.SHADOW: "Nothing",
    Mode.PRAISE: "Thanks for praise",
    Mode.AUTO: "All that it is sure of",
}


@dataclass(frozen=True)
class AppState:
    """All that a team has set for one app, at one moment."""

    policy: AppPolicy = field(default_factory=AppPolicy)
    voice: Voice = field(default_factory=Voice)
    tagger: Tagger = field(default_factory=lambda: Tagger(()))
    topic_holds: Mapping[int, tuple[Reason, ...]] = field(default_factory=dict)
    is_paused: bool = False
    mode: Mode = Mode.AUTO
    status: Status = Status.UNCALIBRATED
    writer_status: Status = Status.UNCALIBRATED
    usual_audit_share: float = 0

    def for_the_writer(self) -> Self:
        """It is proven by its own audits alone, but the app's suspension stops it too."""
        return self if self.status is Status.SUSPENDED else replace(self, status=self.writer_status)

    @property
    def stopped_by(self) -> tuple[Reason, ...]:
        shadow = (Reason.SHADOW,) if self.mode is Mode.SHADOW else ()
        return (*shadow, Reason.SUSPENDED) if self.status is Status.SUSPENDED else shadow

    @property
    def audit_share(self) -> float:
        if self.stopped_by:
            return min(1, self.usual_audit_share * _WHEN_HELD_ANYWAY)
        return self.usual_audit_share * (_WHEN_CERTIFIED if self.status is Status.CERTIFIED else 1)

    def has_withdrawn(self, text: str, review: Review, candidates: Iterable[Candidate]) -> bool:
        """Whether the text is one of the review's candidates, and the team has taken that back."""
        said = next((candidate for candidate in candidates if candidate.says(text)), None)
        return said is not None and self.voice.has_withdrawn(said, review.author, self.policy)


class Corrected(NamedTuple):
    """A reading as a person left it."""

    reading: Reading
    removed_risks: frozenset[Reason] = frozenset()
    actor: str = ""

    def over(self, read: Reading | None) -> Reading:
        """A risk that is found only now counts too, since the person hasn't judged it."""
        read = read or self.reading
        found = {risk.id: risk for risk in (*read.risks, *self.reading.risks)}
        kinds = (kind for kind in SENSITIVE_KINDS if kind not in self.removed_risks)
        risks = tuple(found[kind] for kind in kinds if kind in found)
        return replace(read, subjects=self.reading.subjects, risks=risks)


class Stored(NamedTuple):
    """What the ledger knows of a review that waits for a decision."""

    revision: int
    was_answered: bool = False
    was_synthetic: bool = False
    corrected: Corrected | None = None


def route(review: Review, choice: Choice, app: AppState, stored: Stored | None = None) -> Decision:
    """The choice with every reason to hold it. Only a `stored` review can be drawn for an audit."""
    text, draft = review.full_text, choice.draft
    topics = app.tagger.tag(text)
    reasons = []
    if stored and stored.was_synthetic:
        reasons.append(Reason.WAS_SYNTHETIC)
    if stored and stored.was_answered:
        reasons.append(Reason.EDITED_AFTER_REPLY)
    reading, removed = choice.reading, frozenset[Reason]()
    if stored and stored.corrected:
        reading, removed = stored.corrected.over(reading), stored.corrected.removed_risks
    reasons += risk_reasons(reading, app.policy, removed)
    if mentions_any(text, app.voice.all_alert_terms(app.policy)):
        reasons.append(Reason.ALERT_TERM)
    if mentions_any(text, app.policy.always_hold_words):
        reasons.append(Reason.HOLD_WORD)
    rules = app.policy.rules_for(review, reading)
    reasons += [_HOLDS[rule.action] for rule in rules if rule.action in _HOLDS]
    if app.policy.has_writer and gives_orders(text):
        reasons.append(Reason.GIVES_ORDERS)
    reasons += choice.reasons
    if draft and draft.source is Source.WRITER:
        app = app.for_the_writer()
        if app.policy.writer is not WriterMode.POST:
            reasons.append(Reason.WRITER_SUGGESTS)
    if draft and draft.text:
        reasons += faults_in(draft.text, app.policy.reply_limit(review), app.voice)
        if app.voice.has_withdrawn(draft, review.author, app.policy):
            reasons.append(Reason.WITHDRAWN)
        if unapproved := app.voice.only_suggests(draft):
            reasons.append(unapproved)
    elif not choice.reasons:
        reasons.append(Reason.DRAFT_FAILED)
    reasons += [reason for topic in topics for reason in app.topic_holds.get(topic, ())]
    held_for = tuple(dict.fromkeys(reasons)) or _would_be_posted_but(review, choice, app, stored)
    routed: dict[str, Any] = {
        "reasons": held_for,
        "topics": topics,
        "reading": reading,
        "assignee": next((rule.assignee for rule in rules if rule.assignee), None),
        "tags": tuple(dict.fromkeys(rule.tag for rule in rules if rule.tag)),
    }
    return Decision(**vars(choice) | routed)


def risk_reasons(
    reading: Reading | None, policy: AppPolicy, removed: Collection[Reason] = ()
) -> tuple[Reason, ...]:
    """A review that a person has `removed` a risk from still waits, so that can't post it."""
    if kinds := [kind for kind in risks_in(reading) if kind not in policy.guards_off]:
        return (Reason.SENSITIVE, *kinds)
    return (Reason.RISK_REMOVED,) if removed else ()


def _would_be_posted_but(
    review: Review, choice: Choice, app: AppState, stored: Stored | None
) -> tuple[Reason, ...]:
    if app.is_paused:
        return (Reason.PAUSED,)
    has_few_stars = review.rating is not None and review.rating < _LEAST_STARS_OF_PRAISE
    if app.mode is Mode.PRAISE and (has_few_stars or not choice.is_praise):
        return (Reason.NOT_PRAISE,)
    by_writer = choice.draft is not None and choice.draft.source is Source.WRITER
    if (
        stored
        and not review.synthetic
        and audit_draw(review.key, stored.revision, by_writer=by_writer) < app.audit_share
    ):
        return (Reason.AUDIT, *app.stopped_by)
    return app.stopped_by


def audit_draw(key: ReviewKey, revision: int, *, by_writer: bool = False) -> float:
    """Uniform from 0 to 1, blind to what was said, and the same on any retry or machine.

    The writer has its own, or a draft that stood in for the writer's would never be drawn.
    """
    name = "writer" if by_writer else "audit"
    digest = hashlib.sha256(f"{name}\0{key.app_id}\0{key.review_id}\0{revision}".encode()).digest()
    return int.from_bytes(digest[:6]) / 2**48
