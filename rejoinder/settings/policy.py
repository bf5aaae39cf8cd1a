"""What a team decides about one app's replies."""

from typing import Annotated

from pydantic import BaseModel, ConfigDict, Field, StringConstraints, field_validator

from rejoinder.reasons import ADJUSTABLE, Reason
from rejoinder.records import Review, Store

_STORE_LIMITS = {Store.PLAY: 350, Store.APPSTORE: 5_970}

_Phrase = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1)]


class AppPolicy(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")

    signature: str = ""
    contacts: tuple[str, ...] = ()
    store: Store | None = None
    min_confidence: float | None = Field(default=None, ge=0, le=1)
    allow_rating_requests: bool = False
    hold_below_stars: int = Field(default=1, ge=1, le=5)
    always_hold_words: tuple[_Phrase, ...] = ()
    never_post_words: tuple[_Phrase, ...] = ()
    languages: tuple[str, ...] = ()
    guards_off: frozenset[Reason] = frozenset()

    @field_validator("guards_off")
    @classmethod
    def _only_adjustable(cls, reasons: frozenset[Reason]) -> frozenset[Reason]:
        if reasons <= ADJUSTABLE:
            return reasons
        raise ValueError(f"only these can be turned off: {', '.join(sorted(ADJUSTABLE))}")

    def reply_limit(self, review: Review) -> int:
        """The greatest `reply_length` that this review's store takes."""
        apple_id = review.app_id.removeprefix("ios:").isdigit()
        store = review.store or self.store or (Store.APPSTORE if apple_id else Store.PLAY)
        return _STORE_LIMITS[store]
