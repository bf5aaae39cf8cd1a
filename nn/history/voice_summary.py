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
class VoiceItem:
    key: str
    text: str  # As it is most often written.
    uses: int
    is_stale: bool = False
    edit: Edit | None = None


@dataclass(frozen=True)
class VoiceSummary:
    """Both lists are commonest first. Contacts come from all of history, replies from its end."""

    pairs: int  # How many past replies there are; `voice show --json` prints this name.
    contacts: list[VoiceItem]
    replies: list[VoiceItem]

    def with_edits(self, voice: Voice, most_replies: int) -> Self:
        """Whatever was edited stays listed, however rare, so that the edit can be undone."""
        listed = {item.key for item in self.contacts}
        only_edited = [VoiceItem(key, key, 0) for key in voice.contacts if key not in listed]
        return replace(
            self,
            contacts=[
                replace(item, edit=voice.contacts.get(item.key))
                for item in self.contacts + only_edited
            ],
            replies=[
                replace(item, edit=voice.replies.get(item.key))
                for rank, item in enumerate(self.replies)
                if rank < most_replies or item.key in voice.replies
            ],
        )


def summarise_voice(answered: Sequence[Review], app: App, policy: AppPolicy) -> VoiceSummary:
    """`answered` are one app's, oldest first."""
    written = [review.reply or "" for review in answered]
    listed = {contact_key(c) for c in (*policy.contacts, *contacts(app.description))}
    stale = retired_contacts(written) - listed
    given = [
        item for text in written for item in {contact_key(c): c for c in contacts(text)}.items()
    ]
    in_history = _tally(given, stale)
    seen = {item.key for item in in_history}
    only_in_settings = {contact_key(c): c for c in (*policy.contacts, *contacts(policy.signature))}
    unused = [VoiceItem(key, text, 0) for key, text in only_in_settings.items() if key not in seen]
    past_replies = curate(answered[-_RECENT_REPLIES:], app, policy)
    replies = _tally(
        [(reply_key(past_reply.template), past_reply.template) for past_reply in past_replies]
    )
    return VoiceSummary(len(answered), in_history + unused, replies)


def _tally(said: Sequence[tuple[str, str]], stale: set[str] | None = None) -> list[VoiceItem]:
    spellings: dict[str, Counter[str]] = defaultdict(Counter)
    for key, text in said:
        spellings[key][text] += 1
    summary = [
        VoiceItem(key, counts.most_common(1)[0][0], counts.total(), key in (stale or ()))
        for key, counts in spellings.items()
    ]
    return sorted(summary, key=lambda item: -item.uses)
