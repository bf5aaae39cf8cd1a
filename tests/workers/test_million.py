import pytest

from benchmarks.streaming import sizing
from benchmarks.streaming.sizing import Cost, sizing_tables
from benchmarks.streaming.tenths import compare
from benchmarks.streaming.usage import Look, Stretch


def tenth(seconds=10, megabytes=100, under_way=500):
    looks = [
        Look(0, 0, 500, {"worker": 90}),
        Look(seconds, 1_000, under_way, {"worker": megabytes}),
    ]
    return Stretch(looks, {"worker": seconds})


@pytest.mark.parametrize(
    ("last", "missed"),
    [
        (tenth(seconds=12, megabytes=119), []),
        (tenth(seconds=13), ["Speed in the first and the last tenth"]),
        (tenth(megabytes=121), ["Peak memory in each: worker"]),
        (tenth(under_way=0), ["Fewest reviews under way in each"]),
    ],
)
def test_a_last_tenth_that_is_slower_larger_or_starved_misses(last, missed):
    assert [one.name for one in compare(tenth(), last, ["worker"]) if not one.met] == missed


def test_sizing_follows_from_what_a_review_costs():
    others = (sizing.CONSUMER, sizing.DELIVERY, sizing.POSTGRES, sizing.KAFKA)
    costs = dict.fromkeys(others, Cost(0.001, 100)) | {sizing.REAL_DRAFTING: Cost(0.01, 1_000)}
    lines = sizing_tables(costs, ledger_bytes=5_000).splitlines()
    assert "| Draft workers | 1 | 1 | 5 |" in lines
    assert "| Their memory | 1.2 GB | 1.2 GB | 5.2 GB |" in lines
    assert "| The ledger's growth in 30 days | 0.1 GB | 15.0 GB | 1,500.0 GB |" in lines
