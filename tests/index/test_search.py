import random
import subprocess
import sys

import numpy as np
import pytest
from sklearn.feature_extraction.text import TfidfVectorizer

from index import search
from index.search import Ranking, ReviewIndex, index_gpu
from index.terms import terms_of
from index.tfidf import TfIdf
from ingest.files import read_reviews

WORDS_ALONE = Ranking(stars=0, recency=0)


def index_of(texts, stars=None, **options):
    return ReviewIndex([terms_of(text) for text in texts], stars or [0] * len(texts), **options)


def rows_for(index, text, stars=0):
    return index.search([terms_of(text)], [stars])[0].rows.tolist()


def recall_at_4(index, documents, stars):
    hits = wanted = 0
    for document, level, found in zip(
        documents, stars, index.search(documents, stars), strict=True
    ):
        exact = index.search_exactly(document, level).scores[:4]
        wanted += len(exact)
        hits += (found.scores[:4] >= exact.min(initial=np.inf) - 1e-5).sum()
    return hits / wanted


def test_cosines_match_scikit_learn():
    documents = [terms_of(t) for t in ("sync fails", "sync sync sync works", "love it", "it fails")]
    ours = TfIdf(documents).vectors
    theirs = TfidfVectorizer(analyzer=list, sublinear_tf=True).fit_transform(documents)
    np.testing.assert_allclose((ours @ ours.T).toarray(), (theirs @ theirs.T).toarray(), atol=1e-6)


def test_forms_of_a_word_find_each_other():
    assert rows_for(index_of(["it keeps crashing", "lovely colours"]), "CRASHES") == [0]


@pytest.mark.parametrize("texts", [["sync fails", "love it"], ["..."], []])
def test_a_review_with_no_known_word_has_no_neighbours(texts):
    assert rows_for(index_of(texts), "zebra") == []
    assert rows_for(index_of(texts), "?!") == []


def test_unknown_words_lower_the_cosine():
    plain, padded = index_of(["sync fails"]).search(
        [terms_of("sync fails"), terms_of("sync fails zebra")], [0, 0]
    )
    assert plain.cosines[0] == pytest.approx(1)
    assert padded.cosines[0] < 0.8


def test_stars_then_recency_decide_among_a_thousand_equal_reviews():
    index = index_of(["good"] * 1000, [5] * 900 + [1] * 100)
    assert rows_for(index, "good", stars=1)[:2] == [999, 998]
    assert rows_for(index, "good", stars=5)[:2] == [899, 898]


@pytest.mark.parametrize(
    "gpu",
    [None, pytest.param(0, marks=pytest.mark.skipif(index_gpu(0) is None, reason="no GPU FAISS"))],
)
def test_recall_with_a_vocabulary_far_wider_than_the_projection(gpu):
    rng = random.Random(0)
    vocabulary = [f"w{n}" for n in range(20_000)]
    weights = np.cumsum([1 / (rank + 1) for rank in range(20_000)]).tolist()
    texts = [" ".join(rng.choices(vocabulary, cum_weights=weights, k=10)) for _ in range(3_100)]
    index = index_of(texts[100:], ranking=WORDS_ALONE, gpu=gpu)
    assert recall_at_4(index, [terms_of(text) for text in texts[:100]], [0] * 100) >= 0.95


@pytest.mark.parametrize("count", [0, 5, 300])
def test_numpy_finds_what_faiss_does(monkeypatch, count):
    rng = random.Random(0)
    texts = [" ".join(f"w{rng.randrange(200)}" for _ in range(8)) for _ in range(count + 10)]
    found = []
    for uses_faiss in (search.USES_FAISS, False):
        monkeypatch.setattr(search, "USES_FAISS", uses_faiss)
        index = index_of(texts[10:])
        found.append([rows_for(index, text)[:10] for text in texts[:10]])
    assert found[0] == found[1]
    assert any(found[1]) == bool(count)


def test_added_rows_are_found_and_change_no_earlier_cosine():
    index = ReviewIndex(
        list(map(terms_of, ["sync fails", "too many ads", "sync is slow"])), [1] * 3
    )
    before = index.search_exactly(terms_of("sync zork"), 1)
    index.add([terms_of("zork sync"), terms_of("aardvark"), terms_of("")], [1, 5, 0])
    [found], [other] = (index.search([terms_of(text)], [1]) for text in ("sync zork", "aardvark"))
    assert found.rows.tolist() == [3, *before.rows]
    assert found.cosines == pytest.approx([1, *before.cosines])
    assert other.rows.tolist() == [4]


@pytest.mark.slow
def test_faiss_is_never_loaded_on_macos():
    script = """
import sys, index.tfidf
sys.platform = "darwin"
from index.search import ReviewIndex, index_gpu
from index.terms import terms_of
[found] = ReviewIndex([terms_of("sync fails")], [1]).search([terms_of("sync")], [1])
print(found.rows.tolist(), index_gpu(0), "faiss" in sys.modules)
"""
    printed = subprocess.check_output([sys.executable, "-c", script], text=True)
    assert printed == "[0] None False\n"


@pytest.mark.parametrize("ranking", [WORDS_ALONE, Ranking()])
def test_recall_on_real_reviews(real_data, ranking):
    reviews = read_reviews(real_data / "replies/valid.jsonl.gz").reviews
    random.Random(0).shuffle(reviews)
    past, asked = reviews[300:], reviews[:300]
    index = index_of([r.text for r in past], [r.rating for r in past], ranking=ranking)
    assert recall_at_4(index, [terms_of(r.text) for r in asked], [r.rating for r in asked]) >= 0.95
