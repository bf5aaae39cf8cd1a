"""What a review's words give away. These lists name the kind of trouble; they can't find it all,
which is why a review must also look routine to be answered automatically."""

from rejoinder.reasons import Reason
from rejoinder.text.phrases import Phrases

_MONEY = (
    r"(?:money|mony|cash|amount|funds?|payments?|balance|savings|salary|deposit|dollars?|bucks"
    r"|rupees?|rs\b|inr\b|euros?|pounds|paisa|paise)"
)
_GONE = (
    r"(?:lost|lose|loosing|losing|loss|stuck|gone|missing|vanish|disappear|deduct|dedect|debited"
    r"|cut\b"
    r"|taken|took|hold\b|held|frozen|freez|blocked|locked|pending|failed|stole|steal)"
)
_NOT = r"(?:not|no|never|didnt|havent|hasnt|wont|cant|cannot|dont|doesnt|unable to|without)"

SENSITIVE = {
    Reason.SAFETY: Phrases(
        r"(?:suicid|self.?harm|(?:kill|hurt|harm|cut)\w* (?:my|him|her|them)sel|end my life"
        r"|(?:want|going) to die)",
        r"(?:injur|hospital|ambulance|emergency|overdos|seizure|allerg|poison|vomit|bleed|chok(?:e"
        r"|ing))",
        r"(?:got|get|made me|made us|fell|became|getting) (?:\w+ )?(?:sick|ill)\b",
        r"(?:assault|harass?|stalk|threat|abus|molest|predator|groom|bull(?:y|ied)|blackmail|racis"
        r"|discriminat)",
        r"(?:danger|unsafe|life.threat|caught fire|panic attack|mental(?:ly)? (?:health|tortur)"
        r"|depress)",
        r"(?:wrong|missed|miss|double|incorrect) ~ (?:dose|dosage|medication|medicine)",
        r"(?:selbstmord|lebensgef|verletz|bunuh diri|самоубий|угрож|угроз)|自殺|怪我",
    ),
    Reason.LEGAL: Phrases(
        r"(?:lawyer|attorney|solicitor|law ?suit|class.action|su(?:e|ing)\b|court\b|legal|illegal"
        r"|unlawful)",
        r"(?:police|regulator|ombudsman|authorities|consumer (?:forum|protection|rights|affairs)"
        r"|cyber ?crime)",
        r"(?:ftc|bbb|gdpr|rbi|trai|better business)\b",
        r"(?:file|filing|filed|lodg\w+) ~ (?:case|complaint?|report|dispute|charges)\b",
        r"(?:report|reporting|reported|complain\w*) (?:you|this (?:app|company)|them|against)\b",
        r"(?:anwalt|klage|rechtswidrig|polisi|tuntut|суд\b|прокуратур|незаконн|штраф)|弁護士|訴訟"
        r"|違法",
    ),
    Reason.SECURITY: Phrases(
        r"(?:hack|phish|compromis|unauthori[sz]|fraudul|fraudster|scammed|cheated|theft|stole"
        r"|robbed|looted|malware|spyware)",
        r"(?:some ?one|somebody|stranger|unknown person) ~ (?:my (?:account|card|number|name"
        r"|money)|logged)",
        r"(?:fraud|scam|fake)\w* (?:transaction|charge|call|activit|payment|account|with me"
        r"|happen)",
        r"(?:i|we) (?:never|didnt|did not) (?:make|authori[sz]e|approve|order|sign up|apply)",
        r"(?:gehackt|betrug|diretas|penipuan|взлом|мошенни)|不正|乗っ取",
    ),
    Reason.PRIVACY: Phrases(
        r"(?:privacy|breach|violat|leak|spy(?:ing)?\b|identity theft)",
        r"(?:sell|sold|shar(?:e|ed|ing)|steal|misus|expos|collect|harvest|took|tak(?:e|es"
        r"|ing))\w* ~ (?:data|personal|information|details|documents|contacts)\b",
        r"(?:data|personal|information|details|documents) ~ (?:sold|shared|misused|exposed|stolen"
        r"|third.part)",
        r"without (?:my |our |any |the |your |users? )?(?:consent|permission|knowledge)",
        r"(?:someone|somebody|another|other) ?(?:elses|persons|peoples|users|customers) (?:account"
        r"|data|name|details)",
        r"(?:datenschutz|data pribadi|персональн)|個人情報",
    ),
    Reason.MONEY: Phrases(
        rf"{_MONEY} ~ {_GONE}",
        rf"{_GONE}\w* ~ {_MONEY}",
        rf"{_MONEY} ~ {_NOT} ~ (?:credit|receiv|reciev|return|revers|reflect|back\b|arriv|show"
        r"|settle|transfer|added|come|came)",
        rf"{_NOT} ~ (?:get|got|getting|receiv|reciev|return|withdraw|access|credit|giv"
        rf"|settle)\w* ~ {_MONEY}",
        r"(?:refund|reimburs|chargeback|overcharg|overdra|debited|deduct|charged|billed"
        r"|charging me|my money|money back)",
        r"(?:paid|payed|bought|purchased) ~ (?:but|yet|still|twice|never|nothing)\b",
        r"(?:account|card|wallet) ~ (?:frozen|freez|blocked|suspended|empt(?:y|ied))",
        r"(?:froze|freez\w*|blocked|suspended) (?:\w+ )?accounts?|keeps? charging",
        r"(?:abgebucht|erstattung|(?:pulsa|saldo|uang) ~ (?:hilang|terpotong|kepotong)|списал"
        r"|верните)|返金|二重請求",
    ),
}

AMOUNT = Phrases(
    r"[$₹€£¥] ?\d",
    r"(?:rs|inr|usd)\.? ?\d",
    r"\d[,.]* ?(?:[$₹€£]|/-|k\b|rs\b|inr|rupe|dollar|buck|euro|lakh)",
)

# Negatives that praise, taken out before complaints are counted.
REASSURANCE = Phrases(
    r"(?:no|not|never|without|zero|havent|dont|didnt)(?: (?:had|have|has|faced?|seen|any|an?|one"
    r"|single|more|ever|to|major))* "
    r"(?:issues?|problems?|complaints?|trouble|hassles?|worr\w+|bugs?|glitch\w*|errors?|ads|fees?"
    r"|doubt|regrets?|bad)\b",
    r"(?:hassle|trouble|worry|bug|ad|stress).free",
    r"(?:cant|cannot|couldnt|could not) (?:live without|do without|wait|beat|believe|recommend"
    r"|say enough|ask for|be happier|imagine|thank)",
    r"(?:not only|no words|nothing (?:else|but|to complain)|never (?:fails?|disappoints?"
    r"|lets me down))",
)
COMPLAINT = Phrases(
    r"(?:not|no|never|nothing|none|nobody|cant|cannot|couldnt|wont|doesnt|dont|didnt|isnt|wasnt"
    r"|arent|havent|hasnt|unable|nahi|nhi)\b",
    r"(?:but|however|although|though|tho|except|unfortunately|sadly|yet|still|why|used to|only"
    r"|until|despite|instead)\b",
    r"(?:bad|worst|worse|wrost|poor|terrible|horrible|awful|useless|waste|pathetic|rubbish|garbage"
    r"|trash|suck|hate|stupid|fake|fraud|scam|cheat|bakwas|boring|shame)",
    r"(?:problem|issue|error|bug|glitch|crash|freez|hang(?:s|ing)?\b|lag|slow|stuck|fail|broke"
    r"|wrong|delay|late\b|stopp|missing|lost|down\b|fix\b|drain|blank)",
    r"(?:disappoint|annoy|frustrat|irritat|confus|difficult|hard to|expensive|costly|uninstall"
    r"|delet|cancel|wait|reject|declin|block|spam|too (?:many|much|long))",
    r"(?:\d|an?|two|three|four|five|few|several) (?:hours?|days?|weeks?|times)\b",
    r"(?:nicht|kein|leider|aber|fehler|tidak|gak|tapi|jelek|não|не|но|ошибк)\b|ない|ません|エラー"
    r"|[👎😡😠🤬😤😞😔😢😭💩🙄😒🙃]",
)
WISH = Phrases(
    r"(?:please|pls|plz|kindly|wish|hope|should|needs?|want|add|improve|suggest|request|could"
    r"|would (?:be|like|love)|how (?:to|do|can))\b",
    r"[a-z]*+\?",
)
PRAISE = Phrases(
    r"(?:go+d|gud|great|ni+ce|best|love|excel+[ea]nt|awes|amazing|super|wonderful|fantastic"
    r"|perfect|brilliant|outstanding|fabulous|beautiful|cool|wow)",
    r"(?:easy|helpful|useful|use full|convenient|smooth|fast|quick|reliable|trust|secure|simple"
    r"|handy|friendly|fun\b|enjoy|happy|satisf|recom+end|thank|like (?:it|this|the)|fine|ok\b|okay"
    r"|works)",
    r"(?:gut|toll|prima|danke|bagus|mantap|keren|makasih|отличн|хорош|удобн|спасибо|ótim|buen"
    r"|ottim)|最高|便利|やすい|[👍👌❤😍🥰😊🙏💯🔥⭐]",
)
