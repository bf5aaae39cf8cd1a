"""What `draft` and `answer` print for each review."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, NamedTuple

from ops.actions.wording import counted
from ops.cli.output import one_line, print_json, say, stars
from rejoinder.records import Candidate, Decision, Review, Route, Source

if TYPE_CHECKING:
    from rejoinder.ledger import Entry

_SHOWN = 10
_STYLES = {Route.POST: "green", Route.HOLD: "yellow", Route.ANSWERED: "dim"}


class Result(NamedTuple):
    review: Review
    route: Route
    decision: Decision


def result_of(entry: "Entry") -> Result:
    """Where a stored review ended up, with what a person has done since it was drafted."""
    from rejoinder.ledger import State

    decision = entry.decision or Decision()
    if entry.state is State.ANSWERED:
        return Result(entry.review, Route.ANSWERED, Decision())
    if entry.reply and entry.state in (State.APPROVED, State.POSTED):
        sent = Candidate(
            entry.reply.text, decision.draft.source if decision.draft else Source.SAVED
        )
        return Result(entry.review, Route.POST, replace(decision, candidates=(sent,), reasons=()))
    reasons = entry.reasons or decision.reasons
    return Result(entry.review, Route.HOLD, replace(decision, reasons=reasons))


def print_results(results: Sequence[Result], *, as_json: bool, stored: bool) -> None:
    if as_json:
        for result in results:
            print_json(result_fields(result))
        return
    distinct = list({result.review.key: result for result in results}.values())
    for result in distinct[:_SHOWN]:
        print_result(result)
    if len(distinct) > _SHOWN:
        say(f"...and {len(distinct) - _SHOWN:,} more; --json prints them all.\n", "dim")
    _print_summary(distinct, stored)


def print_result(result: Result) -> None:
    review, route, decision = result
    say(one_line(f"{stars(review.rating)}  {review.app_id}  {review.review_id}"), "bold")
    say(f"  Review  {one_line(review.full_text, 300)}")
    if decision.draft:
        say(f"  Reply   {one_line(decision.draft.text)}")
    why = " ".join(reason.explanation for reason in decision.reasons)
    say(f"  {route.capitalize():<7} {why}".rstrip() + "\n", _STYLES[route])


def _print_summary(results: Sequence[Result], stored: bool) -> None:
    routes = Counter(result.route for result in results)
    would = "" if stored else "would be "
    parts = [f"{routes[Route.POST]:,} {would}posted", f"{routes[Route.HOLD]:,} {would}held"]
    if routes[Route.ANSWERED]:
        parts.append(f"{routes[Route.ANSWERED]:,} already answered")
    say(f"{counted(len(results), 'review')}: {', '.join(parts)}.", "bold")
    if stored and (marked := sum(result.review.synthetic for result in results)):
        say(f"Nothing was sent or queued for the {counted(marked, 'synthetic one')}.")
    if reasons := Counter(reason for result in results for reason in result.decision.reasons):
        say(f"Held for: {', '.join(f'{why} ({n:,})' for why, n in reasons.most_common())}.")


def result_fields(result: Result) -> dict[str, object]:
    review, route, decision = result
    return {
        "app_id": review.app_id,
        "review_id": review.review_id,
        "draft": decision.draft and decision.draft.text,
        "route": route,
        "reasons": decision.reasons,
        "confidence": round(float(decision.confidence), 4),
        "source": decision.draft and decision.draft.source,
    }
