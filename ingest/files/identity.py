"""Ids for reviews that come with none."""

import hashlib
import json
from collections import Counter
from datetime import time

from rejoinder.records import Review

_ANONYMOUS = {"", "a google user", "anonymous"}


class DerivedIds:
    """Gives one file's reviews ids made of who wrote what and when.

    An id doesn't depend on the row's place, the file's name or format, or the reply. Ledgers keep
    these ids, so a change to the recipe would import every such review a second time.
    """

    def __init__(self) -> None:
        self._seen: Counter[str] = Counter()

    def of(self, review: Review) -> str:
        written = review.created_at
        author, title, text = (
            " ".join(part.split()) for part in (review.author, review.title, review.text)
        )
        second = int(written.timestamp()) if written else None
        recipe = json.dumps([review.app_id, author, second, review.rating, title, text])
        digest = hashlib.sha256(recipe.encode()).hexdigest()[:20]
        if author.casefold() not in _ANONYMOUS or (written and written.time() != time.min):
            return digest
        # With no name and no time of day, equal rows are different people who both wrote "good".
        self._seen[digest] += 1
        return digest if self._seen[digest] == 1 else f"{digest}-{self._seen[digest]}"
