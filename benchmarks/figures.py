"""How a benchmark reports: its figures last, and a non-zero status if one misses its target."""

from collections.abc import Sequence
from typing import NamedTuple


class Figure(NamedTuple):
    name: str
    value: str
    target: str = ""
    met: bool = True


def report(figures: Sequence[Figure]) -> int:
    """Print a Markdown table, and give the exit status."""
    print("| Figure | Measured | Target |\n|---|---|---|")
    for name, value, target, met in figures:
        print(f"| {name} | {value} | {target}{'' if met else ' **MISSED**'} |")
    return 0 if all(figure.met for figure in figures) else 1
