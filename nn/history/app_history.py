"""All that one app's past replies teach."""

from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import chain

import numpy as np
from scipy.sparse import csr_array

from index.terms import Terms
from index.tfidf import TfIdf
from nn.core.vocabulary import source_tokens
from nn.history.past_replies import PastReply
from nn.history.reply_vectors import reply_terms
from nn.history.retrieval import Retriever, wording_key
from nn.history.sentence_usage import SentenceUsage
from nn.reading.word_stats import WordStats
from rejoinder.records import App
from rejoinder.text.language import language_of
from rejoinder.text.templates import possible_names
from rejoinder.text.tokens import contact_key, contacts, is_contact, sentences

_RECENT = 200
_STOCK_REPLIES = 3
_ON_TOPIC = 5
_MOST_JOINTS = 1
_LANGUAGE_SAMPLE = 60


class AppHistory:
    def __init__(
        self, app: App, past_replies: Sequence[PastReply], stats: WordStats, gpu: int | None = None
    ) -> None:
        """`past_replies` are oldest first."""
        self.app = app
        self.fitted = past_replies  # Those that the weights of words come from.
        self.retriever = Retriever(past_replies, gpu)
        self.past_replies = self.retriever.past_replies
        self.sentence_usage = SentenceUsage()
        self.uses = Counter[str]()
        self.stars = Counter[int]()
        self.contacts = set(map(contact_key, contacts(app.description)))
        self.languages = _languages(past_replies)
        self._stats = stats
        self._templates: dict[str, str] = {}
        self._stars, self._moods = np.empty(0, int), np.empty(0, np.float32)
        self._known_runs: dict[int, set[int]] = {2: set(), 3: set()}
        self._distinct = list(_by_wording(past_replies).values())
        self._reply_tfidf = TfIdf(list(map(reply_terms, self._distinct)))
        self._learn(past_replies)

    def add(self, past_replies: Sequence[PastReply]) -> None:
        """For a few newer ones. It is quick, since no weight is fitted again."""
        new = [said for key, said in _by_wording(past_replies).items() if key not in self.uses]
        self._distinct += new
        self._reply_tfidf.add(list(map(reply_terms, new)))
        self.retriever.add(past_replies)
        self._learn(past_replies)

    def stock_replies(self, stars: int, happy: bool) -> list[str]:
        """What the team has lately said most to reviews of this mood, at about these stars."""
        if (stars, happy) not in self._stock:
            alike = np.flatnonzero((self._moods > 0) == happy)
            alike = alike if len(alike) else np.arange(len(self.past_replies))
            gaps = abs(self._stars[alike] - stars)
            recent = alike[gaps == gaps.min()][-_RECENT:].tolist()
            said = [self.past_replies[row].template for row in recent]
            newest = {wording_key(template): template for template in said}
            counts = Counter(map(wording_key, reversed(said)))
            self._stock[stars, happy] = [newest[k] for k, _ in counts.most_common(_STOCK_REPLIES)]
        return self._stock[stars, happy]

    def replies_about(self, documents: Sequence[Terms]) -> list[list[str]]:
        """For each review, the replies that name its topics, whatever review they were sent to."""
        scores = (self._reply_tfidf.transform(documents) @ self._by_topic).toarray()
        rows = np.arange(len(documents))
        found: list[list[str]] = [[] for _ in documents]
        for _ in range(_ON_TOPIC):
            best = scores.argmax(axis=1)
            for row in np.flatnonzero(scores[rows, best] > 0).tolist():
                found[row].append(self._distinct[best[row]])
            scores[rows, best] = 0
        return found

    def has_said(self, template: str) -> bool:
        """Whether the team has written this very reply, and so vouches for all that is in it."""
        return template in self._templates

    def last_sent_to(self, template: str) -> str:
        """The id of the latest review that got a reply which the team `has_said`."""
        return self._templates[template]

    def is_fluent(self, template: str) -> bool:
        """Sentences may come in a new order. One is fluent if the team has written all its pairs
        of tokens, its start and end included, and nearly all its runs of three."""
        if self.has_said(template):
            return True
        pairs, threes = self._known_runs.values()
        return all(
            pairs.issuperset(_runs(said, 2))
            and sum(run not in threes for run in _runs(said, 3)) <= _MOST_JOINTS
            for said in sentences(template)
        )

    def mentions(self, name: str) -> bool:
        """Whether the team's replies use a word, given in lower case, as they might a name."""
        if name not in self._names:
            said = (s for t in self._templates if name in t.casefold() for s in sentences(t))
            self._names[name] = any(name in possible_names(s) for s in said if name in s.casefold())
        return self._names[name]

    def _learn(self, past_replies: Sequence[PastReply]) -> None:
        """From the last rows of the index."""
        templates = {one.template: one.review_id for one in past_replies}
        new = templates.keys() - self._templates.keys()
        self._templates |= templates
        self.uses.update(wording_key(one.template) for one in past_replies)
        stars = [one.query.stars for one in past_replies]
        moods = self._stats.moods([one.query.terms for one in past_replies])
        self.stars.update(stars)
        self._stars, self._moods = np.append(self._stars, stars), np.append(self._moods, moods)
        vectors = self.retriever.index.tfidf.vectors[-len(past_replies) :]
        self.sentence_usage.add(past_replies, vectors, moods)
        tokens = set().union(*map(source_tokens, new))
        self.contacts.update(map(contact_key, filter(is_contact, tokens)))
        for said in set(chain.from_iterable(map(sentences, new))):
            for width, runs in self._known_runs.items():
                runs.update(_runs(said, width))
        topics = self._stats.topics(self._reply_tfidf.terms)
        self._by_topic = csr_array(self._reply_tfidf.vectors.multiply(topics).T)  # [term, reply]
        self._by_topic.eliminate_zeros()
        self._stock: dict[tuple[int, bool], list[str]] = {}
        self._names: dict[str, bool] = {}


def _by_wording(past_replies: Sequence[PastReply]) -> dict[str, str]:
    return {wording_key(said): said for said in dict.fromkeys(one.template for one in past_replies)}


def _languages(past_replies: Sequence[PastReply]) -> frozenset[str]:
    sample = past_replies[:: max(1, len(past_replies) // _LANGUAGE_SAMPLE)]
    counts = Counter(language_of(past_reply.template).likeliest for past_reply in sample)
    return frozenset(code for code, count in counts.items() if count >= len(sample) / 30)


def _runs(sentence: str, width: int) -> Iterator[int]:
    tokens = ("", *source_tokens(sentence.strip()), "")
    return map(hash, zip(*(tokens[start:] for start in range(width)), strict=False))
