"""The replies that an app starts with, by the review's kind and stars."""

from enum import StrEnum
from typing import Self


class Starter(StrEnum):
    """Each must read well without the sentence that gives `{contact}`, and promise nothing."""

    audience: str
    default: str

    def __new__(cls, code: str, audience: str = "", default: str = "") -> Self:
        starter = str.__new__(cls, code)
        starter._value_ = code
        starter.audience = audience
        starter.default = default
        return starter

    PRAISE_HIGH = (
        "praise-high",
        "Praise, 4 or 5 stars",
        "Hi {name}, thank you for your review! We're glad that you're enjoying {app}.",
    )
    PRAISE_LOW = (
        "praise-low",
        "Praise, 1 to 3 stars",
        "Hi {name}, thank you for taking the time to review {app}. "
        "If there's anything we could do better, you can tell us at {contact}.",
    )
    FAULT_HIGH = (
        "fault-high",
        "A fault, 4 or 5 stars",
        "Hi {name}, thank you for your review, and for telling us where {app} could be better. "
        "If you'd like help, you can reach us at {contact}.",
    )
    FAULT_LOW = (
        "fault-low",
        "A fault, 1 to 3 stars",
        "Hi {name}, we're sorry that {app} has let you down, and thank you for telling us. "
        "Please share the details with us at {contact} so that we can look into it.",
    )
    WISH_HIGH = (
        "wish-high",
        "A wish, 4 or 5 stars",
        "Hi {name}, thank you for your review and for the suggestion! "
        "Ideas like yours help us decide what to work on in {app}.",
    )
    WISH_LOW = (
        "wish-low",
        "A wish, 1 to 3 stars",
        "Hi {name}, thank you for telling us what you're missing in {app}. "
        "Feedback like yours helps us decide what to work on. You can tell us more at {contact}.",
    )
    BILLING_HIGH = (
        "billing-high",
        "Billing, 4 or 5 stars",
        "Hi {name}, thank you for your review, and for your feedback on paying for {app}. "
        "For any question about a purchase, you can reach us at {contact}.",
    )
    BILLING_LOW = (
        "billing-low",
        "Billing, 1 to 3 stars",
        "Hi {name}, we're sorry that you're unhappy with paying for {app}, and thank you for "
        "telling us. For any question about a purchase, please reach us at {contact}.",
    )
