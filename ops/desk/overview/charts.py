"""Stacked bar charts, laid out in shares of the plot so that the SVG fits any width."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

_MOST_LABELS = 8
_LABELS_ON_A_LONG_AXIS = 4


class Series(NamedTuple):
    name: str
    tone: str  # A class in admin.css.


class Bar(NamedTuple):
    label: str
    is_labelled: bool
    description: str
    pieces: list[tuple[str, float, float]]  # Tone, and the shares of the height where it lies.


@dataclass(frozen=True)
class Chart:
    series: Sequence[Series]
    values: Mapping[str, Sequence[float] | None]  # By label, one for each series; None if unknown.
    unit: str = ""

    @property
    def top(self) -> int:
        """A round number whose half is whole."""
        if self.unit == "%":
            return 100
        tallest = max([2, *(sum(stack) for stack in self.values.values() if stack)])
        power: int = 10 ** math.floor(math.log10(tallest / 2))
        return next(step * power for step in (2, 4, 6, 8, 10, 16, 20) if step * power >= tallest)

    def bars(self) -> Iterator[Bar]:
        count, top = len(self.values), self.top
        every = 1 if count <= _MOST_LABELS else math.ceil(count / _LABELS_ON_A_LONG_AXIS)
        for position, (label, stack) in enumerate(self.values.items()):
            pieces, told, floor = [], [], 0.0
            for series, value in zip(self.series, stack or (), strict=False):
                pieces.append((series.tone, floor, floor + value / top))
                told.append(f"{series.name.lower()} {value:,.0f}{self.unit}")
                floor += value / top
            description = f"{label}: {', '.join(told) or 'none'}"
            yield Bar(label, position % every == every // 2, description, pieces)
