"""What one more copy of a review means, given all that is known of it. No SQL."""

import re
import unicodedata
from dataclasses import dataclass, field
from datetime import datetime
from enum import StrEnum
from typing import Any, NamedTuple

from rejoinder.ledger.database import Values
from rejoinder.ledger.reviews.entries import REVIEW_FIELDS, Reply
from rejoinder.ledger.schema.states import State
from rejoinder.records import Origin, Review

_UNDER_WAY = (State.RECEIVED, State.DRAFTING, State.HELD, State.APPROVED)
_REPLIED = (State.POSTED, State.ANSWERED)


class Arrival(StrEnum):
    ANSWERED = "pair"  # It brought a person's reply that is new to us.
    UNANSWERED = "unanswered"  # A new review or revision, or one that is now to be answered.
    DUPLICATE = "duplicate"


class Content(NamedTuple):
    """A change to any of these is a new revision."""

    title: str
    text: str
    rating: int | None


@dataclass
class ReviewRecord:
    """One review's row and past. Taking in copies changes it, and notes what must be written."""

    row: dict[str, Any]
    earlier: dict[Content, int] = field(default_factory=dict)
    replies: list[Reply] = field(default_factory=list)

    superseded: list[Values] = field(default_factory=list)
    new_replies: list[Values] = field(default_factory=list)
    reply_to_learn: int | None = None

    @classmethod
    def first(cls, copy: Review, now: datetime, *, to_answer: bool) -> "ReviewRecord":
        row = {name: getattr(copy, name) for name in REVIEW_FIELDS}
        row |= {"revision": 1, "last_reply": 0, "replied_revision": None, "queued_at": now}
        row["written_at"] = copy.updated_at or copy.created_at or now
        row["was_synthetic"] = None
        row["topics"] = None
        record = cls(row)
        record._enter(State.RECEIVED if to_answer else State.IMPORTED)
        if copy.reply:
            record._close_as_answered(copy, revision=1)
        return record

    def take(self, copy: Review, now: datetime, *, to_answer: bool) -> Arrival:
        row = self.row
        if row.get("erased_at"):
            return Arrival.DUPLICATE  # No later copy brings an erased review back.
        if copy.synthetic != row["synthetic"]:
            return Arrival.DUPLICATE  # No copy gives a row the mark, or takes it away.
        content = Content(copy.title, copy.text, copy.rating)
        differs = content != self._content
        edited = differs and not self._is_older(copy, content)
        is_current = edited or not differs
        if edited:
            self._revise(copy, now)
        elif is_current and copy.updated_at:
            row["updated_at"] = max(copy.updated_at, row["updated_at"] or copy.updated_at)

        known = self._recognise(copy.reply) if copy.reply else None
        if copy.reply and not known and self._is_latest_reply(copy, is_current):
            revision = row["revision"] if is_current else self.earlier.get(content)
            self._close_as_answered(copy, revision)
            return Arrival.ANSWERED
        if edited and known and known.origin is Origin.IMPORTED:
            self._enter(State.ANSWERED)
            row["replied_revision"] = row["revision"]
        elif to_answer and self._lacks_an_answer:
            self._enter(State.RECEIVED)
            row["queued_at"] = now
            return Arrival.UNANSWERED
        return Arrival.UNANSWERED if edited else Arrival.DUPLICATE

    @property
    def _content(self) -> Content:
        return Content(self.row["title"], self.row["text"], self.row["rating"])

    @property
    def _lacks_an_answer(self) -> bool:
        if self.row["state"] in _REPLIED:
            return bool(self.row["replied_revision"] != self.row["revision"])
        return bool(self.row["state"] == State.IMPORTED)

    def _is_older(self, copy: Review, content: Content) -> bool:
        """Dates decide where they can, since a reviewer may go back to earlier words."""
        ours: datetime | None = self.row["updated_at"]
        if ours and copy.updated_at and ours != copy.updated_at:
            return copy.updated_at < ours
        return content in self.earlier

    def _recognise(self, text: str) -> Reply | None:
        words = _words(text)
        return next((reply for reply in self.replies if _words(reply.text) == words), None)

    def _is_latest_reply(self, copy: Review, is_current: bool) -> bool:
        found = [reply for reply in self.replies if reply.origin is Origin.IMPORTED]
        if found and found[-1].replied_at and copy.replied_at:
            return copy.replied_at >= found[-1].replied_at
        return is_current or self.row["replied_revision"] is None

    def _revise(self, copy: Review, now: datetime) -> None:
        row = self.row
        kept = ("revision", "updated_at", *Content._fields)
        self.superseded.append({name: row[name] for name in kept})
        self.earlier[self._content] = row["revision"]
        for name in REVIEW_FIELDS:
            if getattr(copy, name) or name in Content._fields:
                row[name] = getattr(copy, name)
        row["revision"] += 1
        row["topics"] = None
        row["written_at"], row["queued_at"] = copy.updated_at or now, now
        if row["state"] in _UNDER_WAY:
            self._enter(State.RECEIVED)  # A draft or an approval counts for one revision only.
        elif row["state"] == State.DISMISSED:
            self._enter(State.IMPORTED)

    def _close_as_answered(self, copy: Review, revision: int | None) -> None:
        """`revision` is None if the reply is to words that we never stored: nothing to learn."""
        assert copy.reply
        row = self.row
        row["last_reply"] += 1
        row["replied_revision"] = row["revision"]
        self._enter(State.ANSWERED)
        reply = Reply(
            copy.reply, Origin.IMPORTED, revision or row["revision"], None, copy.replied_at
        )
        self.replies.append(reply)
        self.new_replies.append({"number": row["last_reply"], **vars(reply)})
        if revision and not row["synthetic"]:
            self.reply_to_learn = row["last_reply"]

    def _enter(self, state: State) -> None:
        self.row.update(state=state, reasons="", attempts=0, lease_token=None, lease_until=None)


def _words(reply: str) -> list[str]:
    """Stores and spreadsheets change spacing, quotes and emoji; the words still tell a reply."""
    plain = unicodedata.normalize("NFKC", reply).casefold()
    return re.findall(r"\w+", plain) or plain.split()
