"""Each app's review generator, kept in the home folder for as long as it is up to date."""

import hashlib
import json
import shutil
from collections.abc import Callable
from contextlib import suppress
from functools import cached_property
from typing import TYPE_CHECKING

from filelock import FileLock
from pydantic import BaseModel

from ops.actions.voice import known_app
from rejoinder.errors import UserError
from rejoinder.ledger import Ledger
from rejoinder.records import App, Review
from rejoinder.settings import Settings
from rejoinder.topics import Topic, Wording, resolve
from workers.models.topics import topics_of

if TYPE_CHECKING:
    from nn.rehearsal.reviewers import Reviewers

_ABOUT_FILE = "about.json"
_MOST_OWN, _MOST_OF_ANOTHER = 5_000, 300
_ENOUGH_OWN, _BORROWED_FOR_EACH_MISSING = 100, 10
_FEWEST = 40
_STALE_AFTER_REVIEWS, _STALE_AFTER_SHARE = 20, 0.2


class About(BaseModel):
    """What a generator was made from."""

    basis: str  # A hash of all that must be unchanged.
    stored: int  # How many reviews the app had.
    own: int
    borrowed: int
    provisional: list[Wording]  # Topics for an app that has none in the ledger.


class AppGenerator:
    """Every refusal comes from making one or from `topic`, and so before any training."""

    def __init__(
        self, settings: Settings, ledger: Ledger, app_id: str, *, retrain: bool = False
    ) -> None:
        self._settings = settings
        self._ledger = ledger
        self.app = known_app(settings, ledger, app_id)
        self._folder = settings.generators_folder / _digest(app_id)
        self._stored_topics = topics_of(ledger, app_id)
        self._erasures = ledger.erasure.count()
        self._counts = {id_: fresh.reviews for id_, fresh in ledger.topics.freshness().items()}
        self._kept = None if retrain else self._read_if_fresh()
        self.about = self._kept or self._describe()

    @property
    def topics(self) -> list[Topic]:
        provisional = enumerate(self.about.provisional, 1)
        return self._stored_topics or [Topic(self.app.app_id, w, n) for n, w in provisional]

    def topic(self, typed: str) -> Topic:
        try:
            return resolve(self.topics, typed)
        except UserError:
            if self._stored_topics:
                raise
        choices = "; ".join(topic.name for topic in self.topics) or "none"
        raise UserError(f"“{typed}” isn't one of this app's provisional topics: {choices}.")

    def load(self) -> "Reviewers | None":
        """None if it must be trained."""
        from nn.rehearsal.reviewers import Reviewers

        with self._lock(), suppress(OSError, ValueError, UserError):  # Damaged, or just erased.
            if self._kept and self._kept == self._read_if_fresh():
                return Reviewers.load(self._folder, self.topics, self._settings.drafting.device)
        return None

    def train(self, seconds: float, on_progress: Callable[[float], None]) -> "Reviewers":
        from nn.rehearsal.reviewers import Reviewers

        reviewers = Reviewers.train(
            self.app,
            [*self._own, *self._borrowed],
            self.topics,
            seconds=seconds,
            device=self._settings.drafting.device,
            on_progress=on_progress,
        )
        with self._lock():
            shutil.rmtree(self._folder, ignore_errors=True)
            reviewers.save(self._folder)
            # Last, so that a folder which a kill left unfinished counts as none.
            (self._folder / _ABOUT_FILE).write_text(self.about.model_dump_json(), "utf-8")
            if self._ledger.erasure.count() != self._erasures:
                shutil.rmtree(self._folder, ignore_errors=True)  # It may have read that review.
        return reviewers

    def _lock(self) -> FileLock:
        return FileLock(f"{self._settings.generators_folder}.lock")

    @property
    def _basis(self) -> str:
        topics = [(topic.id, dict(topic.words)) for topic in self._stored_topics]
        return _digest(json.dumps([self.app.model_dump(), topics, self._erasures]))

    def _read_if_fresh(self) -> About | None:
        try:
            about = About.model_validate_json((self._folder / _ABOUT_FILE).read_bytes())
        except (OSError, ValueError):
            return None
        new = self._counts.get(self.app.app_id, 0) - about.stored
        has_grown = new >= max(_STALE_AFTER_REVIEWS, _STALE_AFTER_SHARE * about.stored)
        return None if has_grown or about.basis != self._basis else about

    def _describe(self) -> About:
        from nn.topics.corpus import read_corpus
        from nn.topics.learning import FEWEST_USES, learn_wordings

        reviews = [*self._own, *self._borrowed]
        if len(reviews) < _FEWEST:
            raise UserError(
                f"A rehearsal needs {_FEWEST} reviews to learn from, of this app or of others, "
                f"and there are {len(reviews)}. Bring some in with `rejoinder import FILE`."
            )
        return About(
            basis=self._basis,
            stored=self._counts.get(self.app.app_id, 0),
            own=len(self._own),
            borrowed=len(self._borrowed),
            provisional=[]
            if self._stored_topics
            else learn_wordings(read_corpus(reviews, FEWEST_USES, self.app.name)),
        )

    @cached_property
    def _own(self) -> list[Review]:
        from nn.rehearsal.privacy import anonymous

        latest = self._latest(self.app.app_id, _MOST_OWN)
        return anonymous(latest, f"{self.app.name} {self.app.description}")

    @cached_property
    def _borrowed(self) -> list[Review]:
        from nn.rehearsal.borrowing import borrowed

        if (missing := _ENOUGH_OWN - len(self._own)) <= 0:
            return []
        described = {app.app_id: app for app in self._ledger.apps.all()}
        others = {
            described.get(app_id) or App(app_id=app_id): self._latest(app_id, _MOST_OF_ANOTHER)
            for app_id in sorted(self._counts.keys() - {self.app.app_id})
        }
        return borrowed(self.app, self._own, others, missing * _BORROWED_FOR_EACH_MISSING)

    def _latest(self, app_id: str, limit: int) -> list[Review]:
        return self._ledger.tags.reviews_of(app_id, limit)[::-1]


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:16]
