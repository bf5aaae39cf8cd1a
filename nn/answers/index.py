"""One app's answers as vectors, in which the few that a review could be about are looked up."""

import hashlib
from collections.abc import Collection, Iterable, Iterator, Sequence
from functools import cached_property
from typing import Any, Protocol

import numpy as np
import safetensors.numpy

from index.tfidf import Floats
from nn.answers.scoring import SIZE, AnswerVectors, Scorer, Vectors, centre_of
from nn.reading.heads import Heads
from nn.reading.reader import Reader, ScoredReading
from nn.reading.replies import as_read
from rejoinder.answers import Answer, AnswerKind
from rejoinder.records import Review

_AT_A_TIME = 500


class KeptVectors(Protocol):
    """Where they outlast the process, since reading a thousand answers takes a minute."""

    def vectors(self, ids: Collection[int]) -> dict[int, bytes]: ...

    def keep_vectors(self, made: Sequence[tuple[Answer, bytes]]) -> None: ...


class IndexedAnswer:
    def __init__(self, answer: Answer, vectors: dict[str, Vectors]) -> None:
        self.answer = answer
        self.by_text = vectors
        self.examples = {example.text: example.fits for example in answer.examples}
        self._cues = [vectors[text] for text in cues_of(answer)]
        self.centre = centre_of(self._cues)

    @cached_property
    def vectors(self) -> AnswerVectors:
        is_incident = self.answer.kind is AnswerKind.INCIDENT
        return AnswerVectors(self._cues, self.by_text[reply_of(self.answer)], is_incident)

    def lead_over_counter_examples(self, review: Vectors) -> float:
        """By how much the review is closer to a cue than to any of them."""
        others = (self.by_text[text] for text, fits in self.examples.items() if not fits)
        if not (counter := [other.vector for other in others]):
            return np.inf
        cues = [cue.vector for cue in self._cues]
        return float((cues @ review.vector).max() - (counter @ review.vector).max())


class AnswerIndex:
    """Of the answers that have examples. Only the texts that are new to it are read."""

    def __init__(self, reader: Reader) -> None:
        self._reader = reader
        self.entries: list[IndexedAnswer] = []
        self.centres: Floats = np.empty((0, SIZE), np.float32)
        self.by_example: dict[str, list[int]] = {}  # Rows of `entries`.

    def update(self, answers: Iterable[Answer], kept: KeptVectors | None) -> None:
        old = {entry.answer.id: entry for entry in self.entries}
        wanted = [one for one in answers if any(example.fits for example in one.examples)]
        changed = [one for one in wanted if one.id not in old or old[one.id].answer is not one]
        before = [old[one.id].by_text for one in changed if one.id in old]
        known = {_hash(text): vectors for by_text in before for text, vectors in by_text.items()}
        stored = kept.vectors([one.id for one in changed]) if kept and changed else {}
        for content in stored.values():
            known |= _loaded(content)
        lacking = [
            one
            for one in changed
            if one.id not in stored or any(_hash(text) not in known for text in _texts_of(one))
        ]
        unread = [text for one in lacking for text in _texts_of(one) if _hash(text) not in known]
        for text, reading in read_texts(self._reader, unread):
            # As they are stored, so that every process matches alike.
            halved: list[Any] = [part.astype("f2") for part in Scorer.shipped().vectors(reading)]
            known[_hash(text)] = Vectors(*halved)
        for one in changed:
            old[one.id] = IndexedAnswer(one, {t: known[_hash(t)] for t in _texts_of(one)})
        if kept and lacking:
            kept.keep_vectors([(one, _saved(old[one.id].by_text)) for one in lacking])
        self.entries = [old[one.id] for one in wanted]
        self.centres = np.array([entry.centre for entry in self.entries]).reshape(-1, SIZE)
        self.by_example = {}
        for row, entry in enumerate(self.entries):
            for text in entry.examples:
                self.by_example.setdefault(text, []).append(row)


def cues_of(answer: Answer) -> list[str]:
    """An incident's title is often only a label."""
    title = [answer.title] if answer.kind is AnswerKind.LASTING and answer.title else []
    return [*title, *(example.text for example in answer.examples if example.fits)]


def reply_of(answer: Answer) -> str:
    return as_read(answer.text) or answer.text


def read_texts(reader: Reader, texts: Iterable[str]) -> Iterator[tuple[str, ScoredReading]]:
    distinct = list(dict.fromkeys(texts))
    for start in range(0, len(distinct), _AT_A_TIME):
        some = distinct[start : start + _AT_A_TIME]
        reviews = [Review.model_construct(app_id="", review_id="", text=text) for text in some]
        yield from zip(some, reader.read(reviews, with_tokens=True), strict=True)


def _texts_of(answer: Answer) -> list[str]:
    return [*cues_of(answer), reply_of(answer), *(one.text for one in answer.examples)]


def _hash(text: str) -> str:
    """With other weights, no stored vector is found."""
    weights = Heads.shipped().checksum + Scorer.shipped().checksum
    return hashlib.blake2b(f"{weights}{text}".encode(), digest_size=8).hexdigest()


def _saved(by_text: dict[str, Vectors]) -> bytes:
    parts = ((_hash(text), vectors._asdict()) for text, vectors in by_text.items())
    return safetensors.numpy.save(
        {f"{key}.{n}": a for key, named in parts for n, a in named.items()}
    )


def _loaded(content: bytes) -> dict[str, Vectors]:
    arrays = safetensors.numpy.load(content)
    keys = {name.partition(".")[0] for name in arrays}
    return {key: Vectors(arrays[f"{key}.tokens"], arrays[f"{key}.whole"]) for key in keys}
