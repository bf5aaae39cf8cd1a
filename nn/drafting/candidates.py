"""Finding each review's candidates: retrieving past replies, and having CoRe write one."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from weakref import WeakKeyDictionary

from nn.core.engine import Decoded, Job
from nn.core.runner import CoreRunner
from nn.core.vocabulary import JOINT, AppVocabulary
from nn.drafting.context import ReviewContext
from nn.drafting.groups import SearchedGroup, rows_in_groups
from nn.history.app_history import AppHistory
from nn.history.histories import Histories
from nn.history.openings import Openings
from nn.history.retrieval import wording_key
from nn.model_files import Model
from nn.reading.reader import Reader, ScoredReading
from rejoinder.records import Review
from rejoinder.settings.policy import AppPolicy
from rejoinder.voice import Voice

Policies = Callable[[str], AppPolicy]


class CandidateFinder:
    def __init__(self, model: Model, beam_size: int = 1) -> None:
        self._model = model
        self._beam_size = beam_size
        self.reader = Reader(model.reply_reader.encoder, model.stats, model.past_replies)
        self.histories = Histories(model)
        self._vocabularies = WeakKeyDictionary[AppHistory, AppVocabulary]()
        self._openings = WeakKeyDictionary[AppHistory, Openings]()

    def contexts_by_app(
        self, reviews: Sequence[Review], policies: Policies
    ) -> Iterator[list[ReviewContext]]:
        """The contexts of each of `rows_in_groups`, but for apps with no history."""
        return self.contexts_of(self.reader.read(reviews), policies)

    def contexts_of(
        self, readings: Sequence[ScoredReading], policies: Policies
    ) -> Iterator[list[ReviewContext]]:
        """CoRe decodes on its own thread: first while the later groups are searched, and then
        while the caller works on the earlier ones."""
        reviews = [reading.review for reading in readings]
        searched = (
            self._searched([readings[row] for row in rows], history)
            for app_id, rows in rows_in_groups(reviews)
            if (history := self.histories.of(app_id, policies(app_id)))
        )
        if (runner := self._model.runner) is None:
            for group in searched:
                yield self._without_personal(group.contexts())
            return
        started = [
            (group, runner.start(self._job(group, runner), self._beam_size)) for group in searched
        ]
        for group, decoding in started:
            app_id = group.history.app.app_id
            voiced = _voiced(decoding.result(), self.histories.voice(app_id), policies(app_id))
            yield self._without_personal(group.contexts(voiced))

    def _searched(self, readings: Sequence[ScoredReading], history: AppHistory) -> SearchedGroup:
        settings = self._model.runner.settings if self._model.runner else None
        if settings and settings.join_sentences and history not in self._openings:
            self._openings[history] = Openings(history.fitted, self._model.reply_reader)
        return SearchedGroup(readings, history, settings, self._openings.get(history))

    def _without_personal(self, contexts: list[ReviewContext]) -> list[ReviewContext]:
        """What can't be read must have been sent to several people."""
        reader, history = self._model.reply_reader, contexts[0].history
        personal: set[str] = set()
        contexts = [replace(context, personal=personal) for context in contexts]
        checked: set[str] = set()
        # Dropping one may uncover another with the same wording.
        while offered := {t for context in contexts for t in context.templates()} - checked:
            checked |= offered
            found = reader.personal(offered, history.sentence_usage.times_sent)
            found |= {
                t for t in offered if not reader.knows(t) and history.uses[wording_key(t)] < 2
            }
            if not found:
                break
            personal |= found
        return contexts

    def _job(self, group: SearchedGroup, runner: CoreRunner) -> Job:
        """A newer reply's own words can be copied from it, so the vocabulary needn't grow."""
        if (history := group.history) not in self._vocabularies:
            templates = (past_reply.template for past_reply in history.fitted)
            self._vocabularies[history] = AppVocabulary(
                runner.vocabulary, templates, history.app.description
            )
        return Job(group.prompts, self._vocabularies[history])


def _voiced(decoded: Sequence[Decoded], voice: Voice, policy: AppPolicy) -> list[Decoded | None]:
    """CoRe may also write from memory, or copy from the store description."""
    return [
        replace(written, template=template)
        if (template := voice.revised(written.template.replace(JOINT, ""), policy)) is not None
        else None
        for written in decoded
    ]
