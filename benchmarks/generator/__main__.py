"""python -m benchmarks.generator: about 35 minutes on one core."""

import argparse
import json
import sys
from pathlib import Path

import structlog

from benchmarks.figures import Figure, report
from benchmarks.generator import data
from benchmarks.generator.scores import interval
from benchmarks.generator.trial import Result, trial
from benchmarks.generator.variants import ATTR2SEQ, FULL, SYSTEMS
from nn.capsule.data.corpus import Corpus
from nn.capsule.settings import Settings
from nn.device import pick_device

_SETS = {"magazines": (5, list(SYSTEMS)), "instruments": (10, [FULL, ATTR2SEQ])}  # Minutes each.
_AIMS = ("BLEU-4", "Covered")
_COLUMNS = ("BLEU-1", "BLEU-4", "ROUGE-1", "ROUGE-2", "ROUGE-L", "Aspects", "Covered", "Tokens")
_MAX_TRAINING_MINUTES = 20


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sets", nargs="+", choices=_SETS, default=list(_SETS))
    parser.add_argument("--no-variants", action="store_true", help="just the model and Attr2Seq")
    parser.add_argument("--minutes", type=float, help="the most that each system may train")
    parser.add_argument("--seed", type=int, default=0, help="for training; the split is fixed")
    parser.add_argument("--device", default="cpu")
    parser.add_argument("--reviews", type=Path, help="a folder for the reviews that were written")
    options = parser.parse_args()
    structlog.configure(logger_factory=structlog.PrintLoggerFactory(sys.stderr))
    device, figures = pick_device(options.device), []
    for name in options.sets:
        minutes, systems = _SETS[name]
        splits, settings = data.load(name), Settings(seed=options.seed)
        corpus = Corpus(splits.train, splits.triples, settings)
        results = {}
        for system in [FULL, ATTR2SEQ] if options.no_variants else systems:
            print(f"Training {system} on {name}", file=sys.stderr)
            seconds = 60 * (options.minutes or minutes)
            results[system] = trial(SYSTEMS[system], corpus, splits, settings, seconds, device)
        _print_table(name, splits, results)
        figures += _figures(name, results)
        if options.reviews:
            _save_reviews(options.reviews / f"{name}.jsonl", splits, results)
    return report(figures)


def _print_table(name: str, splits: data.Splits, results: dict[str, Result]) -> None:
    print(f"{name}: {len(splits.train)} reviews to train on, and {len(splits.test)} in test\n")
    heads = ["System", "Trained", "Perplexity", "Given aspects", *_COLUMNS]
    print(f"| {' | '.join(heads)} |\n{'|---' * len(heads)}|")
    for system, (progress, perplexity, scores, _) in results.items():
        cells = [system, f"{progress.seconds:.0f} s, {progress.epochs:.0f} epochs"]
        if system == ATTR2SEQ:
            cells += [f"{perplexity.whole:.1f}", ""]
        else:
            cells += [f"≤ {perplexity.whole:.1f}", f"{perplexity.given_aspects:.1f}"]
        for column in _COLUMNS:
            spread = " ({:.2f}–{:.2f})".format(*interval(scores[column])) * (column in _AIMS)
            cells.append(f"{scores[column][0]:.2f}{spread}")
        print(f"| {' | '.join(cells)} |")
    print(flush=True)


def _figures(name: str, results: dict[str, Result]) -> list[Figure]:
    minutes = results[FULL].progress.seconds / 60
    limit = _MAX_TRAINING_MINUTES
    figures = [Figure(f"{name}: training", f"{minutes:.1f} min", f"≤ {limit}", minutes <= limit)]
    for aim in _AIMS:
        lead = results[FULL].scores[aim] - results[ATTR2SEQ].scores[aim]
        measured = "{:+.2f} ({:+.2f} to {:+.2f})".format(lead[0], *interval(lead))
        figures.append(Figure(f"{name}: {aim} over {ATTR2SEQ}", measured, "> 0", lead[0] > 0))
    return figures


def _save_reviews(path: Path, splits: data.Splits, results: dict[str, Result]) -> None:
    rows = [
        real._asdict() | {system: result.texts[row] for system, result in results.items()}
        for row, real in enumerate(splits.test)
    ]
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("".join(f"{json.dumps(row)}\n" for row in rows), encoding="utf-8")


if __name__ == "__main__":
    sys.exit(main())
