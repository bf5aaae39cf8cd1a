"""The stand-in, with decisions that weigh in the ledger what the real model's do."""

import os
import random
import secrets

from rejoinder.reading import SUBJECTS, Act, Finding, Reading
from rejoinder.reasons import Reason
from rejoinder.records import Basis, BasisKind, Candidate, Choice, Review, SimilarReview, Source
from tests.support.sleeping_command import StandIn, main

MODEL_ID = "stand-in"
_SENSITIVE_SHARE, _DOUBTED_SHARE = 0.09, 0.27
_SUBJECTS = list(SUBJECTS)
_REPLIES = (
    "Thank you for taking the time to write. We are glad to hear how the app works for you, and "
    "we have passed your words on to the team that builds it.",
    "We are sorry about the trouble. Please open the settings, choose Help and tell us what "
    "happened, so that our support people can look into your case.",
    "Your feedback means a lot to everyone here! If anything could be better, let us know, since "
    "many of our improvements began as a suggestion like yours.",
)


class Lifelike(StandIn):
    def _decide(self, review: Review) -> Choice:
        luck, length = random.random(), len(review.full_text)
        is_doubted = luck < _DOUBTED_SHARE
        reading = Reading(
            "en",
            tuple(Finding(id_, 0, length) for id_ in random.sample(_SUBJECTS, 1 + is_doubted)),
            (Finding(Reason.MONEY, 0, length),) if luck > 1 - _SENSITIVE_SHARE else (),
            frozenset([Act.COMPLAINS if is_doubted else Act.PRAISES]),
        )
        return Choice(
            tuple(map(_candidate, _REPLIES)),
            (Reason.LOW_CONFIDENCE,) if is_doubted else (),
            confidence=round(luck, 4),
            similar_reviews=tuple(SimilarReview(_an_id(), round(luck, 3)) for _ in range(3)),
            model_id=MODEL_ID,
        ).of(reading)


def _candidate(reply: str) -> Candidate:
    past_reply = Basis(BasisKind.PAST_REPLY, _an_id())
    return Candidate(f"{reply} {secrets.token_hex(16)}", Source.RETRIEVED, (past_reply,))


def _an_id() -> str:
    return f"{random.getrandbits(64):016x}"


def load_word_lists() -> None:
    """A real drafter starts with them. Loaded at a first surge, they would pass for a leak."""
    from nn.topics.corpus import read_corpus

    read_corpus([Review(app_id="app", review_id="1", author="Ida", text=f"Ida: {_REPLIES[0]}")], 1)


if __name__ == "__main__":
    if os.environ.get("STAND_IN_WORD_LISTS"):
        load_word_lists()
    main(Lifelike)
