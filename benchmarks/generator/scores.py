"""BLEU, ROUGE and aspect coverage, with bootstrap intervals over the reviews."""

from collections.abc import Sequence

import numpy as np
from rouge_score.rouge_scorer import RougeScorer
from sacrebleu.metrics.bleu import BLEU

from nn.capsule.data.vocabulary import keys

_COVERING_KEYWORDS = 50
_RESAMPLES = 1000
_ROUGES = {"ROUGE-1": "rouge1", "ROUGE-2": "rouge2", "ROUGE-L": "rougeL"}

Scores = dict[str, np.ndarray]  # [1 + resample]: the score, then its bootstrap replicates.


def score(texts: Sequence[str], real: Sequence[str], keywords: Sequence[Sequence[str]]) -> Scores:
    """Every system gets the same resamples, so subtracting two gives a paired bootstrap."""
    count, pairs = len(real), list(zip(texts, real, strict=True))
    resamples = np.random.default_rng(0).multinomial(count, [1 / count] * count, _RESAMPLES)
    weights = np.vstack([np.ones(count, int), resamples])
    rouges = [RougeScorer(list(_ROUGES.values())).score(theirs, ours) for ours, theirs in pairs]
    aspects = [(_aspects(ours, keywords), _aspects(theirs, keywords)) for ours, theirs in pairs]
    each = {name: [100 * r[kind].fmeasure for r in rouges] for name, kind in _ROUGES.items()}
    each["Aspects"] = [len(ours) for ours, _ in aspects]
    each["Covered"] = [len(ours & theirs) for ours, theirs in aspects]
    each["Tokens"] = [len(keys(text)) for text in texts]
    return _bleu(pairs, weights) | {name: weights @ values / count for name, values in each.items()}


def interval(scores: np.ndarray) -> tuple[float, float]:
    low, high = np.percentile(scores[1:], [2.5, 97.5])
    return low, high


def _aspects(text: str, keywords: Sequence[Sequence[str]]) -> set[int]:
    """The paper's rule: a review has an aspect if it has any of that aspect's top 50 keywords."""
    words = set(keys(text))
    return {n for n, each in enumerate(keywords) if words.intersection(each[:_COVERING_KEYWORDS])}


def _bleu(pairs: Sequence[tuple[str, str]], weights: np.ndarray) -> Scores:
    metric = BLEU(lowercase=True, effective_order=True)
    each = [metric.sentence_score(ours, [theirs]) for ours, theirs in pairs]
    sums = (weights @ [[s.sys_len, s.ref_len, *s.counts, *s.totals] for s in each]).tolist()

    def corpus_bleu(row: list[int], order: int) -> float:
        return BLEU.compute_bleu(row[2:6], row[6:], *row[:2], "exp", max_ngram_order=order).score

    return {f"BLEU-{n}": np.array([corpus_bleu(row, n) for row in sums]) for n in (1, 4)}
