"""Twitter-LDA (Zhao et al. 2011): the aspects that reviews speak of, one to a sentence.

A document has a mixture of aspects, and each of its sentences draws one. A switch then takes each
word either from that aspect or from a background that all aspects share.
"""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain

import numpy as np
from numpy.typing import NDArray
from scipy import sparse, special

Sentence = Sequence[str]
Document = Sequence[Sentence]
Floats = NDArray[np.float64]

_MIXTURE_PRIOR = 0.3  # Reviews are short, and keep to few aspects.
_WORD_PRIOR = 0.02
_SWITCH_PRIOR = 20.0


@dataclass(frozen=True, eq=False)
class Aspects:
    words: tuple[str, ...]
    in_aspect: Floats  # [aspect, word]: each row sums to one.
    in_background: Floats  # [word]
    switch: float  # The chance that a word comes from its sentence's aspect.
    shares: Floats  # [aspect]: of all sentences, largest first.
    mixtures: Floats  # [document, aspect], for the documents that were fitted.

    @cached_property
    def in_sentence(self) -> Floats:
        """[aspect, word]: a word's chance in a sentence of that aspect, by either route."""
        return self.switch * self.in_aspect + (1 - self.switch) * self.in_background

    def keywords(self, count: int) -> list[list[str]]:
        """Each aspect's likeliest words, without those that are likelier elsewhere."""
        own = self.switch * self.in_aspect > (1 - self.switch) * self.in_background
        own &= self.in_aspect >= self.shares @ self.in_aspect
        ranked = np.argsort(-self.in_aspect, axis=1, kind="stable")
        return [
            [self.words[word] for word in order[is_own[order]][:count]]
            for order, is_own in zip(ranked, own, strict=True)
        ]

    def counts(self, sentences: Sequence[Sentence]) -> sparse.csr_array:
        """[sentence, word]"""
        ids, starts = _encoded(sentences, self._ids)
        shape = (len(sentences), len(self.words))
        return sparse.csr_array((np.ones(len(ids)), ids, starts), shape=shape)

    def posteriors(self, sentences: Sequence[Sentence]) -> Floats:
        """[sentence, aspect]. Unknown words are ignored, so a sentence of them gets `shares`."""
        scores = self.counts(sentences) @ self._log_in_sentence + np.log(self.shares)
        return np.asarray(special.softmax(scores, axis=1))

    def tag(self, sentences: Sequence[Sentence]) -> NDArray[np.intp]:
        """[sentence]: the likeliest aspect of each."""
        return np.asarray(self.posteriors(sentences).argmax(axis=1))

    @cached_property
    def _ids(self) -> dict[str, int]:
        return {word: id_ for id_, word in enumerate(self.words)}

    @cached_property
    def _log_in_sentence(self) -> Floats:
        return np.ascontiguousarray(np.log(self.in_sentence).T)


def fit_aspects(
    documents: Sequence[Document],
    count: int,
    *,
    seed: int = 0,
    sweeps: int = 200,
    min_documents: int = 3,
) -> Aspects:
    """The same arguments give the same aspects. Words in under `min_documents` are left out."""
    from nn.capsule.gibbs import sample  # Tagging needs no compiler.

    seen = Counter(word for document in documents for word in set(chain(*document)))
    words = tuple(sorted(word for word, times in seen.items() if times >= min_documents))
    if not words:
        raise ValueError(f"No word is in {min_documents} documents.")
    ids, starts = _encoded(list(chain(*documents)), {word: n for n, word in enumerate(words)})
    document_of = np.repeat(np.arange(len(documents)), [len(each) for each in documents])
    by_word, by_document = np.zeros((len(words), count + 1)), np.zeros((len(documents), count))
    priors = (_MIXTURE_PRIOR, _WORD_PRIOR, _SWITCH_PRIOR)
    random = np.random.default_rng(seed)
    sample(ids, starts, document_of, by_word, by_document, priors, sweeps, random)

    order = np.argsort(-by_document.sum(axis=0), kind="stable")
    from_aspects, from_background = by_word[:, order].T, by_word[:, count]
    return Aspects(
        words,
        in_aspect=_normalised(from_aspects + _WORD_PRIOR),
        in_background=_normalised(from_background + _WORD_PRIOR),
        switch=float((from_aspects.sum() + _SWITCH_PRIOR) / (len(ids) + 2 * _SWITCH_PRIOR)),
        shares=_normalised(by_document.sum(axis=0)[order] + _MIXTURE_PRIOR),
        mixtures=_normalised(by_document[:, order] + _MIXTURE_PRIOR),
    )


def _encoded(
    sentences: Sequence[Sentence], ids: dict[str, int]
) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
    """The known words' ids end to end, and where each sentence starts, with the end last."""
    known = [[ids[word] for word in sentence if word in ids] for sentence in sentences]
    starts = np.cumsum([0, *map(len, known)], dtype=np.int64)
    return np.fromiter(chain.from_iterable(known), np.int64), starts


def _normalised(counts: Floats) -> Floats:
    return np.asarray(counts / counts.sum(axis=-1, keepdims=True))
