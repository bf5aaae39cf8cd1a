"""What an app's history would have the model say, laid out for the team to look over."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

from nn.history.curation import curate, retired_contacts
from rejoinder.records import App, Review
from rejoinder.settings.policy import AppPolicy
from rejoinder.text.tokens import contact_key, contacts
from rejoinder.voice import Edit, Voice, reply_key

_RECENT_REPLIES = 3_000


@dataclass(frozen=True)
class Habit:
    key: str
    text: str  # As it is most often written.
    uses: int
    is_stale: bool = False
    edit: Edit | None = None


@dataclass(frozen=True)
class Habits:
    """Both lists are commonest first. Contacts come from all of history, replies from its end."""

    pairs: int
    contacts: list[Habit]
    replies: list[Habit]

    def with_edits(self, voice: Voice, most_replies: int) -> Self:
        """Whatever was edited stays listed, however rare, so that the edit can be undone."""
        listed = {habit.key for habit in self.contacts}
        only_edited = [Habit(key, key, 0) for key in voice.contacts if key not in listed]
        return replace(
            self,
            contacts=[
                replace(habit, edit=voice.contacts.get(habit.key))
                for habit in self.contacts + only_edited
            ],
            replies=[
                replace(habit, edit=voice.replies.get(habit.key))
                for rank, habit in enumerate(self.replies)
                if rank < most_replies or habit.key in voice.replies
            ],
        )


def habits_of(pairs: Sequence[Review], app: App, policy: AppPolicy) -> Habits:
    """`pairs` are one app's, oldest first."""
    written = [pair.reply or "" for pair in pairs]
    listed = {contact_key(c) for c in (*policy.contacts, *contacts(app.description))}
    stale = retired_contacts(written) - listed
    given = [
        item for text in written for item in {contact_key(c): c for c in contacts(text)}.items()
    ]
    in_history = _tally(given, stale)
    seen = {habit.key for habit in in_history}
    only_in_settings = {contact_key(c): c for c in (*policy.contacts, *contacts(policy.signature))}
    unused = [Habit(key, text, 0) for key, text in only_in_settings.items() if key not in seen]
    examples = curate(pairs[-_RECENT_REPLIES:], app, policy)
    replies = _tally([(reply_key(example.template), example.template) for example in examples])
    return Habits(len(pairs), in_history + unused, replies)


def _tally(said: Sequence[tuple[str, str]], stale: set[str] | None = None) -> list[Habit]:
    spellings: dict[str, Counter[str]] = defaultdict(Counter)
    for key, text in said:
        spellings[key][text] += 1
    habits = [
        Habit(key, counts.most_common(1)[0][0], counts.total(), key in (stale or ()))
        for key, counts in spellings.items()
    ]
    return sorted(habits, key=lambda habit: -habit.uses)
