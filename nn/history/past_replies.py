"""Reviews and past replies as the model sees them: no reviewer's text or name is among them."""

from dataclasses import dataclass
from typing import Self

from index.terms import Terms, terms_of
from rejoinder.records import Review
from rejoinder.text.names import first_name


@dataclass(frozen=True, slots=True, eq=False)
class Query:
    terms: Terms
    stars: int  # 0 if unknown
    named: bool

    @classmethod
    def of(cls, review: Review) -> Self:
        named = first_name(review.author) is not None
        return cls(terms_of(review.full_text), review.rating or 0, named)


@dataclass(frozen=True, slots=True, eq=False)
class PastReply:
    review_id: str
    query: Query
    template: str
