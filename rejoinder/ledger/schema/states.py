"""The words that the ledger stores. Each is part of its format."""

from enum import StrEnum


class State(StrEnum):
    IMPORTED = "imported"  # Unanswered history, which nobody has asked us to answer.
    RECEIVED = "received"
    DRAFTING = "drafting"
    HELD = "held"
    APPROVED = "approved"
    POSTED = "posted"
    DISMISSED = "dismissed"
    ANSWERED = "answered"  # By someone else.


class Origin(StrEnum):
    IMPORTED = "imported"  # Written by a person, outside Rejoinder.
    WRITTEN = "written"
    EDITED = "edited"
    APPROVED = "approved"  # A draft that a person left unchanged.
    AUTOMATIC = "automatic"

    @property
    def is_history(self) -> bool:
        """A model never learns from its own words, even approved ones."""
        return self not in (Origin.APPROVED, Origin.AUTOMATIC)


class DeliveryKind(StrEnum):
    REPLY = "reply"
    ESCALATION = "escalation"


class DeliveryState(StrEnum):
    PENDING = "pending"
    SENDING = "sending"
    SENT = "sent"
    FAILED = "failed"
    CANCELLED = "cancelled"
