"""Turning a past reply into a template, free of all that belonged to its one conversation."""

import html
from collections.abc import Collection
from functools import lru_cache

import regex

from rejoinder.text.names import could_be_a_name, is_everyday_word, is_given_name, is_rare
from rejoinder.text.slots import NAME
from rejoinder.text.tokens import sentences, tokenize, without_contacts, words

_GREETING = (
    r"(?i:hi+|hey+|hello|hiya|howdy|dear|namaste|greetings|good (?:morning|afternoon|evening|day)"
    r"|hallo|guten tag|moin|liebe[rs]?(?:/r)?|sehr geehrte[rs]?|(?:hai|halo)(?:,? kak)?|hola"
    r"|ol[aá]|oi|ciao"
    r"|salve|gentile|buongiorno|buonasera|bonjour|здравствуйте|привет|добрый (?:день|вечер))"
)
_BARE_GREETING = regex.compile(_GREETING)
_ANYONE = frozenset(
    words(
        "there again all team user users customer member friend folks everyone sir madam valued "
        "dear and from thanks thank cheers sorry oh we i please kak kakak nutzer nutzerin kunde"
        " zusammen "
        "utente cliente usuario usuário пользователь"
    )
)
_HONORIFIC = (
    r"(?:\b(?:Miss|(?i:mr|mrs|ms|mx|dr|prof|herrn?|frau|monsieur|madame|mme|sig|signora?|dott"
    r"|sr|sra|señora?|senhora?|bapak|ibu))\.? )"
)
_GREETED = regex.compile(
    rf"""(?=\S)(?<=^|[.!?]\s+)(?P<greeting>{_GREETING}(?:[ ]there)?)\b(?P<gap>[ ]?,[ ]?|[ ])
    {_HONORIFIC.replace(" ", "[ ]")}?
    (?P<who>[^\s,!:;]+?(?:[ ][^\s,!:;]+?){{0,3}}?)(?=[ ]?[,!:;\n]|\.(?:\s|$)|[ ][-–—][ ])""",
    regex.VERBOSE,
)
_CAPITALISED = r"\p{Lu}[\p{L}\p{N}_]+"
_ADDRESSED = regex.compile(
    rf"^{_CAPITALISED}(?= ?[,.!:]| - |様|さん)"
    rf"|(?<=, ?){_CAPITALISED}(?= ?(?:[.!?]+(?:\s|$)|$|\p{{So}}))"
    rf"|(?<=\b(?:{_GREETING}|(?i:thanks|thank you|sorry)),? ){_CAPITALISED}\b"
    rf"|(?<=\p{{Ll}},? )(?P<in_passing>{_CAPITALISED})(?= ?[.!,]+(?:\s|$))"
)
_HANDLE = r"[\p{Lu}\p{N}][^\s,!?:]{0,80}?"
_SPOKEN_TO = regex.compile(
    rf"(?<=, ?|\b(?i:thanks|thank you) )(?P<word>{_HANDLE})(?= ?(?:[.!?]+(?:\s|$)|$| for ))"
    rf"|(?<=^\s*{_GREETING} )(?P<word>{_HANDLE})(?=[.!?,:]*(?:\s|$))"
    rf"|(?<=^\s*{_GREETING},? \{{name\}} (?:\w+ )?)(?P<word>{_HANDLE})(?=[,!]|$)"
    rf"|^\s*(?P<unsure>{_HANDLE})(?=[,:] )"
    rf"|(?<= )(?P<unsure>\p{{Lu}}\p{{Ll}}++)(?=[.!]+$| \{{name\}})"
    r"(?<=\b(?:you|your|our|the|us)\b.{0,350})"
)
_NAME_RUN = regex.compile(rf"{_HONORIFIC}?\{{name\}}(?:[ _.]?\{{name\}})*")
_GENDERED = regex.compile(r"^(?:Liebe[rs]?(?:/r)?|Sehr geehrte[rs]?) (?=\{name\})")

_DECORATION = r"(?P<rest>\.?[ \p{So}\p{Mn}\p{Sk}]*)$"
_CLOSING = (
    r"(?i:thanks|thank you|regards|cheers|best|best wishes|sincerely|warmly|love"
    r"|gr(?:ü|ue)(?:ß|ss)e|saludos|abraços|с уважением)"
)
_AGENT = r"(?P<agent>\p{Lu}\p{L}+(?: \p{Lu}\p{L}*\.?)?)"
_SIGNATURES = [
    regex.compile(pattern)
    for pattern in (
        rf"\s*(?<=\P{{L}}|\p{{Ll}})[\^∞~*]\s?(?P<agent>\p{{L}}{{1,12}}){_DECORATION}",
        rf"(?:(?<=[.!?)\p{{So}}\p{{Mn}}]|\n)\s*[-–—_/ ]*[-–—_/] ?|\s*[-–—] ?(?=\p{{Lu}}{{2}}\b))"
        rf"(?P<agent>\p{{L}}+(?: \p{{Lu}}\p{{L}}*)?){_DECORATION}",
        rf"(?:(?<=[.!?]) |\n+)(?P<agent>\p{{Lu}}{{2}}){_DECORATION}",
        rf"(?<=\b{_CLOSING}(?:,\s*|[.!]?\n+| )){_AGENT}\s?(?:[-–—@|,]|from"
        rf"|at)\s?(?P<team>\p{{Lu}}.{{2,30}})$",
        rf"(?<=\b{_CLOSING}),?\s*\n{_AGENT}(?P<rest>)\.?$",
        rf"(?<=\b(?i:regards|cheers|best|best wishes|sincerely|warmly)), {_AGENT}(?P<rest>)\.?$",
    )
]
_TEAM_WORDS = frozenset(words("team support care thanks thank cheers regards"))
_DEBRIS = regex.compile(r"[\u200b\u2060\ufeff]|\\(?=[\"'])")
_TICKET = regex.compile(
    r"(?i)\b(?:ticket|case|ref(?:erence)?|request|complaint|order|incident|vorgang|tiket"
    r"|обращени\w+|заявк\w+)(?: \w+){0,2}?[ .:#№-]*[A-Z]{0,4}-?\d{4,}"
)


def to_template(reply: str, author: str, own_words: Collection[str] = ()) -> str:
    """`reply` with names as `{name}`, and without the agent's signature or any ticket number.

    `own_words` are lower-case words that belong to the app, so that its name isn't taken for a
    person's.
    """
    text = _GREETED.sub(lambda greeted: _slot_greeted(greeted, author, own_words), _tidy(reply))
    text = _without_signature(_slot_author(text, author, own_words), own_words)
    text = _ADDRESSED.sub(lambda addressed: _slot_addressed(addressed, own_words), text)
    text = _GENDERED.sub("Hallo ", _NAME_RUN.sub(NAME, text))
    if _TICKET.search(text):
        text = "".join(sentence for sentence in sentences(text) if not _TICKET.search(sentence))
    return text.replace(" , ", ", ").replace(" ! ", "! ").strip()


@lru_cache(maxsize=100_000)
def possible_names(sentence: str) -> frozenset[str]:
    """What could be somebody's name, by its look or its place in the sentence, in lower case."""
    sentence = without_contacts(sentence)
    found = [w for w in map(str.strip, tokenize(sentence)) if w.istitle() and is_given_name(w)]
    for spoken in _SPOKEN_TO.finditer(sentence):
        word = spoken["word"] or spoken["unsure"]
        if (spoken["word"] or could_be_a_name(word)) and not _BARE_GREETING.fullmatch(word):
            found.append(word)
    return frozenset(word.casefold() for word in found if word.casefold() not in _ANYONE)


def _tidy(reply: str) -> str:
    lines = _DEBRIS.sub("", html.unescape(reply)).splitlines()
    text = "\n".join(" ".join(line.split()) for line in lines if line.strip()).strip(" \n>")
    return text[1:-1] if text[:1] == text[-1:] == '"' and text.count('"') == 2 else text


def _slot_greeted(greeted: regex.Match[str], author: str, own_words: Collection[str]) -> str:
    who = greeted["who"]
    said = words(who)
    if _ANYONE.intersection(said[:1] + said[-1:]):
        return greeted[0]
    # After "Hi," the next words are as likely to open the sentence as to name someone.
    sure = "," not in greeted["gap"] and len(said) <= 2
    if not sure and set(said) <= set(own_words):
        return greeted[0]
    if sure or set(said) <= set(words(author)) or all(map(_looks_like_a_name, who.split())):
        return f"{greeted['greeting']}{greeted['gap'].strip()} {NAME}"
    return greeted[0]


def _slot_author(text: str, author: str, own_words: Collection[str]) -> str:
    parts = {
        part
        for part in {*words(author), *author.casefold().split()}
        if len(part) > 2 and part not in own_words and not part.isdigit()
    }
    folded = text.casefold()
    parts = {part for part in parts if part in folded and not is_everyday_word(part)}
    if not parts:
        return text
    return "".join(
        token.replace(token.strip(), NAME) if token.strip().casefold() in parts else token
        for token in tokenize(text)
    )


def _slot_addressed(addressed: regex.Match[str], own_words: Collection[str]) -> str:
    word = addressed[0]
    if word.casefold() in own_words or word.casefold() in _ANYONE or word.isupper():
        return word
    if _BARE_GREETING.fullmatch(word):
        return word
    named = is_given_name(word) if addressed["in_passing"] else _looks_like_a_name(word)
    return NAME if named else word


def _looks_like_a_name(word: str) -> bool:
    return is_given_name(word) or (is_rare(word) and word.isascii() and not word.islower())


def _without_signature(text: str, own_words: Collection[str]) -> str:
    head, tail = text[:-80], text[-80:]
    for pattern in _SIGNATURES:
        signed = pattern.search(tail)
        if not signed:
            continue
        agent = words(signed["agent"])
        if len(signed["agent"]) > 2 and any(w in own_words or w in _TEAM_WORDS for w in agent):
            continue  # The team's name is part of its voice.
        kept = signed.groupdict().get("team") or signed["rest"].lstrip(".")
        return (head + tail[: signed.start()] + kept).rstrip()
    return text
