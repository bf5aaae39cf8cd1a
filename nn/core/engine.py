"""What the writer asks of a tuned greedy decoder, whichever device it runs on."""

from collections.abc import Sequence
from typing import NamedTuple, Protocol

from nn.core.batch import Prompt
from nn.core.decoding import Decoded
from nn.core.vocabulary import AppVocabulary


class Job(NamedTuple):
    """One app's reviews."""

    prompts: Sequence[Prompt]
    app: AppVocabulary


class Engine(Protocol):
    appetite: int  # How many reviews it likes in one call.

    def write(self, jobs: Sequence[Job]) -> list[list[Decoded]]:
        """For each prompt of each job, what `decoding.greedy` writes, to within rounding."""
