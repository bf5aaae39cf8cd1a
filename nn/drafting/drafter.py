"""From reviews to decisions: the options compete, the guards veto, and the filter judges."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Self

import numpy as np
from threadpoolctl import ThreadpoolController

from index.tfidf import Floats
from nn.device import pick_gpu
from nn.drafting.candidates import Casework, PairsOf, Policies
from nn.drafting.context import Case
from nn.drafting.groups import rows_in_groups
from nn.drafting.prewritten import with_script
from nn.filter.refitting import Tightened
from nn.filter.signals import Pairs
from nn.filter.svm import DEFAULT_MIN_CONFIDENCE
from nn.guards.rules import draft_reasons, review_reasons
from nn.history.retrieval import gist
from nn.model_files import Model
from nn.reading.reader import read
from rejoinder.model_folders import Manifest, verify
from rejoinder.reasons import Reason
from rejoinder.records import Candidate, Decision, Precedent, Review, ReviewKey, Source
from rejoinder.settings.policy import AppPolicy
from rejoinder.settings.sections import DraftingSettings
from rejoinder.text.slots import fill
from rejoinder.voice import Voice

_ALTERNATIVES = 3
_REWORDING = 0.8  # An alternative that is this much like a better one offers nothing.
_PRECEDENTS = 4
_UNTRAINED_HISTORY = 20
_STOCK_USES = 3
_MUCH_THE_SAME = 0.5

_thread_pools = cache(ThreadpoolController)


class Drafter:
    def __init__(self, model: Model, manifest: Manifest | None = None, beam_size: int = 1) -> None:
        self.model = model
        self.model_id = manifest.model_id if manifest else None
        self.history_cursor = manifest.history_cursor if manifest else 0
        self._casework = Casework(model, beam_size)

    @classmethod
    def load(cls, folder: Path | None, settings: DraftingSettings) -> Self:
        """With no folder, it drafts from starters and from what is laid over it."""
        gpu = pick_gpu(settings.device)
        if folder is None:
            return cls(Model.untrained())
        manifest = verify(folder)
        model = Model.load(folder, gpu)
        if model.writer:
            model.writer.warm_up()
        return cls(model, manifest, settings.beam_size)

    def lay_over(self, added: Sequence[Review], retired: Collection[ReviewKey]) -> None:
        self._casework.lay_over(added, retired)

    def speak_in(self, voices: Mapping[str, Voice], pairs_of: PairsOf) -> None:
        self._casework.speak_in(voices, pairs_of)

    def tighten(self, shift: Sequence[float]) -> None:
        """Judge with a refit of the filter, in place of any earlier one."""
        self.model = replace(self.model, filter=Tightened.of(self.model.filter, shift))

    def draft(self, reviews: Sequence[Review], policy: Policies) -> list[Decision]:
        return [decision for _, decision in self.study(reviews, policy)]

    def study(
        self, reviews: Sequence[Review], policies: Policies
    ) -> list[tuple[Case | None, Decision]]:
        """Each review's decision, in order, with the case behind it if its app has history."""
        groups = list(rows_in_groups(reviews))
        voices = {app_id: self._casework.voice(app_id) for app_id, _ in groups}
        policy_of = {app_id: voice.over(policies(app_id)) for app_id, voice in voices.items()}
        found = self._casework.cases_by_app(reviews, policy_of.__getitem__)
        studied: dict[int, tuple[Case | None, Decision]] = {}
        # The libraries' own threads would only take the second core from CoRe.
        with _thread_pools().limit(limits=1):
            for app_id, rows in groups:
                policy = policy_of[app_id]
                cases: Sequence[Case | None]
                if self._casework.history(app_id, policy):
                    cases = known = next(found)
                    readings = [case.reading for case in known]
                    learned = self.decide(known, [case.options() for case in known], policy)
                else:
                    cases = [None] * len(rows)
                    readings = read([reviews[row] for row in rows], self.model.stats)
                    learned = [Decision(None, model_id=self.model_id)] * len(rows)
                for row, reading, case, decision in zip(
                    rows, readings, cases, learned, strict=True
                ):
                    final = with_script(reading, case, decision, voices[app_id], policy)
                    studied[row] = case, replace(final, is_praise=reading.is_plain_praise)
        return [studied[row] for row in range(len(reviews))]

    def decide(
        self, cases: Sequence[Case], options: Sequence[Sequence[str]], policy: AppPolicy
    ) -> list[Decision]:
        """The best of each case's options. The cases are one app's."""
        pairs = Pairs(cases, options, self.model.stats)
        ends = np.cumsum([len(of_case) for of_case in options])[:-1]
        confidence, merit = self.model.filter.judge(np.concatenate(pairs.signals()))
        judged = zip(cases, options, np.split(confidence, ends), np.split(merit, ends), strict=True)
        return [
            self._choose(*of_case, pairs.likenesses(number), policy)
            for number, of_case in enumerate(judged)
        ]

    def _choose(
        self,
        case: Case,
        options: Sequence[str],
        confidence: Floats,
        merit: Floats,
        likenesses: Floats,
        policy: AppPolicy,
    ) -> Decision:
        author, by_core = case.reading.review.author, case.decoded and case.decoded.template
        texts: dict[int, str] = {}
        faults: dict[int, list[Reason]] = {}

        def is_sound(option: int) -> bool:
            texts[option] = fill(options[option], author, signature=policy.signature)
            faults[option] = draft_reasons(options[option], texts[option], case, policy)
            return not faults[option]

        def candidate(option: int) -> Candidate:
            source = Source.CORE if options[option] == by_core else Source.RETRIEVED
            return Candidate(texts[option], source)

        threshold = (
            DEFAULT_MIN_CONFIDENCE if policy.min_confidence is None else policy.min_confidence
        )
        reasons = review_reasons(case, policy)
        # What may go out unread must be safe first. What a person will read may take a chance.
        safe = (confidence >= threshold) & (not reasons)
        ranked: list[int] = np.lexsort((-merit, ~safe)).tolist()
        sound: list[int] = []
        rewordings: list[list[bool]] = (likenesses >= _REWORDING).tolist()
        for option in ranked:
            if not any(map(rewordings[option].__getitem__, sound)) and is_sound(option):
                sound.append(option)
            if len(sound) > _ALTERNATIVES:
                break
        best, *others = sound or [min(ranked, key=lambda option: _gravity(faults[option]))]
        reasons += faults[best]
        if confidence[best] < threshold:
            reasons.append(Reason.LOW_CONFIDENCE)
        if self.model.writer is None and not _is_safe_untrained(case, options[best]):
            reasons.append(Reason.NO_MODEL)
        return Decision(
            draft=candidate(best),
            reasons=tuple(reasons),
            confidence=round(float(confidence[best]), 4),
            alternatives=tuple(map(candidate, others)),
            precedents=_precedents(case, options[best]),
            model_id=self.model_id,
        )


def _is_safe_untrained(case: Case, template: str) -> bool:
    """Untrained, the filter knows no word's topic, so can't see a reply to something else.

    So the reply must be one that the team gives to many, or was given to much the same review.
    """
    if len(case.history.examples) < _UNTRAINED_HISTORY:
        return False
    said = gist(template)
    return (case.reading.is_plain_praise and case.history.uses[said] >= _STOCK_USES) or any(
        match.cosine >= _MUCH_THE_SAME and gist(match.example.template) == said
        for match in case.matches
    )


def _gravity(faults: Sequence[Reason]) -> tuple[bool, int]:
    """When every option has a fault, a person should at least get a well-formed one."""
    return Reason.GARBLED in faults, len(faults)


def _precedents(case: Case, chosen: str) -> tuple[Precedent, ...]:
    matches = sorted(case.matches, key=lambda match: match.example.template != chosen)
    return tuple(Precedent(m.example.review_id, round(m.cosine, 3)) for m in matches[:_PRECEDENTS])
