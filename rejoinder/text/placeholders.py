"""Finding what was meant to be filled in: our own slots, and those of any other tool or habit."""

import re

import regex

# Brackets also name buttons, as in "tap [Settings]", so only these words make one a placeholder.
_NAME = r"(?:name|nombre|nome|nom|nama|имя|名前|お客様名)"
_FIELD = (
    rf"(?:{_NAME}|(?:first|last|user|app|f|l)name|customer|client|user|reviewer|agent|company"
    r"|product|e-?mail|link|url|phone|number|date|version|signature|placeholder|todo|tbd|x{2,9})"
)
_WHOSE = r"(?:your|our|the|app|first|last|order|ticket|case|support|contact|website|team|faq|help)"
_DETAIL = r"(?:'s|’s|id|address|here|details|info)"
_WHAT = (
    rf"(?:(?:{_WHOSE}|{_FIELD})(?:['’]s)?[ _.-]){{0,3}}{_FIELD}(?:[ _.-]?{_DETAIL}){{0,2}}"
    rf"|{_WHOSE}[ _-]id|insert\b[^\[\]<>\n]{{0,60}}|[a-z]{{1,20}}(?:_[a-z]{{1,20}}){{1,4}}"
    rf"|(?!change|edit)\p{{L}}{{1,20}} {_NAME}"
)
_GREETED = r"(?<=\b(?:hi|hey|hello|dear|hallo|hola|olá|bonjour|ciao),?[ ])"
_FORMS = (
    # Any word in braces, but not a face such as {o_o}, nor what lies between :-{ and :-}.
    r"[$#%]?[{｛]{1,3}(?![ot0x][_.-][ot0x][}｝])(?=[^{}｛｝]{0,20}[\p{L}\p{N}])"
    r"[^{}｛｝]{1,100}+(?<![:;=]-?)[}｝]{1,3}",
    r"(?<![:;=]-?)[{｛]{1,3} ?(?:\.\.\.|…)? ?[}｝]{1,3}",
    r"[{｛]{1,3}\p{L}{2}\w{0,40}|\b\p{L}{2}\w{0,40}+[}｝]",  # With one brace deleted.
    rf"[\[［【<]{{1,2}} ?(?=\p{{L}})(?:{_WHAT}) ?[\]］】>]{{1,2}}(?!\(http)",
    rf"{_GREETED}(?:\[[\p{{L}} _]{{1,40}}\]|\((?:\w{{1,20}} )?{_NAME}\))",
    r"(?<![\w%])%(?:(?:\d\$)?(?-i:[sd@])|\(\w{1,40}\)[sd]|%?[a-z_]{3,40}%{1,2})(?![\w%])",
    rf"(?<![\w/=])(?:\$(?:{_WHAT})\b|#(?:{_WHAT})#|__{_FIELD}__)",
    r"\*\|\w{1,40}\|\*",
)
# Every repeat has a bound, so the time is in step with the text's length.
_PLACEHOLDER = regex.compile("|".join(_FORMS), regex.IGNORECASE)
_HINT = re.compile(r"[{}｛｝\[［【<%$#|]|__")
_NAME_IN_PARENTHESES = regex.compile(rf"{_NAME}\)", regex.IGNORECASE)  # Others are common.


def placeholders(text: str) -> list[str]:
    may_have_one = _HINT.search(text) or ("(" in text and _NAME_IN_PARENTHESES.search(text))
    return _PLACEHOLDER.findall(text) if may_have_one else []
