"""What a team decides about one app's replies."""

from pydantic import BaseModel, ConfigDict, Field

from rejoinder.records import Review, Store

_STORE_LIMITS = {Store.PLAY: 350, Store.APPSTORE: 5_970}


def reply_length(reply: str) -> int:
    """Length in UTF-16 units, the cautious reading of the stores' word "characters"."""
    return len(reply.encode("utf-16-le", errors="surrogatepass")) // 2


class AppPolicy(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")

    signature: str = ""
    contacts: tuple[str, ...] = ()
    store: Store | None = None
    min_confidence: float | None = Field(default=None, ge=0, le=1)

    def reply_limit(self, review: Review) -> int:
        """The greatest `reply_length` that this review's store takes."""
        apple_id = review.app_id.removeprefix("ios:").isdigit()
        store = review.store or self.store or (Store.APPSTORE if apple_id else Store.PLAY)
        return _STORE_LIMITS[store]
