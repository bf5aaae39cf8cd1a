"""From reviews to drafts: the candidates compete, the guards object, and the filter judges."""

from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Self

import numpy as np
from threadpoolctl import ThreadpoolController

from index.tfidf import Floats
from nn.answers.index import KeptVectors
from nn.answers.matching import Matcher
from nn.answers.meaning import Certainty
from nn.device import Placement, pick_gpu
from nn.drafting.candidates import CandidateFinder, Policies
from nn.drafting.context import ReviewContext
from nn.drafting.groups import rows_in_groups
from nn.drafting.prewritten import with_prewritten
from nn.drafting.writer_sources import for_the_writer
from nn.filter.refitting import RefittedFilter
from nn.filter.signals import CandidateSignals
from nn.filter.svm import DEFAULT_MIN_CONFIDENCE
from nn.guards.rules import draft_reasons, review_reasons
from nn.history.histories import HistoryOf
from nn.history.retrieval import wording_key
from nn.model_files import Model
from rejoinder.model_folders import Manifest, verify
from rejoinder.reading import Correction
from rejoinder.reasons import Reason
from rejoinder.records import (
    Basis,
    BasisKind,
    Candidate,
    Choice,
    Review,
    ReviewKey,
    SimilarReview,
    Source,
)
from rejoinder.settings.policy import AppPolicy
from rejoinder.settings.sections import DraftingSettings
from rejoinder.text.slots import fill
from rejoinder.voice import Voice

_MOST_CANDIDATES = 4
_REWORDING = 0.8  # A candidate that is this much like a better one offers nothing.
_SIMILAR_REVIEWS = 4
_UNTRAINED_HISTORY = 20
_STOCK_USES = 3
_MUCH_THE_SAME = 0.5
_SURELY_SPECIFIC = 0.8
_LIKELY_FIT = 0.8  # Under this, words that the team never sent together come last.
# Reading it loads the lists of names and languages, which takes a second or two.
_TO_WARM_UP = Review(app_id="none", review_id="none", text="Thanks.", author="Kim Lee")

_thread_pools = cache(ThreadpoolController)


class Drafter:
    def __init__(self, model: Model, manifest: Manifest | None = None, beam_size: int = 1) -> None:
        self.model = model
        self.model_id = manifest.model_id if manifest else None
        self.history_cursor = manifest.history_cursor if manifest else 0
        self.finder = CandidateFinder(model, beam_size)
        self._matchers: dict[str, Matcher] = defaultdict(lambda: Matcher(self.finder.reader))
        self._kept_vectors: KeptVectors | None = None

    @classmethod
    def load(cls, folder: Path | None, settings: DraftingSettings) -> Self:
        """With no folder, it drafts from starters and from the replies that are added."""
        gpu = pick_gpu(settings.device)
        if folder is None:
            return cls(Model.untrained(gpu, settings.encoder))
        manifest = verify(folder)
        model = Model.load(folder, gpu, settings.encoder)
        if model.runner:
            model.runner.warm_up()
        drafter = cls(model, manifest, settings.beam_size)
        drafter.finder.reader.read([_TO_WARM_UP])
        return drafter

    @property
    def placement(self) -> Placement:
        has_encoder, has_decoder = self.finder.reader.has_encoder, bool(self.model.runner)
        return Placement.on(self.model.gpu, has_encoder=has_encoder, has_decoder=has_decoder)

    def apply_history_changes(
        self, added: Sequence[Review], retired: Collection[ReviewKey]
    ) -> None:
        self.finder.histories.apply_changes(added, retired)

    def set_voices(
        self, voices: Mapping[str, Voice], history_of: HistoryOf, kept: KeptVectors | None = None
    ) -> None:
        self.finder.histories.set_voices(voices, history_of)
        self._kept_vectors = kept

    def set_corrections(self, corrections: Sequence[Correction]) -> None:
        """All that stand, oldest first, in place of any earlier ones."""
        self.finder.reader.set_corrections(corrections)

    def apply_refit(self, shift: Sequence[float]) -> None:
        """Judge with a refit of the filter, in place of any earlier one."""
        self.model = replace(self.model, filter=RefittedFilter.of(self.model.filter, shift))

    def draft(self, reviews: Sequence[Review], policy: Policies) -> list[Choice]:
        return [choice for _, choice in self.draft_with_contexts(reviews, policy)]

    def draft_with_contexts(
        self, reviews: Sequence[Review], policies: Policies
    ) -> list[tuple[ReviewContext | None, Choice]]:
        """Each review's choice, in order, with its context if its app has history."""
        groups = list(rows_in_groups(reviews))
        voices = {app_id: self.finder.histories.voice(app_id) for app_id, _ in groups}
        policy_of = {app_id: voice.over(policies(app_id)) for app_id, voice in voices.items()}
        drafted: dict[int, tuple[ReviewContext | None, Choice]] = {}
        # The libraries' own threads would only take the second core from CoRe.
        with _thread_pools().limit(limits=1):
            has_answers = any(voice.answers for voice in voices.values())
            readings = self.finder.reader.read(reviews, with_tokens=has_answers)
            found = self.finder.contexts_of(readings, policy_of.__getitem__)
            for app_id, rows in groups:
                policy = policy_of[app_id]
                contexts: Sequence[ReviewContext | None]
                if self.finder.histories.of(app_id, policy):
                    contexts = known = next(found)
                    learned = self.choose(known, [context.templates() for context in known], policy)
                else:
                    contexts = [None] * len(rows)
                    learned = [Choice(model_id=self.model_id)] * len(rows)
                voice, matcher = voices[app_id], self._matchers[app_id]
                matcher.set_answers(voice.answers, self._kept_vectors)
                matches = matcher.match([readings[row] for row in rows], policy, Certainty.POSSIBLE)
                for row, context, match, choice in zip(
                    rows, contexts, matches, learned, strict=True
                ):
                    reading = readings[row]
                    final = with_prewritten(reading, context, match, choice, voice, policy)
                    if policy.has_writer:
                        nearest = matcher.nearest(reading, policy, match)
                        final = for_the_writer(final, reading, context, match, nearest)
                    drafted[row] = context, final.of(reading.stored())
        return [drafted[row] for row in range(len(reviews))]

    def choose(
        self,
        contexts: Sequence[ReviewContext],
        templates: Sequence[Sequence[str]],
        policy: AppPolicy,
    ) -> list[Choice]:
        """The best of each review's templates. The reviews are one app's."""
        if not any(templates):
            return [Choice(model_id=self.model_id)] * len(contexts)
        signals = CandidateSignals(contexts, templates, self.model.stats, self.model.reply_reader)
        ends = np.cumsum(list(map(len, templates)))[:-1]
        scores = np.array(self.model.filter.judge(np.concatenate(signals.signals())))
        judged = zip(contexts, templates, np.split(scores, ends, axis=1), strict=True)
        return [
            self._choose(*of_review, signals.similarities(number), policy)
            for number, of_review in enumerate(judged)
        ]

    def _choose(
        self,
        context: ReviewContext,
        templates: Sequence[str],
        scores: Floats,
        similarities: Floats,
        policy: AppPolicy,
    ) -> Choice:
        if not templates:
            return Choice(model_id=self.model_id)
        confidence, specific, merit = scores
        texts: dict[int, str] = {}
        faults: dict[int, list[Reason]] = {}

        def is_sound(n: int) -> bool:
            texts[n] = fill(templates[n], context.reading.review.author, signature=policy.signature)
            faults[n] = draft_reasons(templates[n], texts[n], context, policy)
            return not faults[n]

        threshold = (
            DEFAULT_MIN_CONFIDENCE if policy.min_confidence is None else policy.min_confidence
        )
        reasons = review_reasons(context, policy)
        # What may go out unread must be safe first. What a person will read may take a chance.
        safe = (confidence >= threshold) & (not reasons and not context.reading.risks)
        is_new = np.array([not context.history.has_said(template) for template in templates])
        is_doubtful = is_new & (confidence < _LIKELY_FIT)
        ranked: list[int] = np.lexsort((-merit, is_doubtful, ~safe)).tolist()
        kept: list[int] = []
        rewordings: list[list[bool]] = (similarities >= _REWORDING).tolist()
        for n in ranked:
            if not any(map(rewordings[n].__getitem__, kept)) and is_sound(n):
                kept.append(n)
            if len(kept) == _MOST_CANDIDATES:
                break
        kept = kept or [min(ranked, key=lambda n: _severity(faults[n]))]
        best = kept[0]
        reasons += faults[best]
        if confidence[best] < threshold:
            reasons.append(Reason.LOW_CONFIDENCE)
        if self.model.runner is None and not _is_safe_untrained(context, templates[best]):
            reasons.append(Reason.NO_MODEL)
        if context.reading.is_guess and not _is_stock_thanks(context, templates[best]):
            reasons += {Reason.NO_ENCODER}.difference(reasons)
        return Choice(
            candidates=tuple(_candidate(context, templates[n], texts[n]) for n in kept),
            reasons=tuple(reasons),
            confidence=round(float(confidence[best]), 4),
            similar_reviews=_similar_reviews(context, templates[best]),
            model_id=self.model_id,
            wants_writer=policy.has_writer and bool(specific[best] < _SURELY_SPECIFIC),
        )


def _candidate(context: ReviewContext, template: str, text: str) -> Candidate:
    """A copy of a past reply counts as retrieved, even if it was CoRe that made it."""
    if context.history.has_said(template):
        source, ids = Source.RETRIEVED, [context.history.last_sent_to(template)]
    else:
        source = Source.RETRIEVED if context.history.uses[wording_key(template)] else Source.CORE
        ids = [past_reply.review_id for past_reply in context.by_core.get(template, ())]
    rests_on = tuple(Basis(BasisKind.PAST_REPLY, id_) for id_ in dict.fromkeys(ids))
    return Candidate(text, source, rests_on)


def _is_safe_untrained(context: ReviewContext, template: str) -> bool:
    """Untrained, the filter knows no word's topic, so can't see a reply to something else.

    So the reply must be one that the team gives to many, or was given to much the same review.
    """
    if len(context.history.past_replies) < _UNTRAINED_HISTORY:
        return False
    said = wording_key(template)
    return _is_stock_thanks(context, template) or any(
        hit.cosine >= _MUCH_THE_SAME and wording_key(hit.past_reply.template) == said
        for hit in context.hits
    )


def _is_stock_thanks(context: ReviewContext, template: str) -> bool:
    uses = context.history.uses[wording_key(template)]
    return context.reading.is_plain_praise and uses >= _STOCK_USES


def _severity(faults: Sequence[Reason]) -> tuple[bool, int]:
    """When every candidate has a fault, a person should at least get a well-formed one."""
    return Reason.GARBLED in faults, len(faults)


def _similar_reviews(context: ReviewContext, chosen: str) -> tuple[SimilarReview, ...]:
    hits = [hit for hit in context.hits if hit.past_reply.template not in context.personal]
    hits.sort(key=lambda hit: hit.past_reply.template != chosen)
    return tuple(
        SimilarReview(m.past_reply.review_id, round(m.cosine, 3)) for m in hits[:_SIMILAR_REVIEWS]
    )
