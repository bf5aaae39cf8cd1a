"""Dealing reviews into blocks and batches, and rounding a batch's sizes to a few shapes."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from nn.core.engine import Prompt
from nn.core.vocabulary import AppVocabulary

BLOCK = 16
_SHORT_REVIEW = 32


class Row(NamedTuple):
    place: int  # Among all the prompts of a call.
    prompt: Prompt
    app: AppVocabulary


def in_batches(rows: Iterable[Row], size: int) -> list[list[Sequence[Row]]]:
    """Batches of blocks. Rows with sources of one length waste little, and end together."""
    by_app = defaultdict(list)
    for row in sorted(rows, key=_length):
        by_app[row.app].append(row)
    blocks: list[Sequence[Row]] = [
        of_app[start : start + BLOCK]
        for of_app in by_app.values()
        for start in range(0, len(of_app), BLOCK)
    ]
    blocks.sort(key=lambda block: _length(block[-1]))
    count = size // BLOCK
    return [blocks[start : start + count] for start in range(0, len(blocks), count)]


def bucket(size: int, least: int = 1) -> int:
    """The next of 1, 2, 3, 4, 6, 8, 12, 16, 24..., so that at most a third is padding."""
    size = max(size, least)
    power = 1 << (size - 1).bit_length()
    return power * 3 // 4 if size <= power * 3 // 4 else power


def _length(row: Row) -> tuple[bool, int]:
    return len(row.prompt.terms) >= _SHORT_REVIEW, max(map(len, row.prompt.replies), default=0)
