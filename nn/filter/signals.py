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
from nn.drafting.context import Case
from nn.guards.statements import Statement, statements_in
from nn.history.reply_vectors import reply_terms, sketches_of
from nn.history.retrieval import Match, gist
from nn.history.sentence_usage import Audience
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
    cases: Sequence[Case], options: Sequence[Sequence[str]], stats: WordStats
) -> list[Floats]:
    """For each of one app's cases, [option, signal] in the order of `SIGNALS`."""
    return Pairs(cases, options, stats).signals()


class Pairs:
    """Each of one app's cases with each of its options. A signal is worked out for all at once."""

    def __init__(
        self, cases: Sequence[Case], options: Sequence[Sequence[str]], stats: WordStats
    ) -> None:
        self._cases, self._options, self._stats = cases, options, stats
        self._history = cases[0].history
        self._tfidf = self._history.retriever.index.tfidf
        numbers: dict[str, int] = {}
        offered = [numbers.setdefault(t, len(numbers)) for of_case in options for t in of_case]
        self._replies = list(numbers)
        self._sketches = sketches_of(self._replies)
        self._reply = np.array(offered, np.intp)  # [pair]
        self._case = np.repeat(np.arange(len(cases)), list(map(len, options)))  # [pair]
        self._bounds = list(pairwise([0, *accumulate(map(len, options))]))
        self._asked = [case.reading.query.terms for case in cases]
        self._raised = np.array([themes_of(terms) for terms in self._asked])

    def signals(self) -> list[Floats]:
        audience = self._history.audiences.of(self._replies)
        columns = {name: values[self._case] for name, values in self._of_reviews().items()}
        columns |= {name: v[self._reply] for name, v in self._of_replies(audience).items()}
        columns |= self._support() | self._echoes() | self._themes() | self._belonging(audience)
        columns |= _clashes(columns)
        table = np.array([columns[name] for name in SIGNALS], np.float32).T
        return [table[start:end] for start, end in self._bounds]

    def likenesses(self, case: int) -> Floats:
        """[option, option]"""
        sketches = self._sketches[self._reply[slice(*self._bounds[case])]]
        likenesses: Floats = sketches @ sketches.T
        return likenesses

    def _of_reviews(self) -> Columns:
        readings = [case.reading for case in self._cases]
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
            "closest": np.array([case.closest for case in self._cases]),
            "core_likelihood": np.array(
                [exp(case.decoded.log_probability) if case.decoded else 0.8 for case in self._cases]
            ),
            "themes": _up_to_two(self._raised),
            "substance": np.sqrt(np.bincount(owners, self._stats.topics(terms), len(readings))),
        }

    def _of_replies(self, audience: Audience) -> Columns:
        said = np.array([statements_in(reply).value for reply in self._replies])
        uses = [self._history.uses[gist(reply)] for reply in self._replies]
        starts = _starts(audience.counts)
        return {name: said & statement.value > 0 for name, statement in _STATEMENTS.items()} | {
            "reply_length": np.log1p([len(reply_terms(reply)) for reply in self._replies]),
            "uses": np.log1p(uses).clip(max=4),
            "rarest_sentence": np.log1p(np.minimum.reduceat(audience.sizes, starts)).clip(max=4),
            "narrowness": np.maximum.reduceat(audience.narrowness, starts),
            "happiest_audience": np.maximum.reduceat(audience.moods, starts),
            "saddest_audience": np.minimum.reduceat(audience.moods, starts),
            "audience_stars": np.add.reduceat(audience.stars, starts) / audience.counts,
        }

    def _support(self) -> Columns:
        """How far the neighbours and CoRe bear each option out."""
        matches: list[Match | None] = []
        for case, templates in zip(self._cases, self._options, strict=True):
            by_gist = {gist(match.example.template): match for match in case.matches}
            matches += map(by_gist.get, map(gist, templates))
        asked = [case.matches[:_NEIGHBOURS_ASKED] for case in self._cases]
        consensus = self._blend([[(m.example.template, m.votes) for m in ms] for ms in asked])
        core = self._blend([[(c.decoded.template, 1)] if c.decoded else [] for c in self._cases])
        undecoded = [case.decoded is None for case in self._cases]
        core[undecoded] = consensus[undecoded]
        sketches = self._sketches[self._reply]
        return {
            "votes": np.sqrt([match.votes if match else 0 for match in matches]),
            "cosine": np.array([match.cosine if match else 0 for match in matches]),
            "agreement": np.einsum("pd,pd->p", sketches, consensus[self._case]),
            "like_core": np.einsum("pd,pd->p", sketches, core[self._case]),
        }

    def _blend(self, weighed: Sequence[Sequence[tuple[str, float]]]) -> Floats:
        """For each case, the weighted sum of some replies' sketches."""
        numbers = {reply: number for number, reply in enumerate(self._replies)}
        columns = [numbers.setdefault(t, len(numbers)) for of_case in weighed for t, _ in of_case]
        weights = np.array([weight for of_case in weighed for _, weight in of_case], np.float32)
        starts = [0, *accumulate(map(len, weighed))]
        shares = csr_array((weights, columns, starts), shape=(len(weighed), len(numbers)))
        unoffered = sketches_of(list(numbers)[len(self._replies) :])
        blend: Floats = shares @ np.concatenate([self._sketches, unoffered])
        return blend

    def _echoes(self) -> Columns:
        """The topics of each option that the review raised, and those that it didn't."""
        owners, terms = _distinct([reply_terms(reply) for reply in self._replies])
        topics = self._stats.topics(terms)
        rarity = (np.append(self._tfidf.idf, 6)[self._tfidf.columns(terms)] - 3).clip(0, 3)
        vocabulary, words = np.unique(terms, return_inverse=True)
        askers, asked = joined(self._asked)
        in_review = np.zeros((len(self._cases), len(vocabulary)), bool)
        known = np.isin(asked, vocabulary)
        in_review[askers[known], np.searchsorted(vocabulary, asked[known])] = True
        pairs, entries = self._spread(np.bincount(owners, minlength=len(self._replies)))
        raised = in_review[self._case[pairs], words[entries]]
        topics, count = topics[entries], len(self._case)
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
        raised = self._raised[self._case]
        return {
            "themes_shared": _up_to_two(answered & raised),
            "themes_unraised": _up_to_two(answered & ~raised & ~SMALL_TALK),
        }

    def _belonging(self, audience: Audience) -> Columns:
        rows, columns = np.unique(audience.rows, return_inverse=True)
        belonging = self._history.audiences.belonging(self._tfidf.transform(self._asked), rows)
        pairs, entries = self._spread(audience.counts)
        by_sentence = belonging[self._case[pairs], columns[entries]]
        starts = _starts(audience.counts[self._reply])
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
