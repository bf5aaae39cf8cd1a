"""A review with all that was found and written for it: the material for a decision."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from operator import attrgetter

from nn.core.engine import Decoded
from nn.history.app_history import AppHistory
from nn.history.retrieval import Retrieved, wording_key
from nn.reading.reader import ScoredReading
from rejoinder.reading import Act

_MOST_VOTED = 14
_MOST_VOTED_FOR_PRAISE = 7
_CLOSEST = 4
_COSINE: Callable[[Retrieved], float] = attrgetter("cosine")


@dataclass(frozen=True, slots=True)
class ReviewContext:
    reading: ScoredReading
    history: AppHistory
    hits: Sequence[Retrieved]
    decoded: Decoded | None
    on_topic: Sequence[str]
    personal: Collection[str] = ()  # Replies that are never offered.

    @property
    def closest(self) -> float:
        return max(map(_COSINE, self.hits), default=0.0)

    def retrieved(self) -> list[str]:
        """The likeliest replies, those to the closest reviews or on topic, and the stock ones."""
        closest = sorted(self.hits, key=_COSINE, reverse=True)[:_CLOSEST]
        voted = self.hits[: _MOST_VOTED_FOR_PRAISE if self.reading.is_plain_praise else _MOST_VOTED]
        templates = [*(hit.past_reply.template for hit in (*voted, *closest)), *self.on_topic]
        is_happy = Act.PRAISES in self.reading.acts and Act.COMPLAINS not in self.reading.acts
        templates += self.history.stock_replies(self.reading.query.stars, is_happy)
        return _distinct([template for template in templates if template not in self.personal])

    def templates(self) -> list[str]:
        """The templates that compete. CoRe's comes first, and stands for a retrieved twin."""
        if self.decoded is None or self.decoded.template in self.personal:
            return self.retrieved()
        if not self.history.is_fluent(self.decoded.template):
            return [self.decoded.template, *self.retrieved()]
        return _distinct([self.decoded.template, *self.retrieved()])


def _distinct(templates: Sequence[str]) -> list[str]:
    first: dict[str, str] = {}
    for template in templates:
        first.setdefault(wording_key(template), template)
    return list(first.values())
