"""Filling a template's slots, so that it reads well with or without the reviewer's name."""

from functools import lru_cache

import regex

from rejoinder.text.names import first_name

NAME = "{name}"

# In order: each mends one way in which a sentence leans on the name.
_WITHOUT_NAME = [
    (regex.compile(pattern), replacement)
    for pattern, replacement in (
        (r"\b[Dd]ear,? \{name\}", "Hello"),
        (r"\b(Hi|Hey),? \{name\}", r"\1 there"),
        (r"\{name\} ?(?:様|さま|さん|님)[、,]?\s*", ""),
        (r"(^|[.!?] |\n)\{name\}[ ,.!:-]*\s*(.?)", lambda gap: gap[1] + gap[2].upper()),
        (r",? ?\{name\}(?:['’]s)?", ""),
    )
]
_CLOSING = regex.compile(
    r"(?<=[.!?\p{So}]|\S(?=\n))\s+(?i:(?:best |kind |warm )?regards|best|sincerely|warmly),?",
    regex.REVERSE,  # So `match` looks only at the end.
)


def fill(template: str, author: str, *, signature: str = "", **slots: str) -> str:
    """The reply to post. `slots` fills others such as `{app}`; an unknown or empty one is left."""
    name = first_name(author)
    text = template.replace(NAME, name) if name else _nameless(template)
    for slot, value in slots.items():
        if value:
            text = text.replace(f"{{{slot}}}", value)
    return _signed(text.strip(), signature)


@lru_cache(maxsize=20_000)
def _nameless(template: str) -> str:
    for pattern, replacement in _WITHOUT_NAME:
        template = pattern.sub(replacement, template) if NAME in template else template
    return template


def _signed(text: str, signature: str) -> str:
    """A closing such as "Regards" leads up to a signature, and dangles without one."""
    closing = _CLOSING.match(text)
    if not signature.strip():
        return text[: closing.start()] if closing else text
    if text.endswith(signature.strip()):
        return text
    gap = "" if signature[0].isspace() else " "
    return text.removesuffix(",") + ("," if closing else "") + gap + signature.rstrip()
