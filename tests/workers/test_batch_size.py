import pytest

from rejoinder.settings.sections import LedgerSettings
from workers.stages.draft import BatchSize


@pytest.mark.parametrize(
    ("settings", "a_second", "on_gpu", "settled"),
    [
        ({}, 10, False, 64),
        ({}, 256, False, 256),
        ({}, 2_048, False, 512),
        ({}, 512, True, 1_536),
        ({}, 2_048, True, 4_096),
        ({"batch_size": 512}, 2_048, True, 512),
    ],
)
def test_a_batch_follows_the_workers_pace_within_its_limit(settings, a_second, on_gpu, settled):
    size = BatchSize(LedgerSettings(**settings))
    for _ in range(3):
        size.adapt(size.now, size.now / a_second, on_gpu=on_gpu)
    assert size.now == settled


def test_a_half_full_batch_tells_the_pace_and_a_lone_review_doesnt():
    size = BatchSize(LedgerSettings())
    size.adapt(32, 0.125)
    size.adapt(1, 0.125)
    assert size.now == 256
