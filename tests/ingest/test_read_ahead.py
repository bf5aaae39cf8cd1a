"""Apps take turns to be stored, and no commit passes a message that isn't."""

import random
from types import SimpleNamespace

import pytest
from kafka import TopicPartition

from ingest.kafka.messages import encode_review
from ingest.kafka.read_ahead import ReadAhead
from tests.support.builders import review

PARTITIONS = [TopicPartition("reviews", number) for number in range(3)]


def record(partition, offset):
    app_id = random.Random(f"{partition}{offset}").choice("aaaabc-")
    value = None if app_id == "-" else encode_review(review(str(offset), app_id=app_id), "").value
    return SimpleNamespace(**partition._asdict(), offset=offset, value=value)


@pytest.mark.parametrize("seed", range(10))
def test_under_any_rebalancing_all_before_a_commit_is_stored_in_its_apps_order(seed):
    rng, ahead = random.Random(seed), ReadAhead(10_000)
    committed, positions, stored = dict.fromkeys(PARTITIONS, 0), {}, {}
    for _ in range(60):
        if rng.random() < 0.2:
            positions = {p: committed[p] for p in rng.sample(PARTITIONS, 2)}
        polled = {
            p: [record(p, n) for n in range(at, at + rng.randint(1, 9))]
            for p, at in positions.items()
        }
        positions = {p: records[-1].offset + 1 for p, records in polled.items()}
        ahead.add(polled, positions.keys())
        batch = ahead.next_batch(rng.randint(1, 12)) if ahead else []
        for read in batch:
            stored.setdefault((read.record.partition, read.record.offset), read.app_id)
        ahead.mark_stored(batch)
        assert ahead.offsets().keys() == positions.keys()
        for partition, offset in ahead.offsets().items():
            assert all((partition.partition, n) in stored for n in range(offset.offset))
            committed[partition] = offset.offset
    assert min(committed.values()) > 0
    for partition in range(3):
        for app_id in "abc":
            offsets = [n for (p, n), app in stored.items() if (p, app) == (partition, app_id)]
            assert offsets == sorted(offsets)
