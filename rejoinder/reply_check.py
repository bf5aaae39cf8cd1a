"""The one check of a reply's text, whoever wrote it and whichever way it goes out."""

from rejoinder.errors import UserError
from rejoinder.reasons import Reason
from rejoinder.text.tokens import SLOT, tidied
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
    if slot := SLOT.search(text):
        faults[Reason.LEFTOVER_SLOT] = (
            f"The reply still has the slot {slot[0]}. Fill it in, or remove it."
        )
    if voice and (dropped := voice.dropped_contacts(text)):
        new = voice.with_new_contacts(dropped[0])
        fix = "Take it out." if new == dropped[0] else f"Give {new} instead."
        faults[Reason.UNKNOWN_CONTACT] = f"Your team no longer gives {dropped[0]}. {fix}"
    return faults


def checked_reply(text: str, limit: int, voice: Voice) -> str:
    """A person's text as it will be sent, if it can be."""
    if not (text := tidied(text)):
        raise UserError("The reply is empty. To leave a review unanswered, dismiss it.")
    if faults := faults_in(text, limit, voice):
        raise UserError(" ".join(faults.values()))
    return text
