"""Sparse tf-idf vectors, and their random projection to a fixed width."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array, vstack

from index.terms import Terms, joined

Floats = NDArray[np.float32]

DIMENSIONS = 512
_SPOTS = 8
_MIXERS = np.random.RandomState(0).randint(2**62, size=_SPOTS, dtype=np.uint64) * 4 + 1


class TfIdf:
    """Weights fitted to `documents`, whose own unit-length vectors are `vectors`."""

    def __init__(self, documents: Sequence[Terms]) -> None:
        self._set_terms(np.unique(joined(documents)[1]))
        counts = self._counts(documents)
        frequency = np.bincount(counts.indices, minlength=len(self.terms))
        self.idf = (np.log((1 + len(documents)) / (1 + frequency)) + 1).astype(np.float32)
        self._unseen_idf = np.float32(np.log(1 + len(documents)) + 1)
        self.vectors = self._weigh(counts)

    def add(self, documents: Sequence[Terms]) -> None:
        """No weight changes, so no earlier vector does. New words keep that of an unseen one."""
        terms = joined(documents)[1]
        if len(new := np.unique(terms[self.columns(terms) < 0])):
            self._set_terms(np.append(self.terms, new))
            self.idf = np.append(self.idf, np.full(len(new), self._unseen_idf))
            self.vectors.resize(self.vectors.shape[0], len(self.terms))
        self.vectors = vstack([self.vectors, self.transform(documents)], format="csr")

    def transform(self, documents: Sequence[Terms]) -> csr_array:
        """[document, term]. Unseen words add to a vector's length, so they lower its cosines."""
        return self._weigh(self._counts(documents))

    def project(self, vectors: csr_array) -> Floats:
        """[document, DIMENSIONS]. Keeps inner products, those owed to rare words included."""
        projected: Floats = (vectors @ self._projection).toarray()
        return projected

    def columns(self, terms: Terms) -> NDArray[np.intp]:
        """Each term's column, or -1 for an unseen one."""
        if not len(self.terms):
            return np.full(len(terms), -1)
        places = np.searchsorted(self._sorted, terms).clip(max=len(self.terms) - 1)
        return np.where(self._sorted[places] == terms, self._order[places], -1)

    def _set_terms(self, terms: Terms) -> None:
        self.terms = terms
        self._order = np.argsort(terms, kind="stable")
        self._sorted = terms[self._order]
        self._projection = _projection(terms)

    def _counts(self, documents: Sequence[Terms]) -> csr_array:
        """Unseen terms take columns after the known ones."""
        rows, terms = joined(documents)
        columns = self.columns(terms)
        unseen, positions = np.unique(terms[columns < 0], return_inverse=True)
        columns[columns < 0] = len(self.terms) + positions
        shape = len(documents), len(self.terms) + len(unseen)
        return csr_array((np.ones(len(terms), np.float32), (rows, columns)), shape=shape)

    def _weigh(self, counts: csr_array) -> csr_array:
        idf = np.append(self.idf, np.full(counts.shape[1] - len(self.idf), self._unseen_idf))
        counts.data = ((1 + np.log(counts.data)) * idf[counts.indices]).astype(np.float32)
        lengths = np.sqrt(counts.power(2).sum(axis=1))
        counts.data /= np.repeat(lengths, np.diff(counts.indptr))
        return counts[:, : len(self.terms)]


def _projection(terms: Terms) -> csr_array:
    """[term, DIMENSIONS]: a few signed spots for each term, drawn from its hash alone."""
    mixed = (terms.astype(np.uint64)[:, None] + 1) * _MIXERS
    mixed = (mixed ^ (mixed >> 31)) * _MIXERS
    spots = (mixed >> 40).astype(np.int64) % DIMENSIONS
    signs = np.where(mixed >> 63, 1, -1).astype(np.float32) / np.float32(np.sqrt(_SPOTS))
    starts = np.arange(len(terms) + 1) * _SPOTS
    return csr_array((signs.ravel(), spots.ravel(), starts), shape=(len(terms), DIMENSIONS))
