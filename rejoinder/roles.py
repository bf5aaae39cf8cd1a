"""What an account may do."""

from enum import StrEnum


class Role(StrEnum):
    VIEWER = "viewer"  # Reads everything.
    AGENT = "agent"  # Also answers reviews.
    ADMIN = "admin"  # Also manages accounts and erases data.

    def includes(self, other: "Role") -> bool:
        ranks = list(Role)
        return ranks.index(self) >= ranks.index(other)
