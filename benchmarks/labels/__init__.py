"""The labels from which every shipped weight is built, joined to the public data's texts."""

import csv
import hashlib
from collections import Counter
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from benchmarks import public_data
from rejoinder.records import Review, ReviewKey
from rejoinder.text.templates import to_template
from rejoinder.text.tokens import sentences

_FOLDER = Path(__file__).parent


@dataclass(frozen=True)
class Labelled:
    """A review, or one sentence of a reply."""

    text: str
    subjects: tuple[str, ...]
    acts: str | None  # The README's letters. None if they weren't labelled.
    risks: tuple[str, ...] = ()
    app_id: str = ""  # Empty for one that was written as an example.
    is_foreign: bool = False


@cache
def set_aside() -> frozenset[str]:
    """Every fourth app by its number of replies. Nothing is trained or tuned on these."""
    apps = set()
    for name in ("train", "other-languages"):
        counts = Counter(review.app_id for review in _file(name))
        apps.update(sorted(counts, key=lambda app_id: (-counts[app_id], app_id))[3::4])
    return frozenset(apps)


@cache
def public_reviews() -> dict[ReviewKey, Review]:
    names = "unanswered", "valid", "train", "other-languages"
    return {review.key: review for name in names for review in _file(name)}


def labelled_reviews() -> list[Labelled]:
    """Those of the public data's own labels, and of ours. The set-aside apps are among them."""
    rows = public_data.json_lines(public_data.path_of("subjects/labels.jsonl"))
    rows += [row | {name: _list(row[name]) for name in ("subjects", "risks")} for row in table("reviews")]
    foreign = {review.key for review in _file("other-languages")}
    return [
        Labelled(
            public_reviews()[key].full_text,
            tuple(row["subjects"]),
            row.get("acts"),
            tuple(row["risks"]),
            key.app_id,
            key in foreign,
        )
        for row in rows
        if (key := ReviewKey(row["app_id"], row["review_id"]))
    ]


def labelled_sentences() -> list[Labelled]:
    """Of replies. Each is named by its review, and the start of its own hash."""
    labelled = []
    for row in table("replies"):
        review = public_reviews()[ReviewKey(row["app_id"], row["review_id"])]
        labelled += [
            Labelled(sentence, _list(row["subjects"]), row["acts"], app_id=review.app_id)
            for sentence in map(str.strip, sentences(to_template(review.reply, review.author)))
            if hashlib.sha256(sentence.encode()).hexdigest().startswith(row["sentence"])
        ]
    return labelled


def written(name: str) -> list[Labelled]:
    return [
        Labelled(row["text"], _list(row["subjects"]), row["acts"], _list(row.get("risks", "-")))
        for row in table(f"written-{name}")
    ]


def table(name: str) -> list[dict[str, str]]:
    with (_FOLDER / f"{name}.tsv").open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file, delimiter="\t", quoting=csv.QUOTE_NONE))


def _list(field: str) -> tuple[str, ...]:
    return () if field == "-" else tuple(field.split(","))


_file = cache(public_data.split)
