"""What reviews of any app tend to be about, so that "signal" is seen to answer "network"."""

from index.terms import Terms, terms_of

THEMES = {
    "connection": "network signal internet wifi connectivity connection coverage offline 4g 5g",
    "speed": "slow slowly lag laggy lagging speed sluggish loading faster",
    "crash": "crash freeze hang glitch bug buggy unresponsive",
    "sign-in": "login logged logging signin password passcode otp verification verify fingerprint",
    "sign-up": "signup registration waitlist kyc eligibility eligible",
    "price": "price pricing expensive costly fee charges subscription premium pro trial paywall",
    "payment": "payment transaction transfer refund debited deducted cashout withdraw bill",
    "rewards": "reward cashback coupon voucher discount coins promo promotion referral",
    "card": "card debit atm",
    "delivery": "delivery driver courier shipping shipped restaurant food",
    "design": "interface ui design layout font navigation dark widget",
    "ads": "ad ads advert advertisement popup commercial",
    "battery": "battery drain overheating storage memory",
    "alerts": "notification reminder alarm alert",
    "sync": "sync syncing backup restore import export calendar",
    "devices": "watch bluetooth tablet ipad pairing wearable",
    "search": "search filter",
    "privacy": "privacy permission security secure",
    "language": "language translation",
    "family": "kid kids child children daughter son teen teenager parent family",
    "ease": "easy easier simple convenient smooth intuitive friendly",
    "use": "helpful useful productive productivity motivate focus habit organize learn teach",
    "credit": "loan credit limit interest",
    "media": "video audio sound music photo camera",
}
_BITS = {theme: 1 << place for place, theme in enumerate(THEMES)}
_BIT_OF = {term: _BITS[theme] for theme in THEMES for term in terms_of(THEMES[theme]).tolist()}

# Replies bring these up out of courtesy ("welcome to the family"), with no review raising them.
SMALL_TALK = sum(_BITS[theme] for theme in ("ease", "family", "payment", "use"))


def themes_of(terms: Terms) -> int:
    """A bit for each theme."""
    return sum({_BIT_OF[term] for term in _BIT_OF.keys() & terms.tolist()})
