"""Rebuilds the weights that hint at a review's subject from its words, in a minute.

python -m benchmarks.quality.hints
"""

import numpy as np
import safetensors.numpy
from sklearn.svm import LinearSVC

from benchmarks import labels
from index.terms import terms_of
from nn.history.past_replies import Query
from nn.reading.subject_hints import HINTS_FILE, distinct_terms, features
from rejoinder.reading import SUBJECTS

_FEWEST_REVIEWS = 4


def query_of(one: labels.Labelled) -> Query:
    stars = labels.public_reviews()[one.key].rating if one.key else None
    return Query(terms_of(" ".join(one.sentences)), stars or 0, named=False)


def main() -> None:
    reviews = [one for one in labels.for_training()[0] if one.subjects]
    queries = list(map(query_of, reviews))
    subjects = np.array([list(SUBJECTS).index(one.subjects[0]) for one in reviews])
    terms, counts = np.unique(
        np.concatenate(list(map(distinct_terms, queries))), return_counts=True
    )
    terms, counts = terms[counts >= _FEWEST_REVIEWS], counts[counts >= _FEWEST_REVIEWS]
    rarities = 1 + np.log(len(reviews) / counts)
    svm = LinearSVC(C=0.3, random_state=0).fit(features(queries, terms, rarities), subjects)
    arrays = {
        "rarities": rarities,
        "weights": svm.coef_.T,
        "bias": svm.intercept_,
        "shares": np.bincount(subjects) / len(subjects),
    }
    halved = {name: np.ascontiguousarray(array, np.float16) for name, array in arrays.items()}
    HINTS_FILE.write_bytes(safetensors.numpy.save(halved | {"terms": terms}))
    print(f"The weights of {len(terms):,} terms are in {HINTS_FILE}.")


if __name__ == "__main__":
    main()
