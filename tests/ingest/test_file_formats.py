"""Files as people save them, and as they get damaged."""

import csv
import gzip
import io
import json
import zipfile
from contextlib import suppress
from datetime import UTC, datetime

import pytest
from hypothesis import given
from hypothesis import strategies as st
from openpyxl import Workbook

from ingest.files import DateOrder, formats, read_reviews
from rejoinder.errors import UserError

CLEAN = "review_id,text,rating,reply\nr1,Très bien,5,Merci\nr2,Slow,2,\n"
RECORDS = [
    {"review_id": "r1", "text": "Très bien", "rating": 5, "reply": "Merci"},
    {"review_id": "r2", "text": "Slow", "rating": 2, "reply": None},
]
LINES = [json.dumps(record) for record in RECORDS]


@pytest.fixture(scope="module")
def read(tmp_path_factory):
    folder = tmp_path_factory.mktemp("files")

    def read(content, name="reviews", **options):
        (folder / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return read_reviews(folder / name, app_id="a", **options)

    return read


def workbook(*sheets):
    book = Workbook(write_only=True)
    for rows in sheets:
        sheet = book.create_sheet()
        for row in rows:
            sheet.append(row)
    book.save(data := io.BytesIO())
    return data.getvalue()


HEADER, FIRST, SECOND = list(RECORDS[0]), *(list(record.values()) for record in RECORDS)
SAME = {
    "semicolons": "sep=;\n" + CLEAN.replace(",", ";"),
    "tabs": CLEAN.replace(",", "\t"),
    "title rows": "Review export\nReview,March\n\n" + CLEAN,
    "other case": CLEAN.replace("review_id,text", " Review ID ,TEXT"),
    "empty rows": CLEAN.replace("\n", "\n,,,\n \n"),
    "old Mac line ends": CLEAN.replace("\n", "\r"),
    "padded quotes": CLEAN.replace("Slow", ' "Slow" '),
    "dropped last cell": CLEAN.replace("2,\n", "2\n"),
    "joined exports": CLEAN.replace("r2", "\ufeffreview_id,text,rating,reply\nr2"),
    "null reply": CLEAN.replace("2,\n", "2.0,NULL\n"),
    "decomposed accents": CLEAN.replace("è", "e\u0300"),
    "UTF-8 with a mark": CLEAN.encode("utf-8-sig"),
    "UTF-16": CLEAN.encode("utf-16"),
    "gzip": gzip.compress(CLEAN.encode()),
    "JSON Lines": "\r\n\r\n".join(LINES),
    "JSON": json.dumps(RECORDS, indent=2),
    "wrapped JSON": json.dumps({"count": 2, "reviews": RECORDS}),
    "indented records": "\n".join(json.dumps(record, indent=2) for record in RECORDS),
    "xlsx": workbook([["Notes"], ["None"]], [["March"], [], HEADER, FIRST], [HEADER, SECOND]),
}


@pytest.mark.parametrize("form", SAME)
def test_a_file_as_people_save_it_reads_like_a_clean_one(read, form):
    result = read(SAME[form])
    assert result == read(CLEAN)
    assert [(r.text, r.reply) for r in result.reviews] == [("Très bien", "Merci"), ("Slow", None)]


@pytest.mark.parametrize(
    ("bad", "reason"),
    [
        ("r0,Fine,6,", "rating: '6'"),
        ("r0,Fine,4.5,", "rating: '4.5'"),
        ("r0,Fine, really,5,Thanks", "5 cells"),
        ('r0,"Never closed,5,', "quote"),
        ("r0,#NAME?,5,", "spreadsheet replaced"),
        ("1.23457E+11,Fine,5,", "rounded the id"),
        (f"r0,{'a' * 20_001},5,", "text:"),
        (f"r0,{'a' * 200_000},5,", "too long"),
    ],
    ids=lambda value: value[:20],
)
def test_a_bad_row_is_kept_with_its_line_and_the_others_go_on(read, bad, reason):
    result = read(CLEAN.replace("r1", f"{bad}\nr1"))
    assert result.reviews == read(CLEAN).reviews
    [row] = result.rejected
    assert (row.line, row.raw) == (2, bad)
    assert reason in row.reason


@pytest.mark.parametrize("later", ['"Fine, really"', 'Fits my 7"', '""'])
def test_an_open_quote_swallows_no_later_row(read, later):
    result = read(f'review_id,text,rating\nr1,"Open,1\nr2,Good,2\nr3,{later},3\nr4,Fine,4\n')
    assert [row.line for row in result.rejected] == [2]
    assert len(result.reviews) + result.without_text == 3


@pytest.mark.parametrize(("rows", "lines"), [("r3,Two\nlines,4,Hi\n", [4, 5]), ("r3,Cut sh", [4])])
def test_half_a_row_is_not_taken_for_a_review(read, rows, lines):
    result = read(CLEAN + rows)
    assert (len(result.reviews), [row.line for row in result.rejected]) == (2, lines)


def test_unquoted_tsv_keeps_its_quotes(read):
    [review] = read('text\trating\n"Free" it says\t1\n').reviews
    assert review.text == '"Free" it says'


@pytest.mark.parametrize(
    "bad",
    ['{"text": "cut', "[1]", '{"rating": 5}', '{"text": []}', "[" * 9999],
    ids=lambda bad: bad[:20],
)
def test_a_bad_json_line_is_kept_even_when_first(read, bad):
    result = read("\n".join([bad, *LINES]), "reviews.jsonl")
    assert [(row.line, row.raw) for row in result.rejected] == [(1, bad)]
    assert result.reviews == read(CLEAN).reviews


def test_a_bad_record_in_a_document_has_its_line(read):
    [row] = read(json.dumps({"reviews": [*RECORDS, {"text": "x", "rating": 0}]}, indent=1)).rejected
    assert (row.line, json.loads(row.raw)) == (15, {"text": "x", "rating": 0})


@pytest.mark.parametrize(
    ("message", "content"),
    {
        "is empty": b" \n",
        "gzip file that is damaged": gzip.compress(CLEAN.encode())[:-9],
        "workbook that is damaged": SAME["xlsx"][:-99],
        "UTF-8 text near line 2": CLEAN.encode("cp1252"),
        "no text column": "text\nFine\n".encode("utf-16-le"),
        "line 3 is not valid JSON": json.dumps(RECORDS, indent=2)[:20],
    }.items(),
    ids=lambda value: value if isinstance(value, str) and "\n" not in value else "",
)
def test_a_file_that_cant_be_read_says_why(read, message, content):
    with pytest.raises(UserError, match=message):
        read(content)


@pytest.mark.parametrize(("name", "message"), [("absent.csv", "does not exist"), ("", "a folder")])
def test_a_path_that_is_no_file_says_so(tmp_path, name, message):
    with pytest.raises(UserError, match=message):
        read_reviews(tmp_path / name)


def test_the_size_limit_holds_after_unpacking(read, monkeypatch):
    monkeypatch.setattr(formats, "MAX_BYTES", 10_000)
    large = b"a" * 10_001
    with zipfile.ZipFile(zipped := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("xl/sharedStrings.xml", large)
    for content in (large, gzip.compress(large), zipped.getvalue()):
        with pytest.raises(UserError, match="over the limit"):
            read(content)


def test_too_many_lines_are_refused(read):
    with pytest.raises(UserError, match="more than 2,000,000 lines"):
        read("text\n" + "a\n" * 2_000_000)


def dated(*dates):
    return "text;date\n" + "".join(f"Fine;{date}\n" for date in dates)


@pytest.mark.parametrize(
    "spelling",
    [
        "2024-03-25T14:00:00+02:00",
        "2024/03/25 12:00",
        "25/03/2024 12:00",
        "3/25/24 12:00 PM",
        "25.03.2024, 12:00:00",
        "March 25, 2024 at 12:00 UTC",
        "Mon Mar 25 2024 14:00:00 GMT+0200 (Eastern European Time)",
        "1711368000",
        "1711368000000",
        "45376,5",
    ],
)
def test_date_spellings(read, spelling):
    assert read(dated(spelling)).reviews[0].created_at == datetime(2024, 3, 25, 12, tzinfo=UTC)


@pytest.mark.parametrize(
    "spelling",
    ["soon", "March 25", "2024-13-01", "31/02/2024", "5", "2024-03-25 12:00 IST", "9:00 1/2/2024"],
)
def test_a_date_is_never_guessed(read, spelling):
    [row] = read(dated(spelling)).rejected
    assert row.reason.startswith(f"created_at: '{spelling}'")


def test_day_and_month_are_settled_by_other_rows_or_the_option(read):
    assert read(dated("01/02/2024", "13/02/2024")).reviews[0].created_at.month == 2
    assert read(dated("01/02/2024", "02/13/2024")).reviews[0].created_at.month == 1
    told = read(dated("01/02/2024", "13/02/2024"), date_order=DateOrder.MDY)
    assert (told.reviews[0].created_at.month, told.rejected[0].line) == (1, 3)
    for others in ([], ["13/02/2024", "02/13/2024"]):
        with pytest.raises(UserError, match=r"line 3: created_at '01/02/2024'.*--date-order"):
            read(dated("02/02/2024", "01/02/2024", *others))


texts = st.lists(st.text("ab é😀\"',;|\t\n{\u2028", max_size=20).map("<{}>".format), min_size=1)


@given(texts, st.sampled_from(",;\t|"), st.sampled_from(["utf-8", "utf-8-sig", "utf-16"]))
def test_any_text_survives_csv_and_json_lines(read, texts, separator, encoding):
    rows = [{"review_id": f"r{n}", "text": text, "rating": 3} for n, text in enumerate(texts)]
    writer = csv.DictWriter(table := io.StringIO(), rows[0], delimiter=separator)
    writer.writeheader()
    writer.writerows(rows)
    lines = "\n".join(json.dumps(row, ensure_ascii=False) for row in rows)
    for content in (table.getvalue(), lines):
        assert [review.text for review in read(content.encode(encoding)).reviews] == texts


@given(st.sampled_from(list(SAME.values())), st.integers(0, 5_000), st.binary(max_size=4))
def test_damage_never_crashes_the_reader(read, content, place, noise):
    data = content.encode() if isinstance(content, str) else content
    place %= len(data)
    with suppress(UserError):
        result = read(data[:place] + noise + data[place + 1 :])
        assert all(row.reason.isprintable() for row in result.rejected)


scalars = st.none() | st.booleans() | st.integers() | st.floats() | st.text("0123456789/-:. TZe+")
fields = st.sampled_from(["review_id", "rating", "title", "date", "reply", "store", "synthetic"])


@given(st.lists(st.dictionaries(fields, scalars | st.lists(scalars, max_size=1)), min_size=1))
def test_every_record_is_accounted_for(read, records):
    lines = "\n".join(json.dumps({"text": "Fine", **record}) for record in records)
    result = read(lines, date_order=DateOrder.DMY)
    assert len(result.reviews) + len(result.rejected) == len(records)


def test_half_an_emoji_costs_only_itself(read):
    assert read('{"text": "Fine \\ud83d"}\n{"text": "Good"}').reviews[0].text == "Fine"


def test_a_footnote_is_not_a_review(read):
    result = read("text,rating,author\nFine,4,Ann\nExported on Monday\n")
    assert (len(result.reviews), [row.line for row in result.rejected]) == (1, [3])
