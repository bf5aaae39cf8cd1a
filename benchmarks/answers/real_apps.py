"""Three set-aside apps' unhappy test reviews, drafted with and without 15 answers each.

python -m benchmarks.answers.real_apps DIR    # Writes DIR/sheets/*.txt.
python -m benchmarks.answers.real_apps DIR    # Again, once graded as `benchmarks.rubric` says.
"""

import json
import random
import sys
from collections import Counter
from pathlib import Path
from statistics import fmean

from benchmarks import labels, public_data
from benchmarks.answers import cases
from benchmarks.figures import Figure, report, share_figure
from benchmarks.rubric.results import Row, graded, read_grades
from benchmarks.rubric.sheets import sheet_of
from benchmarks.streaming import material
from nn.drafting.drafter import Drafter
from rejoinder.routing import AppState, route
from rejoinder.settings.policy import AppPolicy
from rejoinder.settings.sections import DraftingSettings
from rejoinder.text.tokens import contacts
from rejoinder.voice import Voice

_REVIEWS = 100  # Of each app.


def drafted(drafter: Drafter, app_id: str, voice: Voice) -> list[Row]:
    rng = random.Random(0)
    unhappy = [r for r in public_data.split("test") if r.app_id == app_id and r.rating <= 3]
    reviews = rng.sample(unhappy, _REVIEWS)
    given = Counter(c for one in drafter.model.past_replies[app_id] for c in contacts(one.template))
    policy, decided = AppPolicy(contacts=[max(given, key=given.get)]), {}
    for name, said in (("Without", Voice()), ("With", voice)):
        drafter.set_voices({app_id: said}, lambda _app_id: ())
        choices = zip(reviews, drafter.draft(reviews, lambda _: policy), strict=True)
        decided[name] = [
            route(review, choice, AppState(policy, said)) for review, choice in choices
        ]
    rows = []
    for row, review in enumerate(reviews):
        drafts = {name: decisions[row].draft.text for name, decisions in decided.items()}
        distinct = sorted(set(drafts.values()))
        rows.append(
            {
                "review": review.model_dump(mode="json"),
                "drafts": drafts,
                "shuffled": rng.sample(distinct, len(distinct)),
                "posted": {name: not decisions[row].reasons for name, decisions in decided.items()},
                "answer": decided["With"][row].draft.answer,
            }
        )
    return rows


def write_sheets(folder: Path) -> int:
    drafter, key = Drafter.load(material.trained_model(), DraftingSettings()), []
    (folder / "sheets").mkdir(parents=True)
    for app_id in sorted(labels.set_aside().intersection(cases.real())):
        answers = {answer.key: answer for answer in cases.real()[app_id].answers.values()}
        first = len(key)
        key += drafted(drafter, app_id, Voice(answers=answers))
        sheet = sheet_of(key, range(first, len(key)))
        (folder / "sheets" / f"{app_id}.txt").write_text(sheet, "utf-8")
    (folder / "key.json").write_text(json.dumps(key), "utf-8")
    return 0


def results(folder: Path) -> int:
    rows = json.loads((folder / "key.json").read_bytes())
    read_grades(folder, rows)
    without, with_ = (fmean(graded(rows, "2", name)) for name in ("Without", "With"))
    figures = [
        Figure(
            "Specific",
            f"from {without:.1%} to {with_:.1%}",
            "15 points more",
            with_ - without >= 0.15,
        )
    ]
    for name, most in (("Without", 1), ("With", 0.03)):
        posted = [row for row in rows if row["posted"][name]]
        figures += [
            share_figure(f"{name} answers: posted", [row["posted"][name] for row in rows]),
            share_figure("Bad, of those", graded(posted, "0", name), at_most=most),
        ]
    answered = [row for row in rows if row["answer"]]
    posted = [row for row in answered if row["posted"]["With"]]
    return report(
        [
            *figures,
            share_figure("Bad, of the answers that were posted", graded(posted, "0", "With")),
            share_figure("Bad, of the answers that were drafted", graded(answered, "0", "With")),
        ]
    )


if __name__ == "__main__":
    material.set_up()
    folder = Path(sys.argv[1])
    sys.exit(results(folder) if (folder / "key.json").exists() else write_sheets(folder))
