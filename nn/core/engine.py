"""What a decoder is given and gives back, whichever device it runs on. None of it needs torch."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple, Protocol, Self

from nn.core.vocabulary import MAX_TOKENS, AppVocabulary
from nn.history.past_replies import Query
from nn.history.retrieval import Retrieved

ATTRIBUTES = 128
EVIDENCE = 4
_NAMED = 7  # Attributes 1 to 6 are the stars.
FIRST_FREE_ATTRIBUTE = 9


@dataclass(frozen=True, slots=True)
class Prompt:
    """All that CoRe is told about one review."""

    terms: Sequence[int]
    attributes: Sequence[int]
    replies: Sequence[str]
    evidence: Sequence[Sequence[float]]  # [reply, EVIDENCE]

    @classmethod
    def of(cls, query: Query, hits: Sequence[Retrieved]) -> Self:
        evidence = [
            (m.cosine, m.votes, m.votes**0.5, float(m.past_reply.query.stars == query.stars))
            for m in hits
        ]
        return cls(
            terms=query.terms[:MAX_TOKENS].tolist(),
            attributes=(1 + query.stars, _NAMED + query.named),
            replies=[hit.past_reply.template for hit in hits],
            evidence=evidence,
        )


@dataclass(frozen=True)
class Decoded:
    template: str
    log_probability: float  # The mean for a token.
    finished: bool


class Job(NamedTuple):
    """One app's reviews."""

    prompts: Sequence[Prompt]
    app: AppVocabulary


class Engine(Protocol):
    """A tuned greedy decoder."""

    preferred_batch: int  # How many reviews it likes in one call.

    def write(self, jobs: Sequence[Job]) -> list[list[Decoded]]:
        """For each prompt of each job, what `decoding.greedy` writes, to within rounding."""
