"""Apps with answers, and reviews that are labelled with the answer that they should get."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from functools import cache
from itertools import cycle

from benchmarks import labels
from rejoinder.answers import Answer, AnswerKind, AnswerStatus, Example
from rejoinder.records import Review, ReviewKey

_ABOUT_IT = ("same", "oblique", "foreign", "tried")


@dataclass(frozen=True)
class Case:
    review: Review
    kind: str
    right: frozenset[int]  # The ids of the answers that it is about.


@dataclass
class AppCases:
    answers: dict[int, Answer] = field(default_factory=dict)
    cases: list[Case] = field(default_factory=list)


@cache
def written(name: str) -> dict[str, AppCases]:
    """The invented apps of `written` or `outages`."""
    apps: dict[str, AppCases] = {}
    kind = AnswerKind.INCIDENT if name == "outages" else AnswerKind.LASTING
    for line, row in enumerate(labels.table(f"answers/{name}")):
        app, id_, text = apps.setdefault(row["app"], AppCases()), int(row["answer"]), row["text"]
        if row["kind"] in ("title", "reply", "example"):
            blank = Answer(row["app"], "", "", kind=kind, status=AnswerStatus.POSTED, id=id_)
            old = app.answers.get(id_, blank)
            changes = {
                "title": {"title": text},
                "reply": {"text": text},
                "example": {"examples": (*old.examples, Example(text))},
            }
            app.answers[id_] = replace(old, **changes[row["kind"]])
        else:
            review = Review(app_id=row["app"], review_id=str(line), text=text, rating=row["stars"])
            app.cases.append(
                Case(review, row["kind"], frozenset([id_] * (row["kind"] in _ABOUT_IT)))
            )
    return apps


@cache
def real() -> dict[str, AppCases]:
    """Apps of the public data. Those that are set aside have answers and no cases."""
    apps: dict[str, AppCases] = {}
    reviews = labels.public_reviews()
    for row in labels.table("answers/real-answers"):
        app_id, id_ = row["app_id"], int(row["answer"])
        named = (reviews[ReviewKey(app_id, review_id)] for review_id in row["examples"].split())
        examples = tuple(Example(review.full_text) for review in named)
        apps.setdefault(app_id, AppCases()).answers[id_] = Answer(
            app_id, row["title"], row["reply"], examples, status=AnswerStatus.POSTED, id=id_
        )
    for row in labels.table("answers/real-reviews"):
        right = frozenset(map(int, filter(str.isdigit, row["answers"].split(","))))
        kind = "none" if not right else "tried" if row["tried"] == "t" else "same"
        if (review := reviews[ReviewKey(row["app_id"], row["review_id"])]).full_text:
            apps[review.app_id].cases.append(Case(review, kind, right))
    return apps


def for_every_app(app_ids: Iterable[str]) -> list[Answer]:
    """Fifteen each, for timing. An app with none of its own has another's."""
    others = cycle(real().values())
    return [
        replace(answer, id=0, app_id=app_id)
        for app_id in app_ids
        for answer in (real().get(app_id) or next(others)).answers.values()
    ]


def for_tuning() -> dict[str, AppCases]:
    """The weights don't learn from these, and the thresholds were set on them."""
    kept = [*written("written").items()][::6] + [*_real_with_cases().items()][::4]
    return dict(kept + [*written("outages").items()][2:4])


def outages_for_reporting() -> dict[str, AppCases]:
    return dict([*written("outages").items()][4:])


def for_training() -> dict[str, AppCases]:
    apps = written("written") | written("outages") | _real_with_cases()
    left_out = {*for_tuning(), *outages_for_reporting()}
    return {name: app for name, app in apps.items() if name not in left_out}


def _real_with_cases() -> dict[str, AppCases]:
    return {name: app for name, app in real().items() if app.cases}
