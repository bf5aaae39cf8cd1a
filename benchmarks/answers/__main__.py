"""How well answers are matched, and what they cost.

python -m benchmarks.answers [--model FOLDER]
"""

import argparse
import json
import random
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from itertools import cycle
from pathlib import Path

from benchmarks import labels, public_data
from benchmarks.answers import cases
from benchmarks.figures import Figure, report, share_figure
from benchmarks.streaming import material
from nn.answers.matching import Matcher
from nn.answers.meaning import Certainty
from nn.drafting.drafter import Drafter
from nn.model_files import Model
from rejoinder.answers import Example
from rejoinder.ledger import Ledger
from rejoinder.settings import Settings
from rejoinder.settings.policy import AppPolicy
from rejoinder.voice import Voice
from workers.models.live_drafter import LiveDrafter, load_drafter

_MANY, _TIMED, _BATCH = 2_000, 1_000, 100


def invented_app() -> Iterator[Figure]:
    """The public data's, through the command line in an empty home."""
    files = [public_data.path_of(f"answers/{name}.jsonl") for name in ("answers", "reviews")]
    rows = public_data.json_lines(files[1])
    with tempfile.TemporaryDirectory() as home:
        program = [Path(sys.executable).with_name("rejoinder"), "--home", home]
        importing = ["answers", "import", files[0], "--app", rows[0]["app_id"], "--post"]
        subprocess.run([*program, *importing], check=True, stdout=sys.stderr)
        printed = subprocess.check_output([*program, "draft", files[1], "--json"])
    pairs = list(zip(rows, map(json.loads, printed.splitlines()), strict=True))
    for kind, name, least in (("paraphrase", "Paraphrases", 0.8), ("foreign", "Foreign ones", 0.7)):
        right = [made["answer"] == row["answer"] for row, made in pairs if row["kind"] == kind]
        yield share_figure(f"{name} with the right answer", right, at_least=least)
    posted = [(row, made["route"] == "post" and made["answer"]) for row, made in pairs]
    right = [title == row["answer"] for row, title in posted if row["kind"] == "paraphrase"]
    yield share_figure("Paraphrases posted with it", right, at_least=0.5)
    wrong = sum(bool(title) and title != row["answer"] for row, title in posted)
    yield Figure("Posted with a wrong answer", f"{wrong} of {len(rows)}", "at most 3", wrong <= 3)
    foreign = sum(bool(title) for row, title in posted if row["kind"] == "foreign")
    yield Figure("Posted in another language than the review's", str(foreign), "0", not foreign)


def outages() -> Iterator[Figure]:
    drafter = Drafter(Model.untrained())
    for name, app in cases.outages_for_reporting().items():
        answers = {answer.key: answer for answer in app.answers.values()}
        drafter.set_voices({name: Voice(answers=answers)}, lambda _app_id: ())
        choices = drafter.draft([case.review for case in app.cases], lambda _: AppPolicy())
        reports, others = (
            [
                choice
                for case, choice in zip(app.cases, choices, strict=True)
                if bool(case.right) == is_it
            ]
            for is_it in (True, False)
        )
        found = [choice.draft.answer is not None for choice in reports]
        yield share_figure(f"The outage of {name}: reports found", found, at_least=0.85)
        wrong = [choice for choice in others if choice.draft.answer is not None]
        said = f"{len(wrong)} of {len(others)}, and {sum(not c.reasons for c in wrong)} posted"
        yield Figure("Others taken for it", said, "at most 5", len(wrong) <= 5)


def tuning_apps() -> Iterator[Figure]:
    """What the bar for posting lets through."""
    drafter, is_sure = Drafter(Model.untrained()), defaultdict(list)
    for name in cases.for_tuning().keys() & cases.written("written"):
        app, matcher = cases.written("written")[name], Matcher(drafter.finder.reader)
        matcher.set_answers({answer.key: answer for answer in app.answers.values()})
        readings = drafter.finder.reader.read([case.review for case in app.cases], with_tokens=True)
        matches = matcher.match(readings, AppPolicy(), Certainty.SURE)
        for case, match in zip(app.cases, matches, strict=True):
            is_sure[case.kind].append(match is not None)
    for kind in ("same", "oblique", "other"):
        yield share_figure(f"Tuning apps: `{kind}` reviews that match surely", is_sure[kind])


def cost(model: Path) -> Iterator[Figure]:
    """Through a ledger, batch by batch in turn, so that both meet the same machine."""
    app_id = max(cases.real(), key=lambda app_id: app_id in labels.set_aside())
    reviews = [one for one in material.real_reviews("test", "valid") if one.app_id == app_id]
    apps = [cases.real()[app_id], *cases.written("written").values(), *cases.real().values()]
    texts = [case.review.full_text[:200] for app in apps for case in app.cases if case.right]
    rng, seconds = random.Random(0), [0.0, 0.0]
    many = [
        replace(one, id=0, app_id=app_id, title=f"{one.title} {number}", examples=examples)
        for number, one in zip(range(_MANY), cycle(a for app in apps for a in app.answers.values()))
        for examples in [one.examples if number < 15 else tuple(map(Example, rng.sample(texts, 2)))]
    ]
    with tempfile.TemporaryDirectory() as scratch:
        homes = [Settings(home=Path(scratch) / name) for name in ("none", "many")]
        with Ledger(homes[0]) as none, Ledger(homes[1]) as full:
            full.answers.store(many)
            drafters = [
                LiveDrafter(settings, ledger, lambda _folder, chosen: load_drafter(model, chosen))
                for settings, ledger in zip(homes, (none, full), strict=True)
            ]
            for drafter in drafters:
                drafter.draft(reviews[_TIMED : _TIMED + _BATCH])
            for start in range(0, _TIMED, _BATCH):
                # The first to meet a text fills caches that both share.
                for which in (0, 1) if start // _BATCH % 2 else (1, 0):
                    started = time.perf_counter()
                    drafters[which].draft(reviews[start : start + _BATCH])
                    seconds[which] += time.perf_counter() - started
    more = seconds[1] / seconds[0] - 1
    without, with_ = (round(_TIMED / taken) for taken in seconds)
    said = f"{more:+.1%}: {with_} reviews a second, against {without}"
    yield Figure(f"Time to draft with {_MANY:,} answers", said, "under +10%", more < 0.1)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    material.add_model_option(parser)
    model = parser.parse_args().model
    material.set_up()
    return report(
        [*invented_app(), *tuning_apps(), *outages(), *cost(model or material.trained_model())]
    )


if __name__ == "__main__":
    sys.exit(main())
