"""Keeping the pipeline full, and comparing the first tenth of the reviews with the last."""

import os
import threading
import time
from collections import defaultdict
from collections.abc import Callable, Generator, Iterable, Iterator, Mapping
from contextlib import ExitStack, closing, suppress

from benchmarks.figures import Figure
from benchmarks.streaming.feed import Feed
from benchmarks.streaming.material import tell
from benchmarks.streaming.usage import Look, Stretch, cpu_seconds, megabytes
from rejoinder.connectors.kafka import GroupProgress, KafkaUnreachableError, Publisher
from rejoinder.settings.sections import KafkaSettings

FAULTS_FROM, FAULTS_UNTIL = 0.4, 0.6  # Shares of the reviews.
_MOST_UNDER_WAY = 10_000
_TOLERANCE = 0.2
_LOOK_SECONDS, _TELL_SECONDS, _STALL_SECONDS = 1, 30, 180


class Tenths:
    """Each review that is delivered lets another in, so every stage works at the slowest's pace.

    The first tenth begins once the pipeline has filled, and the last ends before it drains.
    """

    def __init__(
        self, feed: Feed, count: int, kafka: KafkaSettings, pids: Callable[[], Mapping[str, int]]
    ) -> None:
        self._feed = feed
        self._count = count
        self._kafka = kafka
        self._pids = pids
        self._under_way = min(_MOST_UNDER_WAY, count // 8)
        self.progress = 0.0  # Between the tenths.
        self.faults_are_over = threading.Event()
        self.peak_megabytes = defaultdict[str, float](float)

    def measure(self) -> tuple[Stretch, Stretch]:
        """Publishes the whole feed, but holds its end back until the faults are over."""
        tenth, filled, draining = self._count // 10, self._under_way, self._count - self._under_way
        looks = self._looks()
        with closing(looks):
            first = self._stretch(looks, filled, filled + tenth)
            while not self.faults_are_over.is_set():
                self.progress = next(looks).delivered / self._count
            return first, self._stretch(looks, draining - tenth, draining)

    def _stretch(self, looks: Iterator[Look], start: int, end: int) -> Stretch:
        seen = [next(look for look in looks if look.delivered >= start)]
        before = {name: cpu_seconds(pid) for name, pid in self._pids().items()}
        while len(seen) == 1 or seen[-1].delivered < end:
            seen.append(next(looks))
        return Stretch(seen, {n: cpu_seconds(pid) - before[n] for n, pid in self._pids().items()})

    def _looks(self) -> Generator[Look, None, None]:
        with Publisher(self._kafka) as publisher:
            for delivered in _deliveries(self._kafka):
                memory = {name: megabytes(pid) for name, pid in self._pids().items()}
                for name, size in memory.items():
                    self.peak_megabytes[name] = max(self.peak_megabytes[name], size)
                look = Look(time.time(), delivered, len(self._feed.keys) - delivered, memory)
                limit = 1 if self.faults_are_over.is_set() else FAULTS_UNTIL
                wanted = min(delivered + self._under_way, int(limit * self._count))
                self._feed.publish_up_to(wanted, publisher)
                yield look


def compare(first: Stretch, last: Stretch, survivors: Iterable[str]) -> Iterator[Figure]:
    def alike(name: str, before: float, after: float, unit: str) -> Figure:
        change = after / before - 1
        told = f"{before:,.0f} and {after:,.0f} {unit} ({change:+.1%})"
        return Figure(name, told, f"within {_TOLERANCE:.0%}", abs(change) <= _TOLERANCE)

    yield alike("Speed in the first and the last tenth", first.rate, last.rate, "a second")
    for name in survivors:
        peaks = first.peak_megabytes(name), last.peak_megabytes(name)
        yield alike(f"Peak memory in each: {name}", *peaks, "MB")
    fewest = [min(look.under_way for look in tenth.looks) for tenth in (first, last)]
    told = "{:,} and {:,}".format(*fewest)
    yield Figure("Fewest reviews under way in each", told, "never none", min(fewest) > 0)
    cores = [sum(tenth.cpu_seconds.values()) / tenth.seconds for tenth in (first, last)]
    yield Figure("Cores busy in each", "{:.2f} and {:.2f} of {}".format(*cores, os.cpu_count()))


def _deliveries(kafka: KafkaSettings) -> Iterator[int]:
    """Again and again, how many replies and escalations are on Kafka. The ledger isn't asked."""
    with ExitStack() as stack:
        topics = [
            stack.enter_context(
                closing(GroupProgress(kafka.model_copy(update={"reviews_topic": topic})))
            )
            for topic in (kafka.replies_topic, kafka.escalations_topic)
        ]
        delivered, told = 0, 0
        grew_at = told_at = time.monotonic()
        while (now := time.monotonic()) < grew_at + _STALL_SECONDS:
            with suppress(KafkaUnreachableError):
                count = sum(one.end for topic in topics for one in topic.by_partition().values())
                if count > delivered:
                    delivered, grew_at = count, now
            if now > told_at + _TELL_SECONDS:
                tell(
                    f"{delivered:,} delivered, {(delivered - told) / (now - told_at):,.0f} a second"
                )
                told, told_at = delivered, now
            yield delivered
            time.sleep(max(0, now + _LOOK_SECONDS - time.monotonic()))
    raise RuntimeError(f"Nothing was delivered for {_STALL_SECONDS} s, after {delivered:,}.")
