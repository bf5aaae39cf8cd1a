"""Today's answer: a person's words for the reviews about one thing, until a set time."""

from dataclasses import dataclass
from datetime import datetime

from rejoinder.records import Review
from rejoinder.text.tokens import SLOT, sentences, without_contacts, words
from rejoinder.topics import Topic

_SHARED_WORDS = 0.7


@dataclass(frozen=True)
class Pin:
    app_id: str
    text: str
    until: datetime
    phrases: tuple[str, ...] = ()
    examples: tuple[Review, ...] = ()
    praise_too: bool = False
    actor: str = ""
    id: int = 0  # Until it is stored.
    topic: Topic | None = None

    def is_echoed_by(self, reply: str) -> bool:
        """Whether the reply has most of its words, however it was filled in or touched up."""
        always = "".join(part for part in sentences(self.text) if "{contact}" not in part)
        said = set(words(without_contacts(SLOT.sub("", always or self.text))))
        return len(said.intersection(words(reply))) > _SHARED_WORDS * len(said)
