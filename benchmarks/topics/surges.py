"""Replays real apps' reviews past the watch for surges, in time order.

    python -m benchmarks.topics.surges [--show]

Each app's topics are learned from its earlier reviews, and the later ones arrive hour by hour.
Real reviews hold real outages, so false alarms are counted on a second run in which the texts and
stars are shuffled over the same times: every alarm there is chance. Outages are planted after it.
"""

import argparse
import random
import sys
import tempfile
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta
from itertools import groupby
from pathlib import Path
from statistics import median

from benchmarks import public_data
from benchmarks.figures import Figure, report
from rejoinder.ledger import Ledger
from rejoinder.records import Review
from rejoinder.settings import Settings
from rejoinder.telemetry.logs import configure_logging
from rejoinder.topics import Tagger, Topic
from rejoinder.topics.rises import LOW_STARS
from workers.models.topics import topics_of
from workers.stages.surges import SurgeWatch

_FEWEST, _MOST_LEARNED, _MOST_REPLAYED = 200, 3_000, 1_500
_PLANTED, _APART = 30, timedelta(minutes=10)
_MOST_FALSE_ALARMS_IN_10_000, _MOST_MISSED = 5, 0.1
# Invented, in words that these apps' reviews hardly use.
_UNHEARD_OF = (
    "Gateway timeout {}",
    "All I get is a gateway error {}",
    "Says bad gateway {}, what is going on?",
    "Timeout after timeout {}",
    "Nothing but a 502 gateway page {}",
    "Broken {}",
)
_WHEN = ("today", "since this morning", "again", "all day", "for an hour now")


class Replay:
    def __init__(self, ledger: Ledger, history: Sequence[Review]) -> None:
        self.ledger, self.app_id = ledger, history[0].app_id
        self.now = time_of(history[-1])
        self.alarms: dict[tuple[int, str], Topic] = {}
        self._watch = SurgeWatch(ledger, lambda: self.now)
        ledger.intake.import_history(history)
        topics_of(ledger, self.app_id)

    def poll(self, reviews: Sequence[Review]) -> None:
        self.now = time_of(reviews[-1])
        self.ledger.intake.receive(reviews)
        self._watch.see(reviews, [self.now] * len(reviews))
        self.alarms |= {(t.id, t.surge.text): t for t in self.ledger.topics.all() if t.surge}

    def hourly(self, reviews: Sequence[Review]) -> None:
        """An hour with no complaint can start nothing, so it is polled with the next."""
        waiting: list[Review] = []
        for _, hour in groupby(reviews, lambda review: time_of(review).timestamp() // 3_600):
            waiting += hour
            if any(map(is_low, waiting)):
                self.poll(waiting)
                waiting = []

    def delay(self, outage: Sequence[str], usual: Sequence[Review], name: str) -> int | None:
        """How many of an outage's reviews come before one is held, if they are half of all the
        complaints. None if none is."""
        self.now += timedelta(days=5)
        others = iter(usual)
        for count, text in enumerate(outage):
            batch = []
            while not (batch and is_low(batch[-1])) and (other := next(others, None)):
                batch.append(other)
            batch.append(Review(app_id=self.app_id, review_id="x", text=text, rating=1))
            self.poll(
                [
                    timed(review, self.now + _APART, f"{name} {count} {number}")
                    for number, review in enumerate(batch)
                ]
            )
            surging = [t for t in self.ledger.topics.all() if t.surge and t.surge.holds(self.now)]
            if Tagger(surging).tag(text):
                return count
        return None


def time_of(review: Review) -> datetime:
    return review.updated_at or review.created_at or datetime.min.replace(tzinfo=UTC)


def timed(review: Review, at: datetime, review_id: str) -> Review:
    return review.model_copy(update={"created_at": at, "updated_at": None, "review_id": review_id})


def is_low(review: Review) -> bool:
    return (review.rating or 5) <= LOW_STARS


@contextmanager
def replaying(history: Sequence[Review]) -> Iterator[Replay]:
    with tempfile.TemporaryDirectory() as home, Ledger(Settings(home=Path(home))) as ledger:
        yield Replay(ledger, history)


def apps() -> Iterator[tuple[list[Review], list[Review]]]:
    by_app = defaultdict(list)
    for review in sorted(public_data.split("train"), key=time_of):
        if review.created_at:
            by_app[review.app_id].append(review.model_copy(update={"reply": None}))
    for _, reviews in sorted(by_app.items()):
        if len(reviews) >= _FEWEST and any(map(is_low, reviews)):
            later = min(len(reviews) // 2, _MOST_REPLAYED)
            yield reviews[:-later][-_MOST_LEARNED:], reviews[-later:]


def in_a_known_topic(replay: Replay, reviews: Sequence[Review], rng: random.Random) -> list[str]:
    """Real complaints, of the topic that has the third most."""
    tagger = Tagger(replay.ledger.topics.all())
    tags = {r.full_text: tagger.tag(r.full_text)[:1] for r in reviews if is_low(r)}
    ranked = Counter(filter(None, tags.values())).most_common(3)
    texts = [text for text, main in tags.items() if ranked and main == ranked[-1][0]]
    return rng.choices(texts, k=_PLANTED) if texts else []


def described(name: str, delays: Sequence[int | None]) -> Figure:
    found = sorted(delay for delay in delays if delay is not None)
    missed = len(delays) - len(found)
    value = f"median {median(found):g}, most {found[-1]}; missed in {missed} of {len(delays)} apps"
    target = f"missed in at most {_MOST_MISSED:.0%}"
    return Figure(name, value, target, missed <= _MOST_MISSED * len(delays))


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--show", action="store_true", help="print each alarm")
    show = parser.parse_args().show
    configure_logging("error")
    rng = random.Random(0)
    alarms, complaints, days, known, unknown = Counter[str](), Counter[str](), 0, [], []
    for earlier, later in apps():
        days += (time_of(later[-1]) - time_of(later[0])).days + 1
        both = [*earlier, *later]
        mixed = [
            timed(said, time_of(slot), slot.review_id)
            for slot, said in zip(both, rng.sample(both, len(both)), strict=True)
        ]
        for order, reviews in (("real", both), ("shuffled", mixed)):
            history, arriving = reviews[: len(earlier)], reviews[len(earlier) :]
            with replaying(history) as replay:
                replay.hourly(arriving)
                alarms[order] += len(replay.alarms)
                complaints[order] += sum(map(is_low, arriving))
                for (_, text), topic in replay.alarms.items() if show else ():
                    print(f"{order}: {replay.app_id}: {topic.name}: {text}", file=sys.stderr)
                if order == "shuffled":
                    if outage := in_a_known_topic(replay, arriving, rng):
                        known.append(replay.delay(outage, history, "known"))
                    outage = [
                        rng.choice(_UNHEARD_OF).format(rng.choice(_WHEN)) for _ in range(_PLANTED)
                    ]
                    unknown.append(replay.delay(outage, history[::-1], "unknown"))

    def rate(order: str) -> str:
        return f"{alarms[order]} in {complaints[order]:,} low-star reviews"

    is_quiet = alarms["shuffled"] * 10_000 <= _MOST_FALSE_ALARMS_IN_10_000 * complaints["shuffled"]
    return report(
        [
            Figure("Replayed", f"{len(unknown)} apps, {days:,} days in all"),
            Figure("Alarms in the real order", rate("real")),
            Figure(
                "False alarms, shuffled",
                rate("shuffled"),
                f"at most {_MOST_FALSE_ALARMS_IN_10_000} in 10,000",
                is_quiet,
            ),
            described("Outage reviews before the hold, in a known topic", known),
            described("The same in unknown words", unknown),
        ]
    )


if __name__ == "__main__":
    sys.exit(main())
