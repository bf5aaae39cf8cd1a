"""Filling a template's slots, so that it reads well with or without the reviewer's name."""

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


def fill(template: str, author: str, *, signature: str = "", **slots: str) -> str:
    """The reply to post. `slots` fills others such as `{app}`; an unknown or empty one is left."""
    if name := first_name(author):
        text = template.replace(NAME, name)
    else:
        text = template
        for pattern, replacement in _WITHOUT_NAME:
            text = pattern.sub(replacement, text)  # type: ignore[call-overload]
    for slot, value in slots.items():
        if value:
            text = text.replace(f"{{{slot}}}", value)
    text = text.strip()
    if not signature.strip() or text.endswith(signature.strip()):
        return text
    return text + ("" if signature[0].isspace() else " ") + signature.rstrip()
