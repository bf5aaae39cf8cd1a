"""Reviews as CoRe is given them, and its texts scored as `rejoinder evaluate` scores them."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain
from typing import Self

from nn.core.engine import Decoded, Job, Prompt, shown_to_core
from nn.core.vocabulary import AppVocabulary
from nn.evaluation.metrics import Scores, score
from nn.history.past_replies import Query
from nn.history.retrieval import Retriever
from nn.model_files import Model
from rejoinder.records import Review
from rejoinder.text.slots import fill


@dataclass(frozen=True)
class Workload:
    jobs: list[Job]  # One for each app. Identical reviews are all kept.
    reviews: list[Review]  # In the order of the jobs' prompts.

    @classmethod
    def of(cls, model: Model, reviews: Sequence[Review]) -> Self:
        assert model.runner
        by_app = defaultdict(list)
        for review in reviews:
            by_app[review.app_id].append(review)
        jobs, settings = [], model.runner.settings
        for app_id, of_app in by_app.items():
            past_replies, queries = model.past_replies[app_id], list(map(Query.of, of_app))
            found = zip(queries, Retriever(past_replies).search(queries), strict=True)
            templates = (past_reply.template for past_reply in past_replies)
            app = AppVocabulary(model.runner.vocabulary, templates, model.apps[app_id].description)
            prompts = [Prompt.of(query, shown_to_core(hits, settings)) for query, hits in found]
            jobs.append(Job(prompts, app))
        return cls(jobs, list(chain(*by_app.values())))

    def scores(self, written: Sequence[Sequence[Decoded]]) -> Scores:
        pairs = zip(chain(*written), self.reviews, strict=True)
        return score([fill(one.template, review.author) for one, review in pairs], self.reviews)
