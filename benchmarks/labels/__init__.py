"""The labels from which every shipped weight is built, joined to the public data's texts."""

import csv
import hashlib
from collections import Counter
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from benchmarks import public_data
from nn.reading.replies import as_read
from rejoinder.records import Review, ReviewKey
from rejoinder.text.templates import to_template
from rejoinder.text.tokens import sentences

_FOLDER = Path(__file__).parent
# The README's letters, in the order of `Act` and of `ReplyAct`.
ACT_LETTERS, REPLY_ACT_LETTERS = "pcqwstk", "agbdiufo"


@dataclass(frozen=True)
class Labelled:
    """A review, or one sentence of a reply."""

    sentences: tuple[str, ...]  # As the encoder is given them.
    subjects: tuple[str, ...]
    acts: str | None  # Letters. None if they weren't labelled.
    risks: tuple[str, ...] = ()
    app_id: str = ""  # Empty for one that was written as an example.
    is_foreign: bool = False
    key: ReviewKey | None = None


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
    rows += [
        row | {name: _list(row[name]) for name in ("subjects", "risks")} for row in table("reviews")
    ]
    foreign = {review.key for review in _file("other-languages")}
    return [
        Labelled(
            _sentences(public_reviews()[key].full_text),
            tuple(row["subjects"]),
            row.get("acts"),
            tuple(row["risks"]),
            key.app_id,
            key in foreign,
            key,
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
            Labelled(
                (as_read(sentence),), _list(row["subjects"]), row["acts"], app_id=review.app_id
            )
            for sentence in map(str.strip, sentences(to_template(review.reply, review.author)))
            if hashlib.sha256(sentence.encode()).hexdigest().startswith(row["sentence"])
        ]
    return labelled


def written(name: str) -> list[Labelled]:
    return [
        Labelled(
            (as_read(row["text"]),) if name == "replies" else _sentences(row["text"]),
            _list(row["subjects"]),
            row["acts"],
            _list(row.get("risks", "-")),
        )
        for row in table(f"written-{name}")
    ]


def for_training() -> tuple[list[Labelled], list[Labelled]]:
    """Reviews, and sentences of replies. The `valid` split is kept for tuning."""
    valid = {review.key for review in _file("valid")}
    reviews = [one for one in labelled_reviews() if one.key not in valid] + written("reviews")
    replies = [*labelled_sentences(), *written("replies")]
    return (
        [one for one in reviews if one.sentences and one.app_id not in set_aside()],
        [one for one in replies if one.app_id not in set_aside()],
    )


def table(name: str) -> list[dict[str, str]]:
    with (_FOLDER / f"{name}.tsv").open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file, delimiter="\t", quoting=csv.QUOTE_NONE))


def _sentences(text: str) -> tuple[str, ...]:
    return tuple(filter(None, map(str.strip, sentences(text))))


def _list(field: str) -> tuple[str, ...]:
    return () if field == "-" else tuple(field.split(","))


_file = cache(public_data.split)
