import json
from contextlib import suppress
from pathlib import Path

import jsonschema
import pytest
from hypothesis import given
from hypothesis import strategies as st

from ingest.kafka.messages import InvalidMessageError, decode_review, encode_review, review_schema
from rejoinder.records import Review

LIMIT = 512 * 1024
SCHEMA = json.loads((Path(__file__).parents[2] / "docs" / "review.schema.json").read_text())
VALIDATOR = jsonschema.Draft202012Validator(SCHEMA)
GOOD = {"app_id": "app", "review_id": "1", "text": "Fine"}

any_json = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(st.characters()),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.text(), inner, max_size=2),
    max_leaves=3,
)


def test_the_published_schema_is_current():
    assert review_schema() == SCHEMA, (
        "run: python -m ingest.kafka.messages > docs/review.schema.json"
    )
    VALIDATOR.check_schema(SCHEMA)


@given(text=st.text(), author=st.text(), rating=st.none() | st.integers(1, 5))
def test_what_is_published_fits_the_schema_and_reads_back(text, author, rating):
    review = Review(
        app_id="app", review_id="1", text=text, author=author, rating=rating, updated_at=1e9
    )
    message = encode_review(review, "reviews")
    VALIDATOR.validate(json.loads(message.value))
    assert (message.key, decode_review(message.value, LIMIT)) == (b"app/1", review)


@pytest.mark.parametrize(
    "change",
    [{"text": 5}, {"text": None}, {"text": "x" * 20_001}, {"rating": 6}, {"review_id": ""}],
    ids=lambda change: next(iter(change)),
)
def test_the_schema_and_the_consumer_refuse_the_same_fields(change):
    assert not VALIDATOR.is_valid(GOOD | change)
    with pytest.raises(InvalidMessageError, match=f"^{next(iter(change))}: "):
        decode_review(json.dumps(GOOD | change).encode(), LIMIT)


@pytest.mark.parametrize(
    ("body", "reason"),
    [
        (b"", "not JSON"),
        (b"\xff\xfe", "not JSON"),
        (b"[" * 100_000, "not JSON"),
        (b"1" * 10_000, "not JSON"),
        (b"[]", "not a JSON object"),
        (b" " * (LIMIT + 1), "too large"),
    ],
    ids=range(6),
)
def test_garbage_is_refused_with_its_reason(body, reason):
    with pytest.raises(InvalidMessageError, match=reason):
        decode_review(body, LIMIT)


def test_nuls_half_emoji_and_a_byte_order_mark_are_dropped():
    body = b'\xef\xbb\xbf{"app_id": 7, "review_id": "1", "text": "a\0b\\u0000c\\ud83d", "new": 1}'
    assert decode_review(body, LIMIT) == Review(app_id="7", review_id="1", text="abc")


@given(st.dictionaries(st.sampled_from(list(Review.model_fields)), any_json, max_size=2))
def test_no_field_can_raise_anything_else(change):
    with suppress(InvalidMessageError):
        review = decode_review(json.dumps(GOOD | change).encode(), LIMIT)
        assert b"\\u0000" not in review.model_dump_json().encode()
