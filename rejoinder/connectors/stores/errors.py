"""How a request to a store fails. No message holds a key or a token."""

from datetime import datetime

from rejoinder.errors import UserError


class StoreError(UserError):
    pass


class KeyRejectedError(StoreError):
    """Nothing will work for this app until a person mends its key or the key's permissions."""


class RefusedError(StoreError):
    """The store won't take this one request, now or later."""

    def __init__(self, message: str, status: int) -> None:
        super().__init__(message)
        self.status = status


class UnavailableError(StoreError):
    """Bad luck. `seconds` is the wait that the store asked for."""

    def __init__(
        self, message: str, *, may_have_arrived: bool = False, seconds: float | None = None
    ) -> None:
        super().__init__(message)
        self.may_have_arrived = may_have_arrived
        self.seconds = seconds


class ThrottledError(UnavailableError):
    """The store says that a quota is spent."""


class QuotaSpentError(StoreError):
    """Our own count says that a quota is spent, so nothing was sent."""

    def __init__(self, until: datetime) -> None:
        super().__init__(f"The store's quota is spent until {until:%Y-%m-%d %H:%M} UTC.")
