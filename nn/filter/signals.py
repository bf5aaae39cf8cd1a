"""The numbers by which the filter judges a reply to a review. None of them holds any text."""

from collections.abc import Sequence
from functools import lru_cache, reduce
from itertools import accumulate, pairwise
from math import exp
from operator import or_

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from index.terms import Terms, joined, terms_of
from index.tfidf import Floats
from nn.drafting.context import ReviewContext
from nn.guards.statements import Statement, statements_in
from nn.history.reply_vectors import reply_terms, reply_vectors
from nn.history.retrieval import Retrieved, wording_key
from nn.history.sentence_usage import Usage
from nn.reading.themes import SMALL_TALK, themes_of
from nn.reading.word_stats import WordStats
from rejoinder.text.tokens import sentences, without_contacts

Rows = NDArray[np.intp]
Columns = dict[str, np.ndarray]

_STATEMENTS = {
    "apology": Statement.APOLOGY,
    "delight": Statement.DELIGHT,
    "problem": Statement.PROBLEM,
    "advice": Statement.ADVICE,
    "invitation": Statement.INVITATION,
    "suggestion": Statement.SUGGESTION,
}
_OF_THE_REVIEW = (
    *("stars", "review_length", "mood", "lowest_mood", "complaints", "praises", "wishes"),
    *("plain_praise", "closest", "core_likelihood", "themes", "substance"),
)
_OF_THE_REPLY = (
    *_STATEMENTS,
    *("reply_length", "uses"),
    *("rarest_sentence", "narrowness", "happiest_audience", "saddest_audience", "audience_stars"),
)
_OF_THE_PAIR = (
    *("votes", "cosine", "agreement", "like_core", "echoed", "echoed_rare", "unprompted"),
    *("most_unprompted", "themes_shared", "themes_unraised"),
    *("best_belonging", "worst_belonging", "mood_gap", "stars_gap"),
    *("sorry_for_praise", "glad_of_complaint", "problem_unraised", "suggestion_unmade"),
    *("glad_of_few_stars", "glad_of_praise", "sorry_for_complaint"),
)
SIGNALS = _OF_THE_REVIEW + _OF_THE_REPLY + _OF_THE_PAIR

_NEIGHBOURS_ASKED = 16


def signals_for(
    contexts: Sequence[ReviewContext], templates: Sequence[Sequence[str]], stats: WordStats
) -> list[Floats]:
    """For each of one app's reviews, [candidate, signal] in the order of `SIGNALS`."""
    return CandidateSignals(contexts, templates, stats).signals()


class CandidateSignals:
    """One app's reviews, each with each of its candidates. A signal is worked out for all."""

    def __init__(
        self,
        contexts: Sequence[ReviewContext],
        templates: Sequence[Sequence[str]],
        stats: WordStats,
    ) -> None:
        self._contexts, self._templates, self._stats = contexts, templates, stats
        self._history = contexts[0].history
        self._tfidf = self._history.retriever.index.tfidf
        numbers: dict[str, int] = {}
        offered = [
            numbers.setdefault(t, len(numbers)) for of_review in templates for t in of_review
        ]
        self._replies = list(numbers)
        self._vectors = reply_vectors(self._replies)
        self._reply = np.array(offered, np.intp)  # [pair]
        self._context = np.repeat(np.arange(len(contexts)), list(map(len, templates)))  # [pair]
        self._bounds = list(pairwise([0, *accumulate(map(len, templates))]))
        self._asked = [context.reading.query.terms for context in contexts]
        self._raised = np.array([themes_of(terms) for terms in self._asked])

    def signals(self) -> list[Floats]:
        usage = self._history.sentence_usage.of(self._replies)
        columns = {name: values[self._context] for name, values in self._of_reviews().items()}
        columns |= {name: v[self._reply] for name, v in self._of_replies(usage).items()}
        columns |= self._support() | self._echoes() | self._themes() | self._belonging(usage)
        columns |= _clashes(columns)
        table = np.array([columns[name] for name in SIGNALS], np.float32).T
        return [table[start:end] for start, end in self._bounds]

    def similarities(self, context: int) -> Floats:
        """[candidate, candidate]"""
        vectors = self._vectors[self._reply[slice(*self._bounds[context])]]
        similarities: Floats = vectors @ vectors.T
        return similarities

    def _of_reviews(self) -> Columns:
        readings = [context.reading for context in self._contexts]
        owners, terms = _distinct(self._asked)
        return {
            "stars": np.array([reading.query.stars or 3 for reading in readings]),
            "review_length": np.log1p(list(map(len, self._asked))),
            "mood": np.array([reading.mood for reading in readings]),
            "lowest_mood": np.array([reading.lowest_mood for reading in readings]),
            "complaints": np.log1p([reading.complaints for reading in readings]),
            "praises": np.minimum([reading.praises for reading in readings], 2),
            "wishes": np.minimum([reading.wishes for reading in readings], 1),
            "plain_praise": np.array([reading.is_plain_praise for reading in readings]),
            "closest": np.array([context.closest for context in self._contexts]),
            "core_likelihood": np.array(
                [
                    exp(context.decoded.log_probability) if context.decoded else 0.8
                    for context in self._contexts
                ]
            ),
            "themes": _up_to_two(self._raised),
            "substance": np.sqrt(np.bincount(owners, self._stats.topics(terms), len(readings))),
        }

    def _of_replies(self, usage: Usage) -> Columns:
        said = np.array([statements_in(reply).value for reply in self._replies])
        uses = [self._history.uses[wording_key(reply)] for reply in self._replies]
        starts = _starts(usage.counts)
        return {name: said & statement.value > 0 for name, statement in _STATEMENTS.items()} | {
            "reply_length": np.log1p([len(reply_terms(reply)) for reply in self._replies]),
            "uses": np.log1p(uses).clip(max=4),
            "rarest_sentence": np.log1p(np.minimum.reduceat(usage.sizes, starts)).clip(max=4),
            "narrowness": np.maximum.reduceat(usage.narrowness, starts),
            "happiest_audience": np.maximum.reduceat(usage.moods, starts),
            "saddest_audience": np.minimum.reduceat(usage.moods, starts),
            "audience_stars": np.add.reduceat(usage.stars, starts) / usage.counts,
        }

    def _support(self) -> Columns:
        """How far the neighbours and CoRe bear each candidate out."""
        hits: list[Retrieved | None] = []
        for context, templates in zip(self._contexts, self._templates, strict=True):
            by_wording = {wording_key(hit.past_reply.template): hit for hit in context.hits}
            hits += map(by_wording.get, map(wording_key, templates))
        asked = [context.hits[:_NEIGHBOURS_ASKED] for context in self._contexts]
        consensus = self._blend([[(m.past_reply.template, m.votes) for m in ms] for ms in asked])
        core = self._blend([[(c.decoded.template, 1)] if c.decoded else [] for c in self._contexts])
        undecoded = [context.decoded is None for context in self._contexts]
        core[undecoded] = consensus[undecoded]
        vectors = self._vectors[self._reply]
        return {
            "votes": np.sqrt([hit.votes if hit else 0 for hit in hits]),
            "cosine": np.array([hit.cosine if hit else 0 for hit in hits]),
            "agreement": np.einsum("pd,pd->p", vectors, consensus[self._context]),
            "like_core": np.einsum("pd,pd->p", vectors, core[self._context]),
        }

    def _blend(self, weighed: Sequence[Sequence[tuple[str, float]]]) -> Floats:
        """For each review, the weighted sum of some replies' vectors."""
        numbers = {reply: number for number, reply in enumerate(self._replies)}
        columns = [
            numbers.setdefault(t, len(numbers)) for of_review in weighed for t, _ in of_review
        ]
        weights = np.array([weight for of_review in weighed for _, weight in of_review], np.float32)
        starts = [0, *accumulate(map(len, weighed))]
        shares = csr_array((weights, columns, starts), shape=(len(weighed), len(numbers)))
        unoffered = reply_vectors(list(numbers)[len(self._replies) :])
        blend: Floats = shares @ np.concatenate([self._vectors, unoffered])
        return blend

    def _echoes(self) -> Columns:
        """The topics of each candidate that the review raised, and those that it didn't."""
        owners, terms = _distinct([reply_terms(reply) for reply in self._replies])
        topics = self._stats.topics(terms)
        rarity = (np.append(self._tfidf.idf, 6)[self._tfidf.columns(terms)] - 3).clip(0, 3)
        vocabulary, words = np.unique(terms, return_inverse=True)
        askers, asked = joined(self._asked)
        in_review = np.zeros((len(self._contexts), len(vocabulary)), bool)
        known = np.isin(asked, vocabulary)
        in_review[askers[known], np.searchsorted(vocabulary, asked[known])] = True
        pairs, entries = self._spread(np.bincount(owners, minlength=len(self._replies)))
        raised = in_review[self._context[pairs], words[entries]]
        topics, count = topics[entries], len(self._context)
        most_unprompted = np.zeros(count, np.float32)
        np.maximum.at(most_unprompted, pairs, topics * ~raised)
        return {
            "echoed": np.sqrt(np.bincount(pairs, topics * raised, count)),
            "echoed_rare": np.sqrt(np.bincount(pairs, rarity[entries] * raised, count)),
            "unprompted": np.sqrt(np.bincount(pairs, topics * ~raised, count)),
            "most_unprompted": most_unprompted,
        }

    def _themes(self) -> Columns:
        in_name = themes_of(terms_of(self._history.app.name))
        answered = np.array([_reply_themes(reply) for reply in self._replies])[self._reply]
        answered &= ~in_name
        raised = self._raised[self._context]
        return {
            "themes_shared": _up_to_two(answered & raised),
            "themes_unraised": _up_to_two(answered & ~raised & ~SMALL_TALK),
        }

    def _belonging(self, usage: Usage) -> Columns:
        rows, columns = np.unique(usage.rows, return_inverse=True)
        belonging = self._history.sentence_usage.belonging(self._tfidf.transform(self._asked), rows)
        pairs, entries = self._spread(usage.counts)
        by_sentence = belonging[self._context[pairs], columns[entries]]
        starts = _starts(usage.counts[self._reply])
        return {
            "best_belonging": np.maximum.reduceat(by_sentence, starts),
            "worst_belonging": np.minimum.reduceat(by_sentence, starts),
        }

    def _spread(self, counts: Rows) -> tuple[Rows, Rows]:
        """Each pair once for every entry of its reply, where replies have `counts` of them."""
        lengths = counts[self._reply]
        pairs = np.repeat(np.arange(len(lengths)), lengths)
        shifts = _starts(counts)[self._reply] - _starts(lengths)
        return pairs, np.arange(len(pairs)) + shifts[pairs]


def _clashes(signals: Columns) -> Columns:
    mood, delight, apology = signals["mood"], signals["delight"], signals["apology"]
    audience_mood = (signals["happiest_audience"] + signals["saddest_audience"]) / 2
    return {
        "mood_gap": abs(audience_mood - mood),
        "stars_gap": abs(signals["audience_stars"] - signals["stars"]),
        "sorry_for_praise": apology * mood,
        "glad_of_complaint": delight * (1 - mood),
        "problem_unraised": signals["problem"] & (signals["complaints"] == 0),
        "suggestion_unmade": signals["suggestion"] & (signals["wishes"] == 0),
        "glad_of_few_stars": delight & (signals["stars"] <= 2),
        "glad_of_praise": delight * mood,
        "sorry_for_complaint": (apology | signals["problem"]) * (1 - mood),
    }


@lru_cache(maxsize=100_000)
def _reply_themes(template: str) -> int:
    return reduce(or_, map(_sentence_themes, sentences(template)), 0)


@lru_cache(maxsize=100_000)
def _sentence_themes(sentence: str) -> int:
    return themes_of(terms_of(without_contacts(sentence)))


def _distinct(documents: Sequence[Terms]) -> tuple[Rows, Terms]:
    """As `joined`, with each term once in a document."""
    owners, terms = joined(documents)
    both = np.sort(owners << 32 | terms)
    both = both[np.diff(both, prepend=-1) > 0]
    return both >> 32, both.astype(np.uint32)


def _starts(counts: Rows) -> Rows:
    starts: Rows = counts.cumsum() - counts
    return starts


def _up_to_two(themes: Rows) -> np.ndarray:
    return np.bitwise_count(themes).clip(max=2)
