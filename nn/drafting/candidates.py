"""Retrieving and decoding for reviews, from a model's history and what was laid over it."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import replace

from nn.core.engine import Decoded, Job
from nn.core.runner import Writer
from nn.core.vocabulary import AppVocabulary
from nn.drafting.context import Case
from nn.drafting.groups import SearchedGroup, in_waves, rows_in_groups
from nn.history.app_history import AppHistory
from nn.history.curation import curate
from nn.history.past_replies import Example
from nn.model_files import Model
from nn.reading.reader import read
from rejoinder.records import App, Review, ReviewKey
from rejoinder.settings.policy import AppPolicy
from rejoinder.text.tokens import contact_key, contacts
from rejoinder.voice import Voice

Policies = Callable[[str], AppPolicy]
PairsOf = Callable[[str], Sequence[Review]]

_MOST_RECALLED = 500


class Casework:
    def __init__(self, model: Model, beam_size: int = 1) -> None:
        self._model = model
        self._beam_size = beam_size
        self._added: dict[str, dict[str, Review]] = defaultdict(dict)
        self._replaced: dict[str, set[str]] = defaultdict(set)
        self._histories: dict[str, AppHistory | None] = {}
        self._vocabularies: dict[str, AppVocabulary] = {}
        self._voices: Mapping[str, Voice] = {}
        self._pairs_of: PairsOf = lambda _app_id: ()
        self._policies: dict[str, AppPolicy] = {}

    def voice(self, app_id: str) -> Voice:
        return self._voices.get(app_id) or Voice()

    def speak_in(self, voices: Mapping[str, Voice], pairs_of: PairsOf) -> None:
        """`pairs_of` gives an app's whole history, for the replies that training left out."""
        for app_id in list(self._histories):
            old, new = self.voice(app_id), voices.get(app_id) or Voice()
            if (old.name, old.contacts, old.replies) != (new.name, new.contacts, new.replies):
                self._forget(app_id)
        self._voices, self._pairs_of = voices, pairs_of

    def lay_over(self, added: Sequence[Review], retired: Collection[ReviewKey]) -> None:
        """A review's added reply takes the place of any that it had."""
        for app_id, review_id in (*retired, *(pair.key for pair in added)):
            self._replaced[app_id].add(review_id)
            self._added[app_id].pop(review_id, None)
            self._forget(app_id)
        for pair in added:
            self._added[pair.app_id][pair.review_id] = pair

    def history(self, app_id: str, policy: AppPolicy) -> AppHistory | None:
        if app_id not in self._model.examples and app_id not in self._added:
            return None
        if app_id not in self._histories:
            voice = self.voice(app_id)
            app = self._model.apps.get(app_id) or App(app_id=app_id, name=voice.name)
            self._policies[app_id] = policy
            replaced = self._replaced[app_id]
            examples = [
                e for e in self._model.examples.get(app_id, ()) if e.review_id not in replaced
            ]
            laid_over = [*self._recalled(app_id, examples), *self._added[app_id].values()]
            examples += curate(laid_over, app, voice.for_curating(policy))
            # Retrieval, CoRe's sources and the guards all read these, so they change as one.
            examples = _revised(examples, voice, policy)
            gpu = self._model.writer.gpu if self._model.writer else None
            history = AppHistory(app, examples, self._model.stats, gpu) if examples else None
            self._histories[app_id] = history
        return self._histories[app_id]

    def cases_by_app(self, reviews: Sequence[Review], policies: Policies) -> Iterator[list[Case]]:
        """The cases of each of `rows_in_groups`, but for apps with no history.

        CoRe decodes on its own thread: first while the later groups are searched, and then while
        the caller works on the earlier ones.
        """
        searched = (
            SearchedGroup(read([reviews[row] for row in rows], self._model.stats), history)
            for app_id, rows in rows_in_groups(reviews)
            if (history := self.history(app_id, policies(app_id)))
        )
        if (writer := self._model.writer) is None:
            yield from (group.cases([None] * len(group.queries)) for group in searched)
            return
        started = [
            (wave, writer.start([self._job(group, writer) for group in wave], self._beam_size))
            for wave in in_waves(searched, writer.engine.appetite)
        ]
        for wave, decoding in started:
            for group, decoded in zip(wave, decoding.result(), strict=True):
                yield group.cases(self._voiced(decoded, group.history.app.app_id))

    def _forget(self, app_id: str) -> None:
        self._histories.pop(app_id, None)
        self._vocabularies.pop(app_id, None)

    def _recalled(self, app_id: str, learned: Sequence[Example]) -> list[Review]:
        """The pairs that give a contact which training took for stale, and the team still wants."""
        wanted = set(self.voice(app_id).wanted_contacts)
        if wanted:
            wanted -= {contact_key(c) for t in {e.template for e in learned} for c in contacts(t)}
        if not wanted or app_id not in self._model.examples:
            return []
        return [
            pair
            for pair in self._pairs_of(app_id)
            if pair.review_id not in self._replaced[app_id]
            and not wanted.isdisjoint(map(contact_key, contacts(pair.reply or "")))
        ][-_MOST_RECALLED:]

    def _job(self, group: SearchedGroup, writer: Writer) -> Job:
        app = group.history.app
        if app.app_id not in self._vocabularies:
            templates = (example.template for example in group.history.examples)
            self._vocabularies[app.app_id] = AppVocabulary(
                writer.vocabulary, templates, app.description
            )
        return Job(group.prompts(writer.settings.retrieved_replies), self._vocabularies[app.app_id])

    def _voiced(self, decoded: Sequence[Decoded], app_id: str) -> list[Decoded | None]:
        """CoRe may also write from memory, or copy from the store description."""
        voice, policy = self.voice(app_id), self._policies[app_id]
        return [
            replace(written, template=template)
            if (template := voice.revised(written.template, policy)) is not None
            else None
            for written in decoded
        ]


def _revised(examples: list[Example], voice: Voice, policy: AppPolicy) -> list[Example]:
    if not (voice.contacts or voice.replies):
        return examples
    revised = {old: voice.revised(old, policy) for old in {e.template for e in examples}}
    return [replace(e, template=new) for e in examples if (new := revised[e.template])]
