"""Finding an app's aspects, and giving each a test of its own."""

import math
from collections import Counter
from collections.abc import Sequence
from itertools import chain, product

import numpy as np
from scipy.cluster import hierarchy
from scipy.spatial import distance

from nn.capsule.aspects import Floats, fit_aspects
from nn.topics.corpus import Corpus
from rejoinder.topics import FEWEST_REVIEWS, KEYWORDS, MOST_OTHER_WORDS, Tagger, Topic, Wording

FEWEST_USES = 3  # A word in fewer reviews could point at one person.
_FEWEST_TOPICS, _MOST_TOPICS = 8, 24
_FEWEST_SWEEPS, _MOST_SWEEPS, _SENTENCES_SAMPLED = 200, 1_000, 2_000_000
_MOST_WORDS, _FEWEST_IN_ALL = 80, 8
_TELLING = math.log(3)
_SMOOTHING = 3.0
_ALIKE = 0.3  # As a cosine distance.
_OWNED, _MARGIN = 0.33, 0.1
_SAME = 0.5  # Dice's coefficient.


def learn_wordings(corpus: Corpus, seed: int = 0) -> list[Wording]:
    """Largest first. There are none if too few reviews say anything."""
    sentences = list(chain.from_iterable(corpus.documents))
    documents = [
        [sorted(terms & corpus.spellings.keys()) for terms in document]
        for document in corpus.documents
    ]
    telling = sum(map(any, documents))
    if telling < FEWEST_REVIEWS:
        return []
    count = min(max(round(math.sqrt(telling) / 2.5), _FEWEST_TOPICS), _MOST_TOPICS)
    sweeps = min(max(_SENTENCES_SAMPLED // len(sentences), _FEWEST_SWEEPS), _MOST_SWEEPS)
    aspects = fit_aspects(documents, count, seed=seed, sweeps=sweeps, min_documents=1)

    known = list(chain.from_iterable(documents))
    counts = aspects.counts(known)
    about = aspects.posteriors(known)  # [sentence, aspect]
    about[[not terms for terms in known]] = 0
    about = _merged(about, counts.T @ about)
    uses = counts.T @ about  # [word, aspect]
    lengths = np.array(list(map(len, sentences)), dtype=float)
    words = [corpus.spellings[term] for term in aspects.words]
    largest_first = np.argsort(-about.sum(axis=0), kind="stable")
    wordings = (_wording(words, uses, int(k), about[:, k], lengths) for k in largest_first)
    return [wording for wording in wordings if wording]


def _merged(about: Floats, uses: Floats) -> Floats:
    """LDA cuts a large subject into several aspects, and a hold on one would miss the others."""
    distances = np.nan_to_num(distance.pdist(uses.T, "cosine"), nan=1)
    groups = hierarchy.fcluster(hierarchy.linkage(distances, "average"), _ALIKE, "distance")
    return np.asarray(about @ (groups[:, None] == np.unique(groups)))


def _wording(
    words: Sequence[str], uses: Floats, aspect: int, about: Floats, lengths: Floats
) -> Wording | None:
    """`uses` is [word, aspect]; `about` and `lengths` are by sentence."""
    here, anywhere = uses[:, aspect], uses.sum(axis=1)
    inside, outside = about @ lengths, (1 - about) @ lengths
    if min(inside, outside) < 1:
        return None
    # Each word is given a few uses spread evenly, so that a rare one can't be decisive.
    even = _SMOOTHING / (inside + outside)
    weights = np.log((here / inside + even) / ((anywhere - here) / outside + even))
    fit = np.flatnonzero((weights >= _TELLING) & (here >= FEWEST_USES - 0.5))
    chosen = fit[np.argsort(-(here * weights)[fit], kind="stable")][:_MOST_WORDS]
    if here[chosen].sum() < _FEWEST_IN_ALL:
        return None
    prior = math.log(about.sum() / (1 - about).sum())
    other = math.log(1 - here[chosen].sum() / (inside + 1)) - math.log(
        1 - (anywhere - here)[chosen].sum() / (outside + 1)
    )
    # A keyword alone is tagged with the aspect that has most of it, even if that is under half,
    # and the first keyword is tagged in any company: people expect a topic to have those.
    for rank, word in enumerate(chosen[:KEYWORDS]):
        if here[word] >= max(uses[word].max(), _OWNED * anywhere[word]):
            company = 0 if rank else MOST_OTHER_WORDS
            weights[word] = max(weights[word], _MARGIN - prior - company * other)
    return Wording(
        {words[word]: round(float(weights[word]), 3) for word in chosen},
        round(prior, 3),
        round(other, 3),
    )


def successors(
    old: Sequence[Topic], new: Sequence[Wording], texts: Sequence[str]
) -> dict[int, Wording]:
    """By the old topic's id. Each new wording succeeds at most one."""
    before = Tagger(old)
    after = Tagger(Topic("", wording, position) for position, wording in enumerate(new))
    then, now, both = Counter[int](), Counter[int](), Counter[tuple[int, int]]()
    for text in texts if old else ():
        ids, positions = before.tag(text), after.tag(text)
        then.update(ids)
        now.update(positions)
        both.update(product(ids, positions))
    overlaps = {pair: 2 * count / (then[pair[0]] + now[pair[1]]) for pair, count in both.items()}
    matched: dict[int, int] = {}
    for id_, position in sorted(overlaps, key=lambda pair: (-overlaps[pair], pair)):
        is_free = id_ not in matched and position not in matched.values()
        if is_free and overlaps[id_, position] >= _SAME:
            matched[id_] = position
    return {id_: new[position] for id_, position in matched.items()}
