"""Today's answer: a person's words for the reviews about one thing, until a set time."""

from dataclasses import dataclass
from datetime import datetime

from rejoinder.records import Review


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
