"""One real app's history in time order, from an empty home and with no training.

    python -m benchmarks.quality.replay [--app ID] [--plot docs/reference/figures/replay.svg]

Reviews arrive five at a time. The team's real replies stand in for the person, who therefore
never approves a starter. "Posted" is before any mode or audit.
"""

import argparse
import tempfile
from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import Path
from statistics import fmean
from typing import NamedTuple

from benchmarks import public_data
from nn.history.curation import oldest_first
from nn.history.reply_vectors import similarity
from rejoinder.ledger import Ledger
from rejoinder.records import App, Review
from rejoinder.settings import Settings
from rejoinder.telemetry.logs import configure_logging
from workers.models.live_drafter import LiveDrafter

_AT_A_TIME = 5
_WINDOW = 100
_ABOUT = 700
_ALIKE = 0.5
_PEOPLE = {"A person answers every review": True, "A person answers only what is held": False}
_COLOURS = ("#1f6f63", "#b4571a")
_LEFT, _TOP, _WIDTH, _HEIGHT = 60, 70, 620, 260


class Outcome(NamedTuple):
    posted: bool
    like_the_real_reply: bool


def replay(pairs: Sequence[Review], app: App, *, answers_all: bool) -> list[Outcome]:
    outcomes = []
    with tempfile.TemporaryDirectory() as home:
        settings = Settings(home=Path(home))
        with Ledger(settings) as ledger:
            ledger.apps.store([app])
            drafter = LiveDrafter(settings, ledger, refresh_seconds=0)
            for start in range(0, len(pairs), _AT_A_TIME):
                batch = pairs[start : start + _AT_A_TIME]
                drafter.refresh()
                decisions = drafter.draft([p.model_copy(update={"reply": None}) for p in batch])
                by_a_person = []
                for pair, decision in zip(batch, decisions, strict=True):
                    assert decision.draft, "every review gets a draft"
                    posted = not (decision.reasons or decision.reading.risks)
                    alike = similarity(decision.draft.text, pair.reply or "") >= _ALIKE
                    outcomes.append(Outcome(posted, alike))
                    if answers_all or not posted:
                        by_a_person.append(pair)
                ledger.intake.import_history(by_a_person)
    return outcomes


def plot(runs: Mapping[str, Sequence[Outcome]]) -> str:
    total = max(map(len, runs.values()))

    def x(answered: int) -> float:
        return round(_LEFT + _WIDTH * answered / total, 1)

    def y(share: float) -> float:
        return round(_TOP + _HEIGHT * (1 - share), 1)

    def label(left: float, top: float, text: str, style: str = 'text-anchor="middle"') -> str:
        return f'<text x="{left}" y="{top}" {style}>{text}</text>'

    title = f"Share that would be posted, of the last {_WINDOW} reviews"
    parts = ['<rect width="100%" height="100%" fill="#fff"/>']
    parts.append(label(_LEFT, 24, title, 'font-size="15" font-weight="bold"'))
    for share in (0, 0.25, 0.5, 0.75, 1):
        parts.append(f'<path d="M{_LEFT} {y(share)}h{_WIDTH}" stroke="#ddd"/>')
        parts.append(label(_LEFT - 8, y(share) + 4, f"{share:.0%}", 'text-anchor="end"'))
    parts += [label(x(n), y(0) + 20, str(n)) for n in range(0, total + 1, _WINDOW)]
    parts.append(label(x(total // 2), y(0) + 42, "Reviews answered"))
    for number, ((name, outcomes), colour) in enumerate(zip(runs.items(), _COLOURS, strict=True)):
        points = " ".join(
            f"{x(n)},{y(fmean(o.posted for o in outcomes[max(0, n - _WINDOW) : n]))}"
            for n in range(_AT_A_TIME, len(outcomes) + 1, _AT_A_TIME)
        )
        left, dashes = _LEFT + 280 * number, ' stroke-dasharray="6 3"' * number
        line = f'fill="none" stroke="{colour}" stroke-width="2"{dashes}'
        parts += [f'<polyline points="{points}" {line}/>', f'<path d="M{left} 44h24" {line}/>']
        parts.append(label(left + 30, 48, name, 'text-anchor="start"'))
    frame = 'viewBox="0 0 710 385" font-family="sans-serif" font-size="13" fill="#222"'
    return "\n".join([f'<svg xmlns="http://www.w3.org/2000/svg" {frame}>', *parts, "</svg>\n"])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--app", help=f"Default: the one whose history is nearest {_ABOUT} pairs.")
    parser.add_argument("--plot", type=Path, help="Write an SVG here.")
    arguments = parser.parse_args()
    configure_logging("warning")
    history = public_data.split("train")
    sizes = Counter(pair.app_id for pair in history)
    app_id = arguments.app or min(sizes, key=lambda app_id: abs(sizes[app_id] - _ABOUT))
    if app_id not in sizes:
        raise SystemExit(f"The public data has no app {app_id}.")
    app = next(app for app in public_data.apps() if app.app_id == app_id)
    pairs = oldest_first(pair for pair in history if pair.app_id == app_id)
    runs = {name: replay(pairs, app, answers_all=every) for name, every in _PEOPLE.items()}
    print(f"{app_id}: {len(pairs)} pairs, {fmean((p.rating or 0) >= 4 for p in pairs):.0%} happy")
    for name, outcomes in runs.items():
        windows = (outcomes[n : n + _WINDOW] for n in range(0, len(pairs) - _WINDOW + 1, _WINDOW))
        shares = ", ".join(f"{fmean(o.posted for o in window):.0%}" for window in windows)
        posted = [outcome.like_the_real_reply for outcome in outcomes if outcome.posted]
        print(f"{name}. Posted of each {_WINDOW}: {shares}.")
        print(f"  {sum(posted)} of the {len(posted)} posted are much like the real reply.")
    if arguments.plot:
        arguments.plot.write_text(plot(runs))


if __name__ == "__main__":
    main()
