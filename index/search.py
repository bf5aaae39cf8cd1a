"""One app's past reviews, searched by wording, stars and recency.

FAISS shortlists by projected vectors, so memory grows with the rows and not with the vocabulary.
The shortlist is then ranked by exact cosine.
"""

import sys
import threading
from collections.abc import Sequence
from contextlib import nullcontext
from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from index.terms import Terms
from index.tfidf import DIMENSIONS, Floats, TfIdf

# On macOS, FAISS and torch each bring an OpenMP library, and the two crash in one process.
USES_FAISS = sys.platform != "darwin"
if USES_FAISS:
    import faiss

    # FAISS scans the index once for each query until they hold this many numbers in all. One matrix
    # product is quicker from about four of our queries, far sooner than its default supposes.
    faiss.cvar.distance_compute_blas_threshold = 2_000

SHORTLIST = 96

# Indexed by stars, with 0 for none: how alike two ratings are.
_STAR_LIKENESS = np.array(
    [
        [0, 0.0, 0.0, 0.0, 0.0, 0.0],
        [0, 1.0, 0.7, 0.3, 0.0, 0.0],
        [0, 0.7, 1.0, 0.5, 0.0, 0.0],
        [0, 0.3, 0.5, 1.0, 0.3, 0.1],
        [0, 0.0, 0.0, 0.3, 1.0, 0.6],
        [0, 0.0, 0.0, 0.1, 0.6, 1.0],
    ],
    dtype=np.float32,
)
_ROWS_AT_A_TIME = 8_192
_FAISS_ON_GPU = threading.Lock()  # Its scratch memory is for one thread at a time.


@dataclass(frozen=True)
class Ranking:
    """What equal stars and the newest row add to a cosine."""

    stars: float = 0.3
    recency: float = 0.3
    half_life: float = 0.1  # As a share of the app's rows.


@dataclass(frozen=True)
class Neighbours:
    """Rows of the index, best first. For many reviews at once, each array is [review, rank]."""

    rows: NDArray[np.int64]
    cosines: Floats
    scores: Floats


class ReviewIndex:
    def __init__(
        self,
        documents: Sequence[Terms],
        stars: Sequence[int],
        ranking: Ranking | None = None,
        gpu: int | None = None,
    ) -> None:
        """`documents` are oldest first."""
        self.tfidf = TfIdf(documents)
        self._ranking = ranking = ranking or Ranking()
        age = np.arange(len(documents))[::-1] / max(len(documents) * ranking.half_life, 100)
        self._traits = _traits(stars, 0.5**age)
        self._faiss = inner_product_index(DIMENSIONS + self._traits.shape[1], gpu)
        self._lock = nullcontext() if index_gpu(gpu) is None else _FAISS_ON_GPU
        self._index_new_rows()

    def add(self, documents: Sequence[Terms], stars: Sequence[int]) -> None:
        """For a few more. They are as recent as the newest, and no earlier row ages."""
        self.tfidf.add(documents)
        self._traits = np.vstack([self._traits, _traits(stars, np.ones(len(stars)))])
        self._index_new_rows()

    def search(self, documents: Sequence[Terms], stars: Sequence[int]) -> list[Neighbours]:
        """A neighbour shares a word with the review, so one with no known word has none."""
        found = self.shortlist(documents, stars)
        return [_related(*row) for row in zip(found.rows, found.cosines, found.scores, strict=True)]

    def shortlist(self, documents: Sequence[Terms], stars: Sequence[int]) -> Neighbours:
        """As many rows for each review. Those with a cosine of zero are no neighbours."""
        queries = self.tfidf.transform(documents)
        wishes = self._wishes(stars)
        width = min(SHORTLIST, self._faiss.ntotal)
        if not width or not documents:
            rows = np.empty((len(documents), 0), np.int64)
        else:
            asked = np.hstack([self.tfidf.project(queries), wishes])
            with self._lock:
                _, rows = self._faiss.search(asked, width)
        pairs = queries[np.repeat(np.arange(len(documents)), width)]
        cosines = pairs.multiply(self.tfidf.vectors[rows.ravel()]).sum(axis=1).reshape(rows.shape)
        scores = cosines + np.einsum("qt,qrt->qr", wishes, self._traits[rows])
        return Neighbours(*_ranked(rows, cosines, scores))

    def search_exactly(self, document: Terms, stars: int) -> Neighbours:
        """The slow oracle for `search`: every row, by exact cosine."""
        cosines = self.tfidf.vectors @ self.tfidf.transform([document]).toarray()[0]
        scores = cosines + self._traits @ self._wishes([stars])[0]
        return _related(*_ranked(np.arange(len(cosines)), cosines, scores))

    def _index_new_rows(self) -> None:
        for start in range(self._faiss.ntotal, len(self._traits), _ROWS_AT_A_TIME):
            rows = slice(start, min(start + _ROWS_AT_A_TIME, len(self._traits)))
            projected = self.tfidf.project(self.tfidf.vectors[rows])
            with self._lock:
                self._faiss.add(np.hstack([projected, self._traits[rows]]))

    def _wishes(self, stars: Sequence[int]) -> Floats:
        """[query, trait]: what each trait of a past review is worth to each query."""
        likeness = _STAR_LIKENESS[list(stars)] * self._ranking.stars
        recency = np.full(len(stars), self._ranking.recency)
        return np.column_stack([likeness, recency]).astype(np.float32)


def _traits(stars: Sequence[int], recency: NDArray[np.float64]) -> Floats:
    """They are part of the vectors, or a thousand old "good"s would fill the shortlist."""
    return np.column_stack([np.eye(6)[list(stars)], recency]).astype(np.float32)


def _ranked(rows: NDArray[np.int64], cosines: Floats, scores: Floats) -> list[NDArray[Any]]:
    order = np.lexsort((-rows, -scores))
    return [np.take_along_axis(values, order, -1) for values in (rows, cosines, scores)]


def _related(rows: NDArray[np.int64], cosines: Floats, scores: Floats) -> Neighbours:
    related = cosines > 0
    return Neighbours(rows[related], cosines[related], scores[related])


class _NumpyIndex:
    """As much of FAISS's `IndexFlatIP` as `ReviewIndex` uses. The rows found are in no order."""

    def __init__(self, dimensions: int) -> None:
        self._vectors: Floats = np.empty((0, dimensions), np.float32)

    @property
    def ntotal(self) -> int:
        return len(self._vectors)

    def add(self, vectors: Floats) -> None:
        self._vectors = np.vstack([self._vectors, vectors])

    def search(self, queries: Floats, count: int) -> tuple[Floats, NDArray[np.int64]]:
        products = queries @ self._vectors.T
        rows = np.array(
            [np.argpartition(of_query, -count)[-count:].copy() for of_query in products]
        )
        return np.take_along_axis(products, rows, 1), rows


def index_gpu(gpu: int | None) -> int | None:
    """The GPU that was asked for, if this build of FAISS can reach it."""
    return gpu if USES_FAISS and gpu is not None and gpu < faiss.get_num_gpus() else None


def inner_product_index(dimensions: int, gpu: int | None) -> Any:
    """An exact index, on GPU number `gpu` if FAISS can reach it and on the CPU otherwise."""
    if not USES_FAISS:
        return _NumpyIndex(dimensions)
    index = faiss.IndexFlatIP(dimensions)
    if (gpu := index_gpu(gpu)) is None:
        return index
    with _FAISS_ON_GPU:
        return faiss.index_cpu_to_gpu(_gpu_resources(), gpu, index)


@cache
def _gpu_resources() -> Any:
    """Shared by all apps' indexes, since each instance reserves scratch memory."""
    return faiss.StandardGpuResources()
