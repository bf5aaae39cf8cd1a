"""A topic for a sudden complaint in words that no topic has."""

from collections import Counter
from collections.abc import Sequence

from nn.topics.corpus import read_corpus
from rejoinder.records import Review
from rejoinder.topics import KEYWORDS, Wording
from rejoinder.topics.rises import Usual
from rejoinder.topics.terms import terms_in

# The term that rose is enough for a tag, and so are any two of its companions.
_PRIOR, _OF_THE_TERM, _OF_A_COMPANION = -3.0, 5.0, 2.0
_FEWEST_USES, _LEAST_SHARE, _TIMES_THE_USUAL = 3, 0.25, 5


def outbreak_wording(term: str, reviews: Sequence[Review], usual: Usual) -> Wording | None:
    """From the reviews that have the term. None if it can't be a keyword, as a name can't."""
    spellings = read_corpus(reviews, fewest_reviews=1).spellings
    if term not in spellings:
        return None
    counts = Counter(other for review in reviews for other in sorted(terms_in(review.full_text)))
    companions = [
        other
        for other, count in counts.most_common()
        if other != term
        and other in spellings
        and count >= max(_FEWEST_USES, _LEAST_SHARE * len(reviews))
        and count * usual.reviews >= _TIMES_THE_USUAL * usual.counts[other] * len(reviews)
    ]
    words = {spellings[term]: _OF_THE_TERM}
    words |= {spellings[other]: _OF_A_COMPANION for other in companions[: KEYWORDS - 1]}
    return Wording(words, _PRIOR, other=0)
