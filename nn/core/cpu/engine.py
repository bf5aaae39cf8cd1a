"""Feeding the compiled decoder, and remembering the states of descriptions and stock replies."""

from collections.abc import Mapping, Sequence
from itertools import accumulate
from weakref import WeakKeyDictionary

import numpy as np

from index.tfidf import Floats
from nn.core.cpu import kernel
from nn.core.cpu.arrays import Sources, Texts, Weights, Work
from nn.core.engine import EVIDENCE, Decoded, Job, Prompt
from nn.core.vocabulary import (
    END,
    MAX_TOKENS,
    PAD,
    RESERVED,
    UNKNOWN,
    AppVocabulary,
    Vocabulary,
    padded,
    source_tokens,
)
from rejoinder.compiled.tile import panels

_ROWS_AT_A_TIME = 128
_STATES_KEPT = 100_000  # 40 MB at the default sizes.

# A reply is known by its text, and a description by its tokens.
_Source = str | tuple[str, ...]


class CpuEngine:
    """For one thread, which holds the interpreter's lock only between batches."""

    preferred_batch = 1  # A batch is of one app, so nothing is gained by waiting for more.

    def __init__(self, weights: Mapping[str, Floats], vocabulary: Vocabulary) -> None:
        self._weights = Weights.of(weights)
        self._vocabulary = vocabulary
        self._outputs: WeakKeyDictionary[AppVocabulary, Floats] = WeakKeyDictionary()
        self._store = np.empty((_STATES_KEPT, len(self._weights.run_context)), np.int16)
        self._places: dict[_Source, int] = {}
        self._filled = 0

    def write(self, jobs: Sequence[Job]) -> list[list[Decoded]]:
        return [self._write_job(*job) for job in jobs]

    def _write_job(self, prompts: Sequence[Prompt], app: AppVocabulary) -> list[Decoded]:
        # The encoder wants the longest review first.
        order = sorted(range(len(prompts)), key=lambda row: -len(prompts[row].terms))
        batches = -(-len(order) // _ROWS_AT_A_TIME)
        decoded: dict[int, Decoded] = {}
        for rows in (order[first::batches] for first in range(batches)):
            batch = self._write_batch([prompts[row] for row in rows], app)
            decoded.update(zip(rows, batch, strict=True))
        return [decoded[row] for row in range(len(prompts))]

    def _write_batch(self, prompts: Sequence[Prompt], app: AppVocabulary) -> list[Decoded]:
        replies = list(dict.fromkeys(reply for prompt in prompts for reply in prompt.replies))
        copied: dict[str, int] = {}
        first_copied = len(app.embedding_ids)

        def numbered(tokens: Sequence[str]) -> list[int]:
            known = app.output_ids.get
            return [known(t) or copied.setdefault(t, first_copied + len(copied)) for t in tokens]

        # In the oracle's order, which settles ties.
        ids: dict[_Source, list[int]] = {r: [*numbered(source_tokens(r)), END] for r in replies}
        ids = {app.description: numbered(app.description), **ids}
        embedding_ids = app.embedding_ids + [
            self._vocabulary.token_ids.get(token, UNKNOWN) for token in copied
        ]
        new = self._make_room(ids)

        def to_encode(kind: type) -> Texts:
            texts = [source for source in new if isinstance(source, kind)]
            embedded = [[embedding_ids[id_] for id_ in ids[source]] for source in texts]
            return _texts(embedded, [new[source] for source in texts])

        numbers = {reply: number for number, reply in enumerate(replies, 1)}
        of_rows = padded([[0, *map(numbers.__getitem__, prompt.replies)] for prompt in prompts])
        evidence = np.zeros((*of_rows.shape, EVIDENCE), np.float32)
        evidence[of_rows > 0] = np.reshape([e for p in prompts for e in p.evidence], (-1, EVIDENCE))
        term_id = self._vocabulary.term_ids.get
        terms = [[*(term_id(term, UNKNOWN) for term in prompt.terms), END] for prompt in prompts]
        places = [new.get(source) or self._places.get(source, 0) for source in ids]
        work = Work(
            reviews=_texts(terms, [0, *accumulate(map(len, terms[:-1]))]),
            attributes=padded([prompt.attributes for prompt in prompts]),
            sources=Sources(*_texts(list(ids.values()), places), of_rows),
            evidence=evidence.reshape(-1, EVIDENCE),
            new_description=to_encode(tuple),
            new_replies=to_encode(str),
            embedding_ids=np.array(embedding_ids, np.int64),
            outputs=first_copied,
            output_layer=self._output_layer(app),
        )
        written = np.zeros((len(prompts), MAX_TOKENS), np.int64)
        scores = np.zeros(len(prompts), np.float32)
        kernel.write(self._weights, work, self._store, written, scores)
        self._places |= new

        tokens = [*[""] * RESERVED, *app.outputs, *copied]
        decoded = []
        for row, score in zip(written.tolist(), scores.tolist(), strict=True):
            length = row.index(PAD) if row[-1] == PAD else len(row)
            text = "".join([tokens[id_] for id_ in row[:length]]).strip()
            decoded.append(Decoded(text, score / length, row[length - 1] == END))
        return decoded

    def _make_room(self, ids: dict[_Source, list[int]]) -> dict[_Source, int]:
        """Places for the sources that aren't stored, longest first. A full store is emptied."""
        wanted = sum(len(ids[source]) for source in ids if source not in self._places)
        if self._filled + wanted > len(self._store):
            self._places, self._filled = {}, 0
            size = max(len(self._store), sum(map(len, ids.values())))
            if size > len(self._store):
                self._store = np.empty((size, self._store.shape[1]), np.int16)
        new = {}
        for source in sorted(ids, key=lambda source: -len(ids[source])):
            if ids[source] and source not in self._places:
                new[source] = self._filled
                self._filled += len(ids[source])
        return new

    def _output_layer(self, app: AppVocabulary) -> Floats:
        if app not in self._outputs:
            own = app.embedding_ids
            self._outputs[app] = panels(self._weights.tokens[own], self._weights.output_bias[own])
        return self._outputs[app]


def _texts(ids: Sequence[Sequence[int]], places: Sequence[int]) -> Texts:
    lengths = np.array([len(of_text) for of_text in ids], np.int64)
    return Texts(padded(ids), lengths, np.array(places, np.int64))
