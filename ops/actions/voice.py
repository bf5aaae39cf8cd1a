"""Changing an app's voice, for the desk and the command line. Waiting drafts change with it."""

from dataclasses import replace

from nn.history.voice_summary import VoiceSummary, summarise_voice
from rejoinder.errors import UserError
from rejoinder.ledger import Entry, Filter, Ledger
from rejoinder.reasons import Reason
from rejoinder.records import App, Candidate, Review
from rejoinder.reply_check import checked_reply
from rejoinder.settings import Settings
from rejoinder.settings.policy import AppPolicy
from rejoinder.text.tokens import SLOT, contact_key, is_contact, tidied, without_contacts, words
from rejoinder.voice import Action, Edit, Starter, Subject, Voice, reply_key

_SLOTS = ("{name}", "{app}", "{contact}")
_LONGEST_CONTACT = 300
_LONGEST_TEMPLATE = 6_000


class VoiceEditor:
    """Each edit says how many waiting reviews' drafts it changed."""

    def __init__(self, settings: Settings, ledger: Ledger, app_id: str, actor: str) -> None:
        self._ledger = ledger
        self._app = known_app(settings, ledger, app_id)
        self._policy = settings.policy(app_id)
        self._actor = actor

    def voice(self) -> Voice:
        return self._ledger.voices.of(self._app.app_id)

    def summary(self) -> VoiceSummary:
        answered = self._ledger.history.of_app(self._app.app_id)
        return summarise_voice(answered, self._app, self.voice().for_curating(self._policy))

    def edit_contact(self, contact: str, action: Action, new: str = "") -> int:
        key = contact_key(_checked_contact(contact))
        new = _checked_contact(new) if action is Action.REPLACE else ""
        if new and contact_key(new) == key:
            raise UserError(f"{new} is the same contact. Give the one that takes its place.")
        before = self.voice()
        self._store(Subject.CONTACT, key, action, new)
        if action is Action.KEEP:
            return 0
        self._ledger.router.recheck(self._app.app_id, "Its contact has changed.", self._actor)
        earlier = before.contacts.get(key)
        # Waiting drafts give what it was last replaced by, if this corrects that edit.
        keys = {key, contact_key(earlier.text)} if earlier and earlier.text else {key}
        change = Voice(contacts=dict.fromkeys(keys - {contact_key(new)}, Edit(action, new)))

        def restated(candidate: Candidate, _author: str) -> Candidate | None:
            text = change.with_new_contacts(candidate.text)
            return None if change.dropped_contacts(text) else replace(candidate, text=text)

        return self._ledger.redrafting.restate(self._app.app_id, restated)

    def edit_reply(self, key: str, action: Action, new: str = "") -> int:
        """`key` is from `habits`."""
        before = self.voice()
        old = [item.text for item in self.summary().replies if item.key == key]
        if not old and key not in before.replies:
            raise UserError(f"{self._app.app_id} has no reply {key}. See `voice show`.")
        new = self.checked(new) if action is Action.REPLACE else ""
        self._store(Subject.REPLY, key, action, new)
        if action is Action.KEEP:
            return 0
        if (earlier := before.replies.get(key)) and earlier.text:
            old.append(earlier.text)
        return self._swap(old, new)

    def edit_starter(self, starter: Starter, new: str | None) -> int:
        """None brings back the first words. Words that nobody has approved are held."""
        old = self.voice().starter(starter)
        new = starter.default if new is None else self.checked(new)
        action = None if new == starter.default else Action.REPLACE
        self._store(Subject.STARTER, starter, action, new)
        return self._swap([old], new) if new != old else 0

    def approve_starter(self, starter: Starter) -> None:
        template = self.voice().starter(starter)
        self._ledger.voices.approve_starter(self._app.app_id, template, self._actor)

    def withdraw_starter(self, starter: Starter) -> None:
        self._ledger.voices.withdraw_starter(self._app.app_id, self.voice().starter(starter))

    def release_starters(self) -> int:
        """Have the reviews decided again that wait only for a starter which is now approved."""
        ready = self.waiting_for_approved_starters()
        return self._ledger.redrafting.redraft(ready, "Its starter reply was approved.")

    def waiting_for_approved_starters(self) -> list[Entry]:
        voice = self.voice()
        if not voice.approved:
            return []
        return [
            entry
            for entry in self._ledger.redrafting.entries(self._app.app_id, Reason.NEW_STARTER)
            if set(entry.reasons) - {Reason.NO_HISTORY} == {Reason.NEW_STARTER}
            and any(
                entry.draft_text == voice.reply(template, entry.review.author, self._policy)
                for template in voice.approved
            )
        ]

    def checked(self, template: str) -> str:
        """The template, tidied, if it can be posted as it stands."""
        template = tidied(template)
        if not words(SLOT.sub("", template)) or len(template) > _LONGEST_TEMPLATE:
            raise UserError(f"Write a reply of at most {_LONGEST_TEMPLATE:,} characters.")
        if unknown := [slot for slot in SLOT.findall(template) if slot not in _SLOTS]:
            raise UserError(f"Nothing would fill {unknown[0]}. The slots are {', '.join(_SLOTS)}.")
        voice = self.voice()
        text = voice.reply(template, "", self._policy)
        if "{contact}" in text:
            raise UserError("The app has no contact in the settings. Write one in the reply.")
        checked_reply(text, self._limit(), voice)
        return template

    def _limit(self) -> int:
        app_id = self._app.app_id
        latest = self._ledger.browse.page(Filter(app_id=app_id), 1)
        anyone = latest[0].review if latest else Review(app_id=app_id, review_id="any", text="")
        return self._policy.reply_limit(anyone)

    def _store(self, subject: Subject, key: str, action: Action | None, text: str) -> None:
        edit = Edit(action, text) if action else None
        self._ledger.voices.edit(self._app.app_id, subject, key, edit, self._actor)

    def _swap(self, old: list[str], new: str) -> int:
        voice, policy = self.voice(), self._policy

        def restated(candidate: Candidate, author: str) -> Candidate | None:
            if not any(_says(candidate.text, template, author, voice, policy) for template in old):
                return candidate
            return replace(candidate, text=voice.reply(new, author, policy), id="") if new else None

        return self._ledger.redrafting.restate(self._app.app_id, restated)


def _says(text: str, template: str, author: str, voice: Voice, policy: AppPolicy) -> bool:
    """Whether a draft is this template, however it greets the author."""

    def key(reply: str) -> str:
        said = words(without_contacts(reply))
        return reply_key(" ".join(word for word in said if word not in theirs))

    theirs = set(words(author))
    return key(text) == key(voice.reply(template, author, policy))


def known_app(settings: Settings, ledger: Ledger, app_id: str) -> App:
    """A misspelt id would take edits that reach no review."""
    if app := next((app for app in ledger.apps.all() if app.app_id == app_id), None):
        return app
    if app_id in settings.apps or app_id in ledger.reviews.app_ids():
        return App(app_id=app_id)
    raise UserError(f"There is no app {app_id}. Name it in the settings, or bring in its reviews.")


def _checked_contact(contact: str) -> str:
    contact = tidied(contact)
    if len(contact) > _LONGEST_CONTACT or not is_contact(contact):
        raise UserError(f'"{contact[:60]}" isn\'t one e-mail address, link or phone number.')
    return contact
