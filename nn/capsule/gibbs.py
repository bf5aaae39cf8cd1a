"""The collapsed Gibbs sampler for Twitter-LDA, compiled."""

import numpy as np
from numpy.typing import NDArray

from rejoinder.compiled import compiled

_AVERAGED_SHARE = 0.25


@compiled
def sample(
    words: NDArray[np.int64],
    starts: NDArray[np.int64],
    document_of: NDArray[np.int64],
    mean_by_word: NDArray[np.float64],
    mean_by_document: NDArray[np.float64],
    priors: tuple[float, float, float],
    sweeps: int,
    random: np.random.Generator,
) -> None:
    """Add the counts, averaged over the last sweeps, to the two `mean_` arrays.

    `mean_by_word` is [word, source], where a source is an aspect or, last, the background.
    `mean_by_document` is [document, aspect], and counts sentences.

    A sentence's aspect is drawn with its switches summed out, which mixes much faster than drawing
    them in turn. The counts are held still within a sentence, as is usual for short ones.
    """
    mixture_prior, word_prior, switch_prior = priors
    background = aspects = mean_by_document.shape[1]
    by_word, by_document = np.zeros(mean_by_word.shape), np.zeros(mean_by_document.shape)
    totals, scales, chances = np.zeros(aspects + 1), np.zeros(aspects + 1), np.zeros(aspects)
    aspect_of, source_of = np.zeros(len(document_of), np.int64), np.zeros(len(words), np.int64)
    smoothing = word_prior * len(by_word)
    averaged = max(1, int(sweeps * _AVERAGED_SHARE))

    for sweep in range(sweeps + 1):  # The first only deals the sentences out at random.
        weight = 1 / averaged if sweep > sweeps - averaged else 0.0
        for sentence in range(len(document_of)):
            first, end, document = starts[sentence], starts[sentence + 1], document_of[sentence]
            if first == end:
                continue
            if sweep:
                by_document[document, aspect_of[sentence]] -= 1
                for at in range(first, end):
                    by_word[words[at], source_of[at]] -= 1
                    totals[source_of[at]] -= 1

            # A source's chance of giving a word is its scale times its smoothed count of the word.
            for aspect in range(aspects):
                from_aspects = len(words) - (end - first) - totals[background] + switch_prior
                scales[aspect] = from_aspects / (totals[aspect] + smoothing)
                chances[aspect] = by_document[document, aspect] + mixture_prior
            scales[background] = (totals[background] + switch_prior) / (
                totals[background] + smoothing
            )
            total = 0.0
            for aspect in range(aspects):
                total += chances[aspect]
            for at in range(first, end if sweep else first):
                word, shrink, total = words[at], 1 / total, 0.0  # Or long sentences would overflow.
                common = scales[background] * (by_word[word, background] + word_prior)
                for aspect in range(aspects):
                    own = scales[aspect] * (by_word[word, aspect] + word_prior)
                    chances[aspect] *= (own + common) * shrink
                    total += chances[aspect]

            drawn, left = 0, random.random() * total - chances[0]
            while left > 0 and drawn < aspects - 1:
                drawn += 1
                left -= chances[drawn]
            aspect_of[sentence] = drawn
            by_document[document, drawn] += 1
            mean_by_document[document, drawn] += weight
            for at in range(first, end):
                word = words[at]
                own = scales[drawn] * (by_word[word, drawn] + word_prior)
                common = scales[background] * (by_word[word, background] + word_prior)
                share = own / (own + common) if sweep else 0.5
                source_of[at] = drawn if random.random() < share else background
            for at in range(first, end):
                by_word[words[at], source_of[at]] += 1
                totals[source_of[at]] += 1
                mean_by_word[words[at], source_of[at]] += weight
