"""Previewing a pin, and giving it to the reviews that already wait."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime, timedelta
from typing import TYPE_CHECKING

from nn.drafting.pin_matching import is_about, is_pinned
from ops.actions.preview import app_states
from ops.actions.voice import VoiceEditor
from rejoinder.errors import UserError
from rejoinder.ledger import Entry, Ledger
from rejoinder.records import Decision, ReviewKey
from rejoinder.routing import route
from rejoinder.settings import Settings
from rejoinder.text.tokens import tidied
from rejoinder.topics import resolve
from rejoinder.voice import Pin
from workers.models.publishing import Models
from workers.stages.sweep import clear_ended_pins

if TYPE_CHECKING:
    from nn.reading.reader import ScoredReading

_LONGEST = timedelta(days=30)
_MOST_CUES = 20
_LONGEST_PHRASE = 200
_DURATION = re.compile(r"(\d{1,7}) ?([smhd])")
_SECONDS = {"s": 1, "m": 60, "h": 3_600, "d": 86_400}


@dataclass(frozen=True)
class Matched:
    entry: Entry
    decision: Decision
    is_left_alone: bool = False


def make_pin(
    settings: Settings,
    ledger: Ledger,
    app_id: str,
    text: str,
    *,
    phrases: Sequence[str],
    example_ids: Sequence[str],
    lasts: str,
    praise_too: bool,
    actor: str,
    topic: str = "",
) -> Pin:
    """Checks what a person gave, and stores nothing."""
    text = VoiceEditor(settings, ledger, app_id, actor).checked(text)
    phrases = list(dict.fromkeys(filter(None, map(tidied, phrases))))
    keys = [ReviewKey(app_id, id_) for id_ in dict.fromkeys(map(tidied, example_ids)) if id_]
    about = resolve(ledger.topics.all(app_id), topic) if topic else None
    if not (phrases or keys or about) or len(phrases) + len(keys) > _MOST_CUES:
        raise UserError(f"Give a topic, or from 1 to {_MOST_CUES} phrases or example reviews.")
    if any(len(phrase) > _LONGEST_PHRASE for phrase in phrases):
        raise UserError(f"A phrase may have at most {_LONGEST_PHRASE} characters.")
    found = ledger.reviews.get_many(keys)
    for key in keys:
        if key not in found or found[key].review.synthetic or not found[key].review.full_text:
            raise UserError(f"There is no review {key.review_id} of {app_id} with words to match.")
    examples = tuple(found[key].review for key in keys)
    return Pin(app_id, text, _end(lasts), tuple(phrases), examples, praise_too, actor, topic=about)


def preview(settings: Settings, ledger: Ledger, pin: Pin) -> list[Matched]:
    """The waiting reviews that the pin is for, each with the decision that it would get."""
    from nn.drafting.prewritten import pinned

    if not (waiting := _waiting_for(settings, ledger, pin)):
        return []
    free = _free_for(ledger, pin)
    app = app_states(settings, ledger, [pin.app_id])[pin.app_id]
    app = replace(app, voice=replace(app.voice, pins=(pin, *app.voice.pins)))
    matched = []
    for entry, reading in waiting:
        if entry.review.review_id in free:
            choice = pinned(pin, reading, app.voice, app.voice.over(app.policy))
            choice = choice.of(reading.stored())
            matched.append(Matched(entry, route(entry.review, choice, app, entry.stored)))
        else:
            as_it_is = replace(entry.decision or Decision(), reasons=entry.reasons)
            matched.append(Matched(entry, as_it_is, is_left_alone=True))
    return matched


def apply(settings: Settings, ledger: Ledger, pin: Pin) -> tuple[int, int]:
    """Put it in force. Gives its id, and how many waiting reviews will get a new draft."""
    id_ = ledger.pins.add(pin)
    waiting, free = _waiting_for(settings, ledger, pin), _free_for(ledger, pin)
    entries = [entry for entry, _ in waiting if entry.review.review_id in free]
    return id_, ledger.redrafting.redraft(entries, f"Pin {id_} matches it.", even_if_open=True)


def end(ledger: Ledger, id_: int) -> int:
    """Says how many reviews it was taken from, in the queue or on the way out."""
    ledger.pins.end(id_)
    return clear_ended_pins(ledger)


def _free_for(ledger: Ledger, pin: Pin) -> set[str]:
    examples = [example.review_id for example in pin.examples]
    return ledger.redrafting.free(pin.app_id, pin.actor, examples)


def _waiting_for(
    settings: Settings, ledger: Ledger, pin: Pin
) -> list[tuple[Entry, "ScoredReading"]]:
    """A pin's reply depends on the model only for the reading, so the rest of it isn't loaded."""
    from index.encoder import open_encoder
    from nn.reading.reader import Reader
    from nn.reading.word_stats import WordStats

    entries = [e for e in ledger.redrafting.entries(pin.app_id) if is_about(e.review, pin)]
    if not entries:
        return []
    folder = Models(settings, ledger).current()
    stats = WordStats.load(folder) if folder else WordStats.blank()
    reader = Reader(open_encoder(settings.drafting.encoder), stats)
    reader.set_corrections([one for one in ledger.corrections.all() if one.app_id == pin.app_id])
    readings = zip(entries, reader.read([entry.review for entry in entries]), strict=True)
    return [(entry, read) for entry, read in readings if is_pinned(entry.review, read, pin)]


def _end(lasts: str) -> datetime:
    if given := _DURATION.fullmatch(lasts.strip().lower()):
        duration = timedelta(seconds=int(given[1]) * _SECONDS[given[2]])
        if timedelta(0) < duration <= _LONGEST:
            return datetime.now(UTC) + duration
    raise UserError(f"Say how long it lasts, such as 90m, 12h or 3d: at most {_LONGEST.days}d.")
