"""Each app's history as it stands: a model's, less what was retired, with what was added since."""

from collections import defaultdict
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache, partial

import numpy as np

from nn.history.app_history import AppHistory
from nn.history.curation import curate, has_placeholder
from nn.history.past_replies import PastReply
from nn.model_files import Model
from rejoinder.records import App, Review, ReviewKey
from rejoinder.settings.policy import AppPolicy
from rejoinder.text.tokens import contact_key, contacts
from rejoinder.voice import Voice

HistoryOf = Callable[[str], Sequence[Review]]

_MOST_RECALLED = 500
_GROWTH = 64  # Weights are fitted again before a history has grown by one part in this many.


@dataclass
class _Kept:
    policy: AppPolicy
    revised: Callable[[str], str | None]
    history: AppHistory | None = None
    is_current: bool = False


class Histories:
    def __init__(self, model: Model) -> None:
        self._model = model
        self._added: dict[str, dict[str, Review]] = defaultdict(dict)
        self._replaced: dict[str, set[str]] = defaultdict(set)
        self._kept: dict[str, _Kept] = {}
        self._voices: Mapping[str, Voice] = {}
        self._history_of: HistoryOf = lambda _app_id: ()

    def voice(self, app_id: str) -> Voice:
        return self._voices.get(app_id) or Voice()

    def set_voices(self, voices: Mapping[str, Voice], history_of: HistoryOf) -> None:
        """`history_of` gives an app's whole history, for the replies that training left out."""
        for app_id in list(self._kept):
            old, new = self.voice(app_id), voices.get(app_id) or Voice()
            if (old.name, old.contacts, old.replies) != (new.name, new.contacts, new.replies):
                del self._kept[app_id]
        self._voices, self._history_of = voices, history_of

    def apply_changes(self, added: Sequence[Review], retired: Collection[ReviewKey]) -> None:
        """A review's added reply takes the place of any that it had."""
        for app_id, review_id in (*retired, *(review.key for review in added)):
            self._replaced[app_id].add(review_id)
            self._added[app_id].pop(review_id, None)
            if kept := self._kept.get(app_id):
                kept.is_current = False
        for review in added:
            self._added[review.app_id][review.review_id] = review

    def of(self, app_id: str, policy: AppPolicy) -> AppHistory | None:
        if app_id not in self._model.past_replies and app_id not in self._added:
            return None
        kept = self._kept.get(app_id)
        if kept is None or _curated_by(kept.policy) != _curated_by(policy):
            revised = cache(partial(_revised, voice=self.voice(app_id), policy=policy))
            kept = self._kept[app_id] = _Kept(policy, revised)
        if not kept.is_current:
            # Taken out first, so that a failure leaves no half-changed history behind.
            old, kept.history = kept.history, None
            kept.history, kept.is_current = self._brought_up_to_date(old, app_id, kept), True
        return kept.history

    def _brought_up_to_date(
        self, history: AppHistory | None, app_id: str, kept: _Kept
    ) -> AppHistory | None:
        voice, replaced = self.voice(app_id), self._replaced[app_id]
        app = self._model.apps.get(app_id) or App(app_id=app_id, name=voice.name)
        learned = self._model.past_replies.get(app_id, ())
        learned = [one for one in learned if one.review_id not in replaced]
        changes = [*self._recalled(app_id, learned), *self._added[app_id].values()]
        added = curate(changes, app, voice.for_curating(kept.policy))
        # Retrieval, CoRe's sources and the guards all read these, so they change as one.
        past_replies = [
            one if template == one.template else replace(one, template=template)
            for one in (*learned, *added)
            if (template := kept.revised(one.template))
        ]
        if not past_replies:
            return None
        fitted = _to_fit(len(past_replies), len(added))
        if not (history and len(history.fitted) == fitted and _begins(past_replies, history)):
            history = AppHistory(app, past_replies[:fitted], self._model.stats, self._model.gpu)
        if newer := past_replies[len(history.past_replies) :]:
            history.add(newer)
        return history

    def _recalled(self, app_id: str, learned: Sequence[PastReply]) -> list[Review]:
        """The replies with a contact which training took for stale, and the team still wants."""
        wanted = set(self.voice(app_id).wanted_contacts)
        if wanted:
            wanted -= {contact_key(c) for t in {e.template for e in learned} for c in contacts(t)}
        if not wanted or app_id not in self._model.past_replies:
            return []
        return [
            review
            for review in self._history_of(app_id)
            if review.review_id not in self._replaced[app_id]
            and not wanted.isdisjoint(map(contact_key, contacts(review.reply or "")))
        ][-_MOST_RECALLED:]


def _to_fit(size: int, added: int) -> int:
    """It depends on the sizes alone, so a process that has just started agrees with an old one."""
    step = 1 << max(0, (size // _GROWTH).bit_length() - 1)
    return size - min(added, size % step)


def _begins(past_replies: Sequence[PastReply], history: AppHistory) -> bool:
    """Whether the history has the first of these, and no others."""
    pairs = zip(past_replies, history.past_replies, strict=False)
    return len(history.past_replies) <= len(past_replies) and all(
        new is old or _is_same(new, old) for new, old in pairs
    )


def _is_same(new: PastReply, old: PastReply) -> bool:
    facts = [(one.review_id, one.template, one.query.stars) for one in (new, old)]
    return facts[0] == facts[1] and np.array_equal(new.query.terms, old.query.terms)


def _curated_by(policy: AppPolicy) -> object:
    """The settings that an app's history depends on."""
    return policy.contacts, policy.allow_rating_requests, policy.guards_off


def _revised(template: str, voice: Voice, policy: AppPolicy) -> str | None:
    if has_placeholder(template):  # An older model may have learned it.
        return None
    return voice.revised(template, policy) if voice.contacts or voice.replies else template
