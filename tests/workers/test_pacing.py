import pytest

from workers.stages.pacing import Paced


@pytest.mark.parametrize(("rows", "looks"), [(999, 3), (1_000_000, 1)])
def test_only_a_large_table_is_looked_at_more_seldom(rows, looks):
    made = []
    look = Paced(lambda: made.append(rows), lambda: rows, rows_a_second=1_000)
    for _ in range(3):
        look()
    assert len(made) == looks
