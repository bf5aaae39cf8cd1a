"""One stored review in full, as `queue` prints it."""

from typing import TYPE_CHECKING

from ops.cli.output import one_line, say, stars
from rejoinder.records import Decision, ReviewKey
from rejoinder.reply_check import reply_length
from rejoinder.settings.policy import AppPolicy

if TYPE_CHECKING:
    from rejoinder.ledger import Entry, Ledger


def print_entry(ledger: "Ledger", entry: "Entry", policy: AppPolicy) -> None:
    review, decision = entry.review, entry.decision or Decision()
    say(one_line(f"{stars(review.rating)}  {review.app_id}  {review.review_id}"), "bold")
    written = review.updated_at or review.created_at
    about = [review.author, f"{written:%Y-%m-%d}" if written else "", f"revision {entry.revision}"]
    say(one_line(", ".join([*filter(None, about), entry.state])), "dim")
    _section("Review", review.full_text.splitlines())
    topics = filter(None, map(ledger.topics.get, entry.topics))
    _section("Topics", [one_line(f"{topic.id}  {topic.name}") for topic in topics])
    earlier = ledger.reviews.earlier_revisions(review.key).values()
    _section(
        "Before it was edited", [f"{stars(r.rating)}  {one_line(r.full_text)}" for r in earlier]
    )
    if entry.reply and not entry.undelivered:
        _section(f"Reply ({entry.reply.origin})", entry.reply.text.splitlines())
    if entry.draft_text:
        length = f"{reply_length(entry.draft_text)} of {policy.reply_limit(review):,} characters"
        _section(f"Draft ({length})", entry.draft_text.splitlines())
    _section("Held because", [reason.explanation for reason in entry.reasons])
    _section("Other candidates", [f"- {one_line(other.text)}" for other in decision.candidates[1:]])
    keys = [ReviewKey(review.app_id, similar.review_id) for similar in decision.similar_reviews]
    found = ledger.reviews.get_many(keys)
    _section(
        "Past replies that it drew on",
        [
            f"- {one_line(past.review.full_text, 100)}\n    → {one_line(past.reply.text)}"
            for past in map(found.get, keys)
            if past and past.reply
        ],
    )
    _section(
        "Events",
        [
            one_line(f"{e.at:%Y-%m-%d %H:%M:%S} UTC {e.state} {e.actor or ''} {e.note or ''}")
            for e in ledger.reviews.events(review.key)
        ],
    )


def _section(title: str, lines: list[str]) -> None:
    if lines:
        say(f"\n{title}", "bold")
        for line in lines:
            say(f"  {line}")
