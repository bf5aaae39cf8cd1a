"""How far a rehearsal can be believed: python -m benchmarks.quality.rehearsal --home HOME APP...

The home needs the public set's apps and train split, and a model. Each app's generator is trained
anew, and its reviews are routed beside the app's real ones from the valid split.
"""

import argparse
import time
from collections.abc import Sequence
from pathlib import Path
from statistics import fmean

from benchmarks import public_data
from ops.actions.preview import Preview
from ops.actions.rehearsal import Outcome, rehearse_on
from ops.actions.rehearsal_generator import AppGenerator
from ops.cli.home import open_ledger
from rejoinder.records import Review
from rejoinder.text.tokens import words
from rejoinder.topics import Tagger

_REVIEWS, _FOR_EACH_TOPIC, _LONG_WORDS = 500, 20, 6


def measure(
    generator: AppGenerator, preview: Preview, past: Sequence[Review], later: Sequence[Review]
) -> dict[str, str]:
    started = time.process_time()
    reviewers = generator.train(60, lambda _share: None)
    seconds = time.process_time() - started
    generated, topics = reviewers.write(_REVIEWS), generator.topics

    def on_topic(**options: int) -> str:
        tagged = [
            topic.id in Tagger(topics).tag(review.text)
            for topic in topics
            for review in reviewers.write(_FOR_EACH_TOPIC, topic=topic, **options)
        ]
        return f"{fmean(tagged):.0%}"

    def share(reviews: Sequence[Review], outcome: Outcome) -> str:
        outcomes = [one.outcome for one in rehearse_on(preview, reviews, topics)]
        return f"{outcomes.count(outcome) / len(outcomes):.0%}" if outcomes else "-"

    real = " | ".join(" ".join(words(review.full_text)) for review in past)
    long = [" ".join(said) for r in generated if len(said := words(r.text)) >= _LONG_WORDS]
    return {
        "App": generator.app.app_id,
        "Own + borrowed": f"{generator.about.own:,} + {generator.about.borrowed:,}",
        "Training (CPU s)": f"{seconds:.0f}",
        "On topic at once": on_topic(tries=1),
        "On topic": on_topic(),
        "Copied": f"{fmean(text in real for text in long):.0%}",
        **{
            f"{outcome}: generated / real": f"{share(generated, outcome)} / {share(later, outcome)}"
            for outcome in Outcome
        },
        "Real": str(len(later)),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--home", type=Path, required=True)
    parser.add_argument("apps", nargs="+", metavar="APP")
    given = parser.parse_args()
    valid = public_data.split("valid")
    with open_ledger(given.home) as (settings, ledger):
        preview = Preview(settings, ledger)
        for app_id in given.apps:
            row = measure(
                AppGenerator(settings, ledger, app_id, retrain=True),
                preview,
                ledger.history.of_app(app_id),
                [r.model_copy(update={"reply": None}) for r in valid if r.app_id == app_id],
            )
            if app_id == given.apps[0]:
                print(f"| {' | '.join(row)} |\n{'|---' * len(row)}|")
            print(f"| {' | '.join(row.values())} |", flush=True)


if __name__ == "__main__":
    main()
