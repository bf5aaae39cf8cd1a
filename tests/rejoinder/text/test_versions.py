import random

import pytest

from rejoinder.text.versions import has_reached, names_version_since, version_of


@pytest.mark.parametrize(
    ("version", "reached"),
    [
        ("5.4", True),
        ("v5.4.0 (12)", True),
        ("5.10", True),
        ("6", True),
        ("5.3.9", False),
        ("", False),
    ],
)
def test_a_version_is_compared_by_its_numbers(version, reached):
    assert has_reached(version, "5.4.0") is reached


@pytest.mark.parametrize(
    ("text", "named"),
    [
        ("Still broken in 5.4.", True),
        ("on v5.6.1 now", True),
        ("since 5.3.2", False),
        ("I paid $5.99, on iOS 17.2", False),
    ],
)
def test_a_reviewer_may_name_their_version(text, named):
    assert names_version_since(text, "5.4.0") is named


def test_versions_are_ordered_as_their_numbers():
    rng = random.Random(0)
    for _ in range(300):
        one, other = ([rng.randint(0, 11) for _ in range(3)] for _ in range(2))
        written = [".".join(map(str, numbers)) for numbers in (one, other)]
        assert has_reached(*written) == (one >= other)
        assert version_of(f"{written[0]}.0") == version_of(written[0])
