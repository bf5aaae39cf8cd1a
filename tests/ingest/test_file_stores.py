"""The stores' own JSON and feeds, saved as files."""

import json
from datetime import UTC, datetime

import pytest

from ingest.files import read_reviews
from rejoinder.errors import UserError
from rejoinder.records import Review, Store

WRITTEN = datetime(2025, 3, 4, 10, 15, tzinfo=UTC)
REVIEW = {"review_id": "7", "title": "Hm", "text": "Slow & dull", "rating": 2, "author": "Ann"}
APPLE = {**REVIEW, "app_id": "ios:38", "store": Store.APPSTORE}
PLAY_ITEM = {
    "reviewId": "7",
    "authorName": "Ann",
    "comments": [
        {
            "userComment": {
                "text": "Hm\tSlow & dull",
                "starRating": 2,
                "lastModified": {"seconds": "1741083300"},
            }
        },
        {"developerComment": {"text": "Sorry"}},
    ],
}
CONNECT_ITEM = {
    "type": "customerReviews",
    "id": "7",
    "attributes": {
        "rating": 2,
        "title": "Hm",
        "body": "Slow & dull",
        "reviewerNickname": "Ann",
        "createdDate": "2025-03-04T03:15:00-07:00",
    },
    "relationships": {"response": {"data": {"id": "p"}}},
}
CONNECT = {"data": [CONNECT_ITEM], "included": [{"id": "p", "attributes": {"responseBody": "Hi"}}]}
ENTRY = {
    "id": {"label": "7"},
    "title": {"label": "Hm"},
    "content": {"label": "Slow & dull", "attributes": {"type": "text"}},
    "im:rating": {"label": "2"},
    "author": {"name": {"label": "Ann"}},
    "updated": {"label": "2025-03-04T03:15:00-07:00"},
}
APP_ENTRY = {"im:name": {"label": "Larderly"}, "title": {"label": "Larderly"}}
XML = """<?xml version="1.0" encoding="utf-8"?>
<feed xmlns:im="http://itunes.apple.com/rss" xmlns="http://www.w3.org/2005/Atom">
<entry><im:name>Larderly</im:name><title>Larderly</title></entry>
<entry><updated>2025-03-04T03:15:00-07:00</updated><id>7</id><title>Hm</title>
<content type="text">Slow &amp; dull</content><im:rating>2</im:rating>
<author><name>Ann</name></author><content type="html">&lt;table/&gt;</content></entry>
</feed>"""


@pytest.fixture
def read(tmp_path):
    def read(content, indent=None):
        path = tmp_path / "reviews"
        path.write_text(content if isinstance(content, str) else json.dumps(content, indent=indent))
        return read_reviews(path, app_id="38")

    return read


@pytest.mark.parametrize("indent", [None, 1])
@pytest.mark.parametrize(
    "document", [{"reviews": [PLAY_ITEM]}, [{"reviews": [PLAY_ITEM]}], [PLAY_ITEM], PLAY_ITEM]
)
def test_plays_list(read, document, indent):
    expected = Review(**REVIEW, app_id="38", store=Store.PLAY, updated_at=WRITTEN, reply="Sorry")
    assert read(document, indent).reviews == [expected]


@pytest.mark.parametrize("document", [CONNECT, [CONNECT], CONNECT | {"data": CONNECT_ITEM}])
def test_app_store_connect_with_its_responses(read, document):
    assert read(document).reviews == [Review(**APPLE, created_at=WRITTEN, reply="Hi")]


def test_a_response_that_was_left_out_is_not_taken_for_none(read):
    file = read({"data": [CONNECT_ITEM, CONNECT_ITEM | {"id": "8", "relationships": {}}]})
    assert [review.review_id for review in file.reviews] == ["8"]
    assert "its response" in file.rejected[0].reason


@pytest.mark.parametrize(
    "feed",
    [{"feed": {"entry": [APP_ENTRY, ENTRY]}}, {"feed": {"entry": ENTRY}}, XML],
    ids=["list", "one", "XML"],
)
def test_the_itunes_feed(read, feed):
    file = read(feed)
    assert (file.reviews, file.rejected) == ([Review(**APPLE, updated_at=WRITTEN)], [])


def test_a_feed_past_its_last_page_is_empty(read):
    file = read({"feed": {"author": {}, "link": [{"attributes": {}}]}})
    assert (file.reviews, file.rejected) == ([], [])


def test_a_bad_entry_has_its_line(read):
    bad = XML.replace(">2<", ">9<")
    [row] = read(bad).rejected
    assert (row.line, row.raw.splitlines()) == (4, bad.splitlines()[3:6])


@pytest.mark.parametrize(
    ("message", "content"),
    {
        "not valid XML.*line 6": XML[:-20],
        "document type": XML.replace("<feed", '<!DOCTYPE feed [<!ENTITY a "b">]><feed'),
        "not the App Store's feed": '<?xml version="1.0"?><table/>',
    }.items(),
    ids=lambda value: value[:16],
)
def test_other_xml_is_refused(read, message, content):
    with pytest.raises(UserError, match=message):
        read(content)
