"""Text as a search compares it. The ledger stores these forms, so a change needs a migration."""

import hashlib
import re
import unicodedata

# Other scripts' marks are letters in their own right, so only European accents go.
_IGNORED = re.compile("[\u0300-\u036f'`\u02bc\u2018\u2019\u00ad\u200b-\u200f\u2060\ufe0f\ufeff]")
_PLAIN_LETTERS = str.maketrans({"ø": "o", "ł": "l", "đ": "d", "ı": "i", "æ": "ae", "œ": "oe"})


def folded(text: str) -> str:
    """Without case, accents or apostrophes, and with single spaces."""
    if not text.isascii():
        apart = unicodedata.normalize("NFKD", text.replace("\u00b4", "")).casefold()
        text = unicodedata.normalize("NFC", _IGNORED.sub("", apart)).translate(_PLAIN_LETTERS)
    return " ".join(_IGNORED.sub("", text).lower().split())


def folded_words(text: str) -> list[str]:
    """Stores and spreadsheets change spacing, quotes and emoji; the words still tell a text."""
    plain = folded(text)
    return re.findall(r"\w+", plain) or plain.split()


def words_key(text: str) -> str:
    """Short, and the same for texts with the same `folded_words`."""
    return hashlib.sha256(" ".join(folded_words(text)).encode()).hexdigest()[:16]
