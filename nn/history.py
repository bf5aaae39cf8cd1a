"""All that one app's past replies teach, worked out from its examples when it is first needed."""

from collections import Counter
from collections.abc import Iterator, Sequence
from functools import cached_property

import numpy as np

from index.terms import Terms, terms_of
from index.tfidf import TfIdf
from nn.audiences import Audiences
from nn.core.vocabulary import source_tokens
from nn.examples import Example
from nn.retrieval import Retriever, gist
from nn.word_stats import WordStats
from rejoinder.records import App
from rejoinder.text.language import language_of
from rejoinder.text.templates import possible_names
from rejoinder.text.tokens import contact_key, contacts, sentences

_RECENT = 200
_STOCK_REPLIES = 3
_ON_TOPIC = 5
_PHRASE = 4
_LANGUAGE_SAMPLE = 60


class AppHistory:
    def __init__(
        self, app: App, examples: Sequence[Example], stats: WordStats, gpu: int | None = None
    ) -> None:
        """`examples` are oldest first."""
        self.app = app
        self.examples = examples
        self.retriever = Retriever(examples, gpu)
        self.uses = Counter(gist(example.template) for example in examples)
        self.stars = Counter(example.query.stars for example in examples)
        self._templates = list(dict.fromkeys(example.template for example in examples))
        self._moods = stats.moods([example.query.terms for example in examples])
        self.audiences = Audiences(examples, self.retriever.index.tfidf, self._moods)
        self._stats = stats
        self._stock: dict[tuple[int, bool], list[str]] = {}

    def stock_replies(self, stars: int, happy: bool) -> list[str]:
        """What the team has lately said most to reviews of this mood, at about these stars."""
        if (stars, happy) not in self._stock:
            alike = [e for e, m in zip(self.examples, self._moods, strict=True) if (m > 0) == happy]
            alike = alike or list(self.examples)
            gap = min(abs(example.query.stars - stars) for example in alike)
            recent = [e.template for e in alike if abs(e.query.stars - stars) == gap][-_RECENT:]
            newest = {gist(template): template for template in recent}
            commonest = Counter(map(gist, reversed(recent))).most_common(_STOCK_REPLIES)
            self._stock[stars, happy] = [newest[key] for key, _ in commonest]
        return self._stock[stars, happy]

    def replies_about(self, documents: Sequence[Terms]) -> list[list[str]]:
        """For each review, the replies that name its topics, whatever review they were sent to."""
        templates, tfidf = self._distinct_replies
        asked = tfidf.transform(documents).multiply(self._stats.topics(tfidf.terms))
        return [
            [templates[row] for row in np.argsort(-scores)[:_ON_TOPIC] if scores[row] > 0]
            for scores in (tfidf.vectors @ asked.T).toarray().T
        ]

    def is_fluent(self, template: str) -> bool:
        """Whether the team has written every run of four tokens, its start and end included."""
        return self._phrases.issuperset(_phrases(template))

    @cached_property
    def contacts(self) -> frozenset[str]:
        texts = [*self._templates, self.app.description]
        return frozenset(contact_key(contact) for text in texts for contact in contacts(text))

    @cached_property
    def names(self) -> frozenset[str]:
        """Names that the team's replies routinely mention."""
        said = {sentence for template in self._templates for sentence in sentences(template)}
        return frozenset().union(*map(possible_names, said))

    @cached_property
    def languages(self) -> frozenset[str]:
        sample = self.examples[:: max(1, len(self.examples) // _LANGUAGE_SAMPLE)]
        counts = Counter(language_of(example.template).likeliest for example in sample)
        return frozenset(code for code, count in counts.items() if count >= len(sample) / 30)

    @cached_property
    def _distinct_replies(self) -> tuple[list[str], TfIdf]:
        templates = list({gist(template): template for template in self._templates}.values())
        return templates, TfIdf([terms_of(template) for template in templates])

    @cached_property
    def _phrases(self) -> frozenset[int]:
        return frozenset(phrase for template in self._templates for phrase in _phrases(template))


def _phrases(template: str) -> Iterator[int]:
    tokens = ("", *source_tokens(template), "")
    width = min(_PHRASE, len(tokens))
    return map(hash, zip(*(tokens[start:] for start in range(width)), strict=False))
