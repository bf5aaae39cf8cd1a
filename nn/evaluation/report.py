"""CoRe alone and the final drafts, beside the baselines."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from nn.drafting.candidates import Policies
from nn.drafting.drafter import Drafter
from nn.evaluation.baselines import baseline_drafts
from nn.evaluation.metrics import Scores, score
from nn.guards.statements import Statement, statements_in
from rejoinder.records import Review, Route
from rejoinder.routing import AppState, route
from rejoinder.text.slots import fill


@dataclass(frozen=True)
class Report:
    reviews: int
    posted: int
    sources: dict[str, int]
    reasons: dict[str, int]
    systems: dict[str, Scores]
    # The same, where the real reply asks for no rating, as by default our drafts never do.
    without_rating_requests: dict[str, Scores]


def evaluate(
    drafter: Drafter,
    reviews: Sequence[Review],
    history: Sequence[Review],
    policies: Policies,
    apps: Mapping[str, AppState],
) -> Report:
    """`reviews` have real replies, and `history` is what the baselines may repeat."""
    drafted = drafter.draft_with_contexts(reviews, policies)
    decisions = [
        route(review, choice, apps[review.app_id])
        for review, (_, choice) in zip(reviews, drafted, strict=True)
    ]
    by_core = [
        fill(context.decoded.template, review.author, signature=policies(review.app_id).signature)
        if context and context.decoded
        else ""
        for review, (context, _) in zip(reviews, drafted, strict=True)
    ]
    final = [decision.draft.text if decision.draft else "" for decision in decisions]
    drafts = baseline_drafts(history, reviews) | {"core": by_core, "final": final}
    unsolicited = [
        row
        for row, review in enumerate(reviews)
        if Statement.RATING_REQUEST not in statements_in(review.reply or "")
    ]
    return Report(
        reviews=len(reviews),
        posted=sum(decision.route is Route.POST for decision in decisions),
        sources=dict(Counter(d.draft.source.value for d in decisions if d.draft)),
        reasons=dict(Counter(r.value for d in decisions for r in d.reasons).most_common()),
        systems={name: score(texts, reviews) for name, texts in drafts.items()},
        without_rating_requests={
            name: score([texts[row] for row in unsolicited], [reviews[row] for row in unsolicited])
            for name, texts in drafts.items()
            if unsolicited
        },
    )
