"""Messages that have been read and not yet stored. Reading is ten times as fast as storing, so
one app's flood waits here while other apps' reviews go first."""

from collections import OrderedDict, deque
from collections.abc import Collection, Iterable, Mapping, Sequence
from itertools import islice
from typing import NamedTuple

from kafka import OffsetAndMetadata, TopicPartition
from kafka.consumer.fetcher import ConsumerRecord

from ingest.kafka.messages import InvalidMessageError, decode_review
from rejoinder.ledger import DeadLetter
from rejoinder.records import Review

_MOST_MESSAGES, _MOST_BYTES = 20_000, 64 << 20


class Read(NamedTuple):
    record: ConsumerRecord
    content: Review | DeadLetter | None  # None for a tombstone, which speaks only to Kafka.

    @property
    def app_id(self) -> str:
        return self.content.app_id if isinstance(self.content, Review) else ""


class ReadAhead:
    def __init__(self, max_message_bytes: int) -> None:
        self._max_message_bytes = max_message_bytes
        self._by_app: OrderedDict[str, deque[Read]] = OrderedDict()
        self._unstored: dict[TopicPartition, OrderedDict[int, None]] = {}
        self._ends: dict[TopicPartition, int] = {}
        self._bytes = 0

    def __len__(self) -> int:
        return sum(map(len, self._unstored.values()))

    @property
    def is_full(self) -> bool:
        return len(self) >= _MOST_MESSAGES or self._bytes >= _MOST_BYTES

    def add(
        self,
        polled: Mapping[TopicPartition, Sequence[ConsumerRecord]],
        assigned: Collection[TopicPartition],
    ) -> None:
        """What came from a partition that has moved, or is read again, is left to that reading."""
        again = {p for p, records in polled.items() if records[0].offset < self._ends.get(p, 0)}
        if gone := again | (self._ends.keys() - assigned):
            self._drop(gone)
        for partition, records in polled.items():
            self._ends[partition] = records[-1].offset + 1
            unstored = self._unstored.setdefault(partition, OrderedDict())
            for record in records:
                read = Read(record, self._decoded(record))
                self._by_app.setdefault(read.app_id, deque()).append(read)
                unstored[record.offset] = None
                self._bytes += _size(record)

    def next_batch(self, size: int) -> list[Read]:
        """Apps take turns, and each app's messages keep their order."""
        turn = max(1, size // len(self._by_app))
        turns = (read for waiting in self._by_app.values() for read in islice(waiting, turn))
        return list(islice(turns, size))

    def mark_stored(self, batch: Iterable[Read]) -> None:
        for read in batch:
            record, waiting = read.record, self._by_app.pop(read.app_id)
            waiting.popleft()
            if waiting:
                self._by_app[read.app_id] = waiting
            del self._unstored[_partition(record)][record.offset]
            self._bytes -= _size(record)

    def offsets(self) -> dict[TopicPartition, OffsetAndMetadata]:
        """What may be committed: nothing before these is unstored."""
        return {
            partition: OffsetAndMetadata(next(iter(self._unstored[partition]), end))
            for partition, end in self._ends.items()
        }

    def _drop(self, partitions: Collection[TopicPartition]) -> None:
        for partition in partitions:
            del self._ends[partition], self._unstored[partition]
        kept = {
            app_id: deque(read for read in waiting if _partition(read.record) not in partitions)
            for app_id, waiting in self._by_app.items()
        }
        self._by_app = OrderedDict((app_id, left) for app_id, left in kept.items() if left)
        self._bytes = sum(_size(read.record) for left in kept.values() for read in left)

    def _decoded(self, record: ConsumerRecord) -> Review | DeadLetter | None:
        if record.value is None:
            return None
        try:
            return decode_review(record.value, self._max_message_bytes)
        except InvalidMessageError as error:
            place = (record.topic, record.partition, record.offset, record.timestamp)
            return DeadLetter(*place, record.key, record.value, str(error))


def _partition(record: ConsumerRecord) -> TopicPartition:
    return TopicPartition(record.topic, record.partition)


def _size(record: ConsumerRecord) -> int:
    return len(record.value or b"")
