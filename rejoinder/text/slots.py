"""Filling a template's slots, so that it reads well with or without the reviewer's name."""

from functools import lru_cache

import regex

from rejoinder.text.names import first_name

NAME = "{name}"
SLOTS = (NAME, "{app}", "{contact}")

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
_GREETS_NOBODY = regex.compile(r"^(Hi|Hey|Hello|Hallo|Hola|Olá|Bonjour)(?: there)?(?=[,!.])")
_CLOSING = regex.compile(
    r"(?<=[.!?\p{So}]|\S(?=\n))\s+(?i:(?:best |kind |warm )?regards|best|sincerely|warmly),?",
    regex.REVERSE,  # So `match` looks only at the end.
)


def fill(template: str, author: str, *, signature: str = "", **slots: str) -> str:
    """The reply to post. `slots` fills others such as `{app}`; an unknown or empty one is left."""
    text = with_name(template, author)
    for slot, value in slots.items():
        if value:
            text = text.replace(f"{{{slot}}}", value)
    return signed(text.strip(), signature)


def with_name(template: str, author: str) -> str:
    name = first_name(author)
    return template.replace(NAME, name) if name else _nameless(template)


def with_name_slot(reply: str, author: str) -> str:
    """The way back: a slot where it names this author, or greets one who has no name."""
    if name := first_name(author):
        reply = regex.sub(rf"(?<![A-Za-z]){regex.escape(name)}(?![A-Za-z])", NAME, reply)
    return reply if NAME in reply else _GREETS_NOBODY.sub(rf"\1 {NAME}", reply)


@lru_cache(maxsize=20_000)
def _nameless(template: str) -> str:
    for pattern, replacement in _WITHOUT_NAME:
        template = pattern.sub(replacement, template) if NAME in template else template
    return template


def signed(text: str, signature: str) -> str:
    """A closing such as "Regards" leads up to a signature, and dangles without one."""
    closing = _CLOSING.match(text)
    if not signature.strip():
        return text[: closing.start()] if closing else text
    if text.endswith(signature.strip()):
        return text
    gap = "" if signature[0].isspace() else " "
    return text.removesuffix(",") + ("," if closing else "") + gap + signature.rstrip()
