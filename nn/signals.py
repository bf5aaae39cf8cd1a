"""The numbers by which the filter judges a reply to a review. None of them holds any text."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from weakref import WeakKeyDictionary

import numpy as np
from numpy.typing import ArrayLike

from index.terms import Terms, terms_of
from index.tfidf import DIMENSIONS, Floats
from nn.cases import Case
from nn.guards.statements import Statement, statements_in
from nn.history import AppHistory
from nn.retrieval import gist
from nn.themes import SMALL_TALK, themes_of
from nn.word_stats import WordStats
from rejoinder.text.tokens import without_contacts

_STATEMENTS = (
    Statement.APOLOGY,
    Statement.DELIGHT,
    Statement.PROBLEM,
    Statement.ADVICE,
    Statement.INVITATION,
    Statement.SUGGESTION,
)
_OF_THE_REVIEW = (
    *("stars", "review_length", "mood", "lowest_mood", "complaints", "praises", "wishes"),
    *("plain_praise", "closest", "core_likelihood", "themes", "substance"),
)
_OF_THE_REPLY = (
    *("apology", "delight", "problem", "advice", "invitation", "suggestion"),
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


@dataclass(frozen=True, slots=True)
class _Reply:
    signals: Floats
    terms: Terms
    topics: Floats
    themes: frozenset[str]
    sentence_rows: np.ndarray


# Stock replies come up again and again. What is known of them goes when their history does.
_REPLIES: WeakKeyDictionary[AppHistory, dict[str, _Reply]] = WeakKeyDictionary()
_REPLIES_KEPT = 2_000


def signals_for(
    cases: Sequence[Case], options: Sequence[Sequence[str]], stats: WordStats
) -> list[Floats]:
    """For each of one app's cases, [option, signal] in the order of `SIGNALS`."""
    history = cases[0].history
    replies = _REPLIES.setdefault(history, {})
    offered_to_any = {template for of_case in options for template in of_case}
    if len(replies) > _REPLIES_KEPT:
        replies.clear()
    replies.update({t: _reply(t, history, stats) for t in offered_to_any if t not in replies})
    rows = np.unique(np.concatenate([replies[t].sentence_rows for t in offered_to_any]))
    vectors = history.retriever.index.tfidf.transform([c.reading.query.terms for c in cases])
    belonging = history.audiences.belonging(vectors, rows)
    all_signals = []
    for case, templates, belongs in zip(cases, options, belonging, strict=True):
        offered = [replies[template] for template in templates]
        sentence_rows = np.concatenate([reply.sentence_rows for reply in offered])
        starts = np.cumsum([0, *(len(reply.sentence_rows) for reply in offered[:-1])])
        by_sentence = belongs[np.searchsorted(rows, sentence_rows)]
        of_replies = np.array([reply.signals for reply in offered])
        columns: list[ArrayLike] = [
            np.tile(_of_the_review(case, stats), (len(offered), 1)),
            of_replies,
            *_support(case, templates),
            *_echoes(case, offered),
            *_themes(case, offered),
            np.maximum.reduceat(by_sentence, starts),
            np.minimum.reduceat(by_sentence, starts),
            *_clashes(case, dict(zip(_OF_THE_REPLY, of_replies.T, strict=True))),
        ]
        all_signals.append(np.column_stack(columns).astype(np.float32))
    return all_signals


def likeness(first: str, second: str) -> float:
    """About the cosine of two replies' unigrams and bigrams."""
    return float(_sketch(first) @ _sketch(second))


def _of_the_review(case: Case, stats: WordStats) -> list[float]:
    reading = case.reading
    return [
        reading.query.stars or 3,
        np.log1p(len(reading.query.terms)),
        reading.mood,
        reading.lowest_mood,
        np.log1p(reading.complaints),
        min(reading.praises, 2),
        min(reading.wishes, 1),
        reading.is_plain_praise,
        case.closest,
        np.exp(case.decoded.log_probability) if case.decoded else 0.8,
        min(len(themes_of(reading.query.terms)), 2),
        np.sqrt(stats.topics(np.unique(reading.query.terms)).sum()),
    ]


def _reply(template: str, history: AppHistory, stats: WordStats) -> _Reply:
    said, audience = statements_in(template), history.audiences.of(template)
    terms = terms_of(template)
    signals = [
        *(statement in said for statement in _STATEMENTS),
        np.log1p(len(terms)),
        min(np.log1p(history.uses[gist(template)]), 4),
        min(np.log1p(audience.sizes.min()), 4),
        audience.narrowness.max(),
        audience.moods.max(),
        audience.moods.min(),
        audience.stars.mean(),
    ]
    terms = np.unique(terms)
    themes = themes_of(terms_of(without_contacts(template))) - themes_of(terms_of(history.app.name))
    return _Reply(np.array(signals, np.float32), terms, stats.topics(terms), themes, audience.rows)


def _support(case: Case, templates: Sequence[str]) -> list[Floats]:
    """How far the neighbours and CoRe bear each option out."""
    by_gist = {gist(match.example.template): match for match in case.matches}
    matches = [by_gist.get(gist(template)) for template in templates]
    sketches = np.array([_sketch(template) for template in templates])
    consensus = np.zeros(DIMENSIONS, np.float32)
    for match in case.matches[:_NEIGHBOURS_ASKED]:
        consensus += match.votes * _sketch(match.example.template)
    return [
        np.sqrt([match.votes if match else 0 for match in matches]),
        np.array([match.cosine if match else 0 for match in matches]),
        sketches @ consensus,
        sketches @ (_sketch(case.decoded.template) if case.decoded else consensus),
    ]


def _echoes(case: Case, replies: Sequence[_Reply]) -> list[Floats]:
    """The topics of each option that the review raised, and those that it didn't."""
    terms = np.concatenate([reply.terms for reply in replies])
    topics = np.concatenate([reply.topics for reply in replies])
    owners = np.repeat(np.arange(len(replies)), [len(reply.terms) for reply in replies])
    raised = (terms[:, None] == case.reading.query.terms).any(axis=1)
    tfidf = case.history.retriever.index.tfidf
    rarity = np.zeros(len(terms))
    rarity[raised] = (np.append(tfidf.idf, 6)[tfidf.columns(terms[raised])] - 3).clip(0, 3)
    most_unprompted = np.zeros(len(replies), np.float32)
    np.maximum.at(most_unprompted, owners, topics * ~raised)
    totals = (
        np.bincount(owners, w, len(replies)) for w in (topics * raised, rarity, topics * ~raised)
    )
    return [*(np.sqrt(total, dtype=np.float32) for total in totals), most_unprompted]


def _themes(case: Case, replies: Sequence[_Reply]) -> list[list[int]]:
    raised = themes_of(case.reading.query.terms)
    return [
        [min(len(reply.themes & raised), 2) for reply in replies],
        [min(len(reply.themes - raised - SMALL_TALK), 2) for reply in replies],
    ]


def _clashes(case: Case, replies: dict[str, Floats]) -> list[Floats]:
    reading = case.reading
    audience_mood = (replies["happiest_audience"] + replies["saddest_audience"]) / 2
    return [
        abs(audience_mood - reading.mood),
        abs(replies["audience_stars"] - (reading.query.stars or 3)),
        replies["apology"] * reading.mood,
        replies["delight"] * (1 - reading.mood),
        replies["problem"] * (not reading.complaints),
        replies["suggestion"] * (not reading.wishes),
        replies["delight"] * (reading.query.stars in (1, 2)),
        replies["delight"] * reading.mood,
        np.maximum(replies["apology"], replies["problem"]) * (1 - reading.mood),
    ]


@lru_cache(maxsize=20_000)
def _sketch(template: str) -> Floats:
    terms = terms_of(template)
    grams = np.concatenate([terms, terms[:-1] * 31 + terms[1:]])
    sketch = np.bincount(grams % DIMENSIONS, np.where(grams >> 20 & 1, 1, -1), DIMENSIONS)
    return (sketch / (np.linalg.norm(sketch) or 1)).astype(np.float32)
