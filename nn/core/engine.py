"""What a decoder is given and gives back, whichever device it runs on. None of it needs torch."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple, Protocol, Self

from nn.core.vocabulary import JOINT, MAX_TOKENS, AppVocabulary
from nn.history.past_replies import Query
from nn.history.retrieval import Retrieved, greeting_of, varied, wording_key
from rejoinder.settings.sections import TrainingSettings
from rejoinder.text.tokens import contacts, sentences

ATTRIBUTES = 128
EVIDENCE = 4
_NAMED = 7  # Attributes 1 to 6 are the stars.
_HAS_OPENING = 9
FIRST_FREE_ATTRIBUTE = 10
_OF_AN_OPENING = (0.0, 0.0, 0.0, -3.0)  # Evidence that no retrieved reply can have.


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

    def opening_with(self, opening: str) -> Self:
        """The replies give way to their closings. CoRe learns to copy the opening, and then to
        choose among those, or to end. Until it has, it goes on to the first."""
        closings = [JOINT + _closing(reply, opening) for reply in self.replies] or [JOINT]
        return replace(
            self,
            attributes=(*self.attributes, _HAS_OPENING),
            replies=[opening + closings[0], *closings[1:]],
            evidence=[_OF_AN_OPENING, *self.evidence[1:]],
        )


def _closing(reply: str, opening: str) -> str:
    """What follows its greeting, less a second contact, or a second "We're sorry"."""
    said, has_contact = set(map(_start, sentences(opening))), bool(contacts(opening))
    return "".join(
        sentence
        for sentence in sentences(reply.removeprefix(greeting_of(reply)))
        if _start(sentence) not in said and not (has_contact and contacts(sentence))
    )


def _start(sentence: str) -> tuple[str, ...]:
    return tuple(wording_key(sentence).split()[:2])


def shown_to_core(hits: Sequence[Retrieved], settings: TrainingSettings) -> Sequence[Retrieved]:
    count = settings.retrieved_replies
    return varied(hits, count) if settings.join_sentences else hits[:count]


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

    preferred_batch: int  # The most prompts that are worth putting together in one call.

    def write(self, jobs: Sequence[Job]) -> list[list[Decoded]]:
        """For each prompt of each job, what `decoding.greedy` writes, to within rounding."""
