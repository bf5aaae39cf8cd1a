"""BLEU-4 and ROUGE-L, on text as it would be posted."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import fmean

from sacrebleu.metrics.bleu import BLEU

from rejoinder.records import Review
from rejoinder.text.tokens import words

MIN_REVIEWS_FOR_APP_MEAN = 30


@dataclass(frozen=True)
class Scores:
    """All out of 100. `app_mean_bleu` is None unless some app has enough reviews."""

    bleu: float
    p1: float
    p2: float
    p3: float
    p4: float
    rouge_l: float
    app_mean_bleu: float | None


def score(drafts: Sequence[str], reviews: Sequence[Review]) -> Scores:
    replies = [review.reply or "" for review in reviews]
    metric = BLEU(lowercase=True, force=True)
    whole = metric.corpus_score(drafts, [replies])
    rows = defaultdict(list)
    for row, review in enumerate(reviews):
        rows[review.app_id].append(row)
    by_app = [
        metric.corpus_score([drafts[r] for r in of_app], [[replies[r] for r in of_app]]).score
        for of_app in rows.values()
        if len(of_app) >= MIN_REVIEWS_FOR_APP_MEAN
    ]
    p1, p2, p3, p4 = (round(precision, 2) for precision in whole.precisions)
    rouge = round(100 * fmean(map(rouge_l, drafts, replies)), 2)
    app_mean = round(fmean(by_app), 2) if by_app else None
    return Scores(round(whole.score, 2), p1, p2, p3, p4, rouge, app_mean)


def rouge_l(draft: str, reply: str) -> float:
    """The F1 of the longest common subsequence of words."""
    ours, theirs = words(draft), words(reply)
    places: dict[str, int] = defaultdict(int)
    for place, word in enumerate(theirs):
        places[word] |= 1 << place
    # The usual table, a row to an integer: a cleared bit marks where the subsequence grows.
    row = everything = (1 << len(theirs)) - 1
    for word in ours:
        matched = row & places[word]
        row = ((row + matched) | (row - matched)) & everything
    common = len(theirs) - row.bit_count()
    return 2 * common / (len(ours) + len(theirs)) if common else 0.0
