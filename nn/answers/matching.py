"""Which of an app's answers each review is about, and how surely."""

from collections.abc import Mapping, Sequence

import numpy as np

from index.tfidf import Floats
from nn.answers.index import AnswerIndex, IndexedAnswer, KeptVectors
from nn.answers.meaning import MATCHED_KINDS, Certainty, Match, Shortlist, by_meaning
from nn.answers.scoring import Scorer
from nn.reading.reader import Reader, ScoredReading
from rejoinder.answers import Answer, AnswerKind
from rejoinder.reading import Act
from rejoinder.records import Store
from rejoinder.settings.policy import AppPolicy
from rejoinder.text.phrases import mentions_any

_SHORTLIST, _LEAST_COSINE = 5, 0.1
_MOST_NEAREST = 3


class Matcher:
    """For one app."""

    def __init__(self, reader: Reader) -> None:
        self._reader = reader
        self._answers: Mapping[str, Answer] = {}
        self._index = AnswerIndex(reader)
        self._by_wording: list[Answer] = []
        self._rows: dict[tuple[AnswerKind, Store], np.ndarray] = {}

    def set_answers(self, answers: Mapping[str, Answer], kept: KeptVectors | None = None) -> None:
        """Newest first. Without the encoder, only phrases and topics match."""
        if answers is self._answers or not (answers or self._answers):
            return
        if self._reader.has_encoder:
            self._index.update(answers.values(), kept)
        self._by_wording = [one for one in answers.values() if one.phrases or one.topic]
        indexed = [entry.answer for entry in self._index.entries]
        self._rows = {
            (kind, store): np.flatnonzero(
                [a.kind is kind and a.store in (None, store) for a in indexed]
            )
            for kind in MATCHED_KINDS
            for store in Store
        }
        self._answers = answers

    def match(
        self,
        readings: Sequence[ScoredReading],
        policy: AppPolicy,
        least: Certainty = Certainty.LIKELY,
    ) -> list[Match | None]:
        """The readings need their tokens."""
        if not self._answers:
            return [None] * len(readings)
        stores = [policy.store_of(reading.review) for reading in readings]
        by_row = [self._by_its_wording(*pair) for pair in zip(readings, stores, strict=True)]
        shortlists = [
            (row, Shortlist(reading, vectors, entries))
            for row, reading in enumerate(readings)
            if len(self._index.centres) and reading.tokens is not None
            for vectors in [Scorer.shipped().vectors(reading)]
            for cosines in [self._index.centres @ vectors.vector]
            for kind in MATCHED_KINDS
            if (entries := self._shortlist(reading, cosines, self._rows[kind, stores[row]]))
        ]
        meant = by_meaning([shortlist for _, shortlist in shortlists])
        for (row, _), match in zip(shortlists, meant, strict=True):
            by_row[row] += [match] if match else []
        matches = []
        for reading, found in zip(readings, by_row, strict=True):
            found = [match for match in found if match.certainty >= least]
            if ruled := self._by_a_rule(reading, policy):
                found = [match for match in found if _is_an_outage(match)] or [ruled]
            matches.append(max(found, key=_precedence, default=None))
        return matches

    def nearest(
        self, reading: ScoredReading, policy: AppPolicy, match: Match | None
    ) -> list[Answer]:
        """The lasting answers that may be for some part of the review, the likeliest first.

        Each is judged alone, since several can fit. None that can't help this reviewer is given.
        """
        found = [match] if match else []
        if self._answers and len(self._index.centres) and reading.tokens is not None:
            vectors = Scorer.shipped().vectors(reading)
            rows = self._rows[AnswerKind.LASTING, policy.store_of(reading.review)]
            entries = self._shortlist(reading, self._index.centres @ vectors.vector, rows)
            alone = [Shortlist(reading, vectors, [entry]) for entry in entries]
            found += filter(None, by_meaning(alone))
        useful = {
            one.answer.id: one.answer
            for one in sorted(found, key=_precedence, reverse=True)
            if one.answer.kind is AnswerKind.LASTING
            and not (one.was_tried or one.answer.is_fixed_for(reading.review))
        }
        return list(useful.values())[:_MOST_NEAREST]

    def _by_its_wording(self, reading: ScoredReading, store: Store) -> list[Match]:
        text = reading.review.full_text
        return [
            Match(answer, 1.0)
            for answer in self._by_wording
            if (
                mentions_any(text, answer.phrases)
                or (answer.topic and answer.topic.is_all_of(text))
            )
            and _may_be_for(answer, reading, store)
        ]

    def _by_a_rule(self, reading: ScoredReading, policy: AppPolicy) -> Match | None:
        """The first rule's whose answer is in force, and could be for this review."""
        if not (rules := [rule for rule in policy.rules if rule.answer_id]):
            return None
        review, read = reading.review, reading.stored()
        by_id = {answer.id: answer for answer in self._answers.values()}
        for rule in rules:
            if (
                (answer := by_id.get(rule.answer_id or 0))
                and rule.matches(review, read)
                and _may_be_for(answer, reading, policy.store_of(review), rule.asks_for_praise)
            ):
                return Match(answer, 1.0)
        return None

    def _shortlist(
        self, reading: ScoredReading, cosines: Floats, rows: np.ndarray
    ) -> list[IndexedAnswer]:
        if not len(rows):
            return []
        near = rows[cosines[rows] >= _LEAST_COSINE]
        if len(near) > _SHORTLIST:
            near = near[np.argpartition(-cosines[near], _SHORTLIST)[:_SHORTLIST]]
        same_words = self._index.by_example.get(reading.review.full_text, ())
        chosen = {*near.tolist(), *(row for row in same_words if row in rows)}
        return [self._index.entries[row] for row in sorted(chosen)]


def _may_be_for(
    answer: Answer, reading: ScoredReading, store: Store, praise_too: bool = False
) -> bool:
    return (
        answer.store in (None, store)
        and (praise_too or answer.praise_too or not _is_content(reading))
        and (reading.review.full_text, False) not in ((e.text, e.fits) for e in answer.examples)
    )


def _is_an_outage(match: Match) -> bool:
    return match.answer.kind is AnswerKind.INCIDENT and match.certainty >= Certainty.LIKELY


def _is_content(reading: ScoredReading) -> bool:
    """ "Payments are so easy" must not hear that payments are down."""
    has_many_stars = (reading.review.rating or 0) >= 4
    return reading.acts <= {Act.PRAISES} and (bool(reading.acts) or has_many_stars)


def _precedence(match: Match) -> tuple[Certainty, bool, float, int]:
    return match.certainty, match.answer.kind is AnswerKind.INCIDENT, match.chance, match.answer.id
