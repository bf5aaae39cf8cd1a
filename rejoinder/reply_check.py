"""The one check of a reply's text, whoever wrote it and whichever way it goes out."""

from rejoinder.errors import UserError
from rejoinder.reasons import Reason
from rejoinder.records import Review
from rejoinder.settings.policy import AppPolicy
from rejoinder.text.placeholders import placeholders
from rejoinder.text.slots import SLOTS
from rejoinder.text.tokens import tidied
from rejoinder.voice import Voice


def reply_length(reply: str) -> int:
    """Length in UTF-16 units, the cautious reading of the stores' word "characters"."""
    return len(reply.encode("utf-16-le", errors="surrogatepass")) // 2


def faults_in(text: str, limit: int, voice: Voice | None = None) -> dict[Reason, str]:
    """Each reason not to send this text, with what a person can do about it."""
    faults = {}
    if (length := reply_length(text)) > limit:
        faults[Reason.TOO_LONG] = (
            f"The reply has {length:,} characters and the store takes {limit:,}. "
            f"Shorten it by {length - limit:,}."
        )
    if left := placeholders(text):
        faults[Reason.LEFTOVER_SLOT] = _unfilled(left[0])
    if voice and (dropped := voice.dropped_contacts(text)):
        new = voice.with_new_contacts(dropped[0])
        fix = "Take it out." if voice.dropped_contacts(new) else f"Give {new} instead."
        faults[Reason.UNKNOWN_CONTACT] = f"Your team no longer gives {dropped[0]}. {fix}"
    return faults


def checked_reply(text: str, review: Review, voice: Voice, policy: AppPolicy) -> str:
    """A person's text as it will be sent, with its slots filled, if it can be."""
    # Before they are filled, since `${name}` would then look like any other word.
    if unknown := [slot for slot in placeholders(text) if slot not in SLOTS]:
        raise UserError(_unfilled(unknown[0]))
    if not (text := voice.filled(tidied(text), review.author, policy)):
        raise UserError("The reply is empty. To leave a review unanswered, dismiss it.")
    if faults := faults_in(text, policy.reply_limit(review), voice):
        raise UserError(" ".join(faults.values()))
    return text


def _unfilled(slot: str) -> str:
    return f"The reply still has the slot {slot}. Fill it in, or remove it."
