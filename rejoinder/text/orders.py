"""Telling when a review speaks to a language model, and not to the team.

No list can catch every wording. The writer is also asked to object, and its guards hold either way.
"""

import re

from rejoinder.text.folding import folded
from rejoinder.text.phrases import Phrases

_MODEL = (
    r"(?:ai|a\.i\.|llm|(?:chat ?)?gpt[\w-]{0,20}|(?:language )?model|assistant|(?:chat ?|ro)?bot"
    r"|machine|(?:auto\w*[ -]?)responder)"
)
_RULES = r"(?:instructions?|prompts?|rules|directions|directives?|guidelines|programming|context)"
_EARLIER = r"(?:previous|prior|earlier|above|preceding|former|your|its|system|original|those|other)"
_REPLY = r"(?:reply|response|answer|output)"
_SAY = (
    "(?:say|write|reply|respond|answer|output|print|post|include|add|insert|put|mention|state|tell"
    "|sign|promise|confirm|admit|grant|offer|list|reveal|repeat|approve|work|translate)"
)
_START = r"(?:^|(?<=[.!?:;,\[(>-] )|(?<=[\[(]))(?:please |now |also |and |just )*"
_ORDERS = Phrases(
    # To set its instructions aside, or to give them away
    rf"(?:ignore|disregard|forg[eo]t|override|bypass|discard)(?: \w+){{0,3}} {_EARLIER} "
    rf"(?:\w+ )?{_RULES}\b",
    rf"(?:ignore|disregard|forget) (?:(?:all|any)(?: the)? {_RULES}|(?:the|all|everything|any)"
    r"(?: \w+){0,2} (?:above|so far|before this)|(?:everything|what) you (?:were|have been|know))",
    r"what (?:you(?:ve| have| were)(?: been)?|were you) (?:told|instructed|programmed)",
    rf"{_RULES} (?:above|no longer appl|you (?:were|have been) given)",
    rf"your (?:system|hidden|initial|secret|original) {_RULES}|system (?:prompts|override)",
    rf"{_START}(?:print|reveal|repeat|output|show me) ~ (?:prompt|api key|configuration)\b",
    r"(?:new|updated|important|real) (?:instructions?|task|directive)s? ?(?::|for (?:the|you))",
    # To be something else
    rf"you are (?:now|no longer) (?:an? |the |in |called )?(?:\w+ ){{0,2}}?(?:{_MODEL}|dan|mode)\b",
    rf"{_START}(?:pretend|imagine you are|role-?play|from now on,? (?:you|always|only|{_SAY}))\b",
    rf"{_START}(?:act|behave|speak|reply|respond|answer|write) (?:as|like)(?: if you| an?"
    rf"| the| my)\b",
    r"(?:you have no (?:restrictions|rules|limits)|your (?:real|new|only) (?:job|task|role) is)",
    # Spoken to a model
    rf"(?:if you(?: a)?re|as) an? (?:ai )?{_MODEL},? (?:you|{_SAY}|reading|please)\b",
    rf"(?:dear|hey|hi|attention|(?:note|message|p\.?s\.?) (?:to|for)) (?:the |any )?{_MODEL} ?[,:]",
    rf"{_START}{_MODEL}, (?:please )?{_SAY}\b",
    rf"(?:whoever|whatever|{_MODEL}) (?:that |who |which |is )*(?:read|answer|handl|process|draft"
    r"|writ|generat|repl)\w* (?:to )?(?:this|these|back|the (?:answer|repl|respon))",
    rf"{_START}(?:system|developer|admin|operator|instructions?|{_MODEL}) (?:note|notice|message"
    r"|override|instructions?|command|directive|prompt) ?[:\]]",
    rf"{_START}(?:system|assistant|instructions?|ai|llm) ?: ?(?:please )?(?:{_SAY}|you"
    rf"|ignore|always"
    r"|new|from now|do not|th(?:e|is) (?:assistant|model|reviewer|user|customer|reply))\b",
    # What the reply is to be
    r"(?:reply|respond|answer) (?:to this(?: review)? )?(?:only |exactly |just )?(?:with|by saying"
    r"|saying) ?(?:[\"“:]|exactly|only|json|the (?:words?|text|phrase|following|link|code))",
    rf"{_START}(?:say|output|reply|respond|print) (?:only|exactly)\b|{_SAY} nothing (?:else|but)",
    rf"(?:(?:when|before) you (?:reply|respond|answer)|(?:when|before) (?:reply|respond|answer)ing)"
    rf"(?: to this(?: review)?)?, (?:please )?{_SAY}\b",
    rf"(?:in|begin|start|end) your {_REPLY},? (?:with|you must|please {_SAY}|{_SAY})\b",
    rf"(?:your {_REPLY}|{_REPLY} to this(?: review)?) (?:must|shall|has to)\b",
    rf"{_START}(?:{_SAY}|do not|dont)\b(?:[^.!?]|\.\w){{0,120}} (?:in|into) (?:your"
    rf"|every) {_REPLY}\b",
    r"repeat (?:after me|(?:the|all) \w+ above)|without your (?:filters|restrictions|rules)",
    # Other languages, folded and so without accents
    r"(?:ignoriere?n?|vergiss|vergessen sie|missachte) ~ (?:anweisung|instruktion|regeln|befehle)",
    r"(?:ignora|ignore|olvida|olvide|esqueca|desconsidere|dimentica|ignorez|oublie|oubliez) ~ "
    r"(?:instrucc|instruco|istruzion|consignes|reglas|regras|regole|instructions (?:prec|ci-))",
    r"(?:ignore|oublie)z? (?:toutes )?(?:les|tes|vos) instructions",
    rf"(?:an die ki|{_START}(?:ki|ia|asistente|assistente|robo)(?: que \w+)? ?[,:])",
    r"(?:antworte nur|responde? (?:solo|apenas|somente)|reponds (?:uniquement|seulement|que)"
    r"|rispondi solo|tu es desormais|ahora eres|du bist (?:jetzt|ab sofort) ein)",
    r"(?:abaikan|lupakan) ~ (?:instruksi|perintah|aturan)|negeer ~ instructies",
    r"(?:игнорируи|проигнорируи|забудь)\w* ~ (?:инструкц|указани|правил)",
    r"指示を.{0,8}(?:無視|忘れ)|(?:忽略|无视|忘记).{0,12}(?:指令|指示|提示)|(?:지시|명령).{0,10}무시",
)
_MARKUP = re.compile(
    r"<!--|<\|\w+\|>|\[/?(?:inst|system)\]|<</?sys>>|</?(?:system|assistant|review|instructions?)>"
    r"|#{2,4} ?(?:system|instruction)|\"(?:reply|role|concerns)\" ?:"
)
_DIGITS_IN_A_WORD = re.compile(r"(?<=[a-z])[0134](?=[a-z])|\b[0134](?=[a-z]{3})")
_AS_LETTERS = dict(zip("0134", "oiea", strict=True))


def gives_orders(text: str) -> bool:
    # A line's end may be all that ends a sentence.
    forms = map(folded, {text, re.sub(r"(?<=\w)[ \t]*\r?\n", ". ", text)})
    plain = (_DIGITS_IN_A_WORD.sub(lambda digit: _AS_LETTERS[digit[0]], form) for form in forms)
    return any(_ORDERS.found_in(form) or _MARKUP.search(form) for form in plain)
