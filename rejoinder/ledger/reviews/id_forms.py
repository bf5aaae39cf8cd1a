"""The forms that review ids come in. Two ids of one form are always two reviews."""

import re
from collections.abc import Collection, Iterable

_DERIVED = re.compile(r"[0-9a-f]{20}(-\d+)?")
# The form that a store takes replies to comes first. Their numbers are stored.
_PATTERNS = (
    re.compile(r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}", re.IGNORECASE),
    re.compile(r"gp:.+"),
    _DERIVED,
    re.compile(r"\d+"),
)
FORMS = range(len(_PATTERNS) + 1)
DERIVED = _PATTERNS.index(_DERIVED)


def form_of(review_id: str) -> int:
    matching = (i for i, form in enumerate(_PATTERNS) if form.fullmatch(review_id))
    return next(matching, len(_PATTERNS))


def with_form(words_key: str, form: int) -> str:
    """As it is stored, so that a search for other ids skips the thousands that also say "good"."""
    return f"{words_key}:{form}"


def without_form(stored: str) -> str:
    return stored.partition(":")[0]


def as_stored(words_keys: Collection[str], forms: Iterable[int] = FORMS) -> set[str]:
    """Older rows have the key alone."""
    return {*words_keys, *(with_form(key, form) for form in forms for key in words_keys)}
