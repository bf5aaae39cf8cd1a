"""What the generator learns from, is asked for, and gives back."""

from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple


class Written(NamedTuple):
    """A review that somebody wrote."""

    user: str  # Empty if unknown.
    item: str
    rating: int  # 1 to 5.
    text: str


class Triple(NamedTuple):
    """A fact about an item. The entity's name is what gets copied into a review."""

    item: str
    relation: str
    entity: str


class Tagger(NamedTuple):
    """An aspect model, as far as the generator needs one."""

    keywords: Sequence[Sequence[str]]  # Each aspect's lower-case words, best first.
    tag: Callable[[Sequence[str]], Iterable[int]]  # The aspect of each sentence.


class Prompt(NamedTuple):
    """A review to write. Neither the user nor the item need have been seen in training."""

    user: str
    item: str
    rating: int
    aspect: int | None = None  # Of the first sentence; None leaves it to the model.


class Generated(NamedTuple):
    text: str
    aspects: tuple[int, ...]  # One for each sentence.
