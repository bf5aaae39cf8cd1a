"""What the longest and most awkward texts cost: in each pattern, and in all that reads a review.

python -m benchmarks.speed.patterns
"""

import cProfile
import heapq
import random
import re
import sys
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import lru_cache, partial
from itertools import product
from types import ModuleType, SimpleNamespace
from typing import NamedTuple

import wordfreq

from benchmarks.figures import Figure, report
from benchmarks.speed.source_patterns import SourcePattern, patterns_in, source_modules
from nn.answers.matching import Matcher
from nn.drafting.prewritten import starter_for
from nn.guards.rules import reasons_in_words
from nn.history.curation import curate
from nn.reading.reader import Reader
from nn.reading.word_stats import WordStats
from rejoinder.answers import Answer
from rejoinder.ledger.reviews.duplicate_key import duplicate_key
from rejoinder.records import MAX_TEXT_LENGTH, App, Choice, Review
from rejoinder.routing import AppState, route
from rejoinder.settings.policy import AppPolicy
from rejoinder.text.slots import fill
from rejoinder.text.spreadsheet import as_text
from rejoinder.topics import Tagger, Topic, Wording

_MOST_IN_PATTERNS, _MOST_IN_ALL = 0.1, 0.25  # Seconds.
_LINE_LENGTH = 1_000  # Of a title or an author.
# Every text is tried at a twentieth of its length, and the slowest few in full.
_TRIAL_LENGTH, _FINALISTS = MAX_TEXT_LENGTH // 20, 4
# Four times the text takes four times as long in a sound pattern, and sixteen in an unsound one.
_LONGER, _MOST_GROWTH = 4, 10
_TOO_QUICK_TO_COMPARE = 0.002
# The source gives these only a text's last 80 characters, and a date of at most 100.
_GIVEN_LITTLE = ("rejoinder.text.templates._SIGNATURES", "ingest.files.dates._ZONE_BEFORE_OFFSET")

_RUNS = [
    *"1aAi \n\t.,!?-_@/'\"{}(<#$&éя中アก😀\u0301\u200d\U0001f1e9",
    *("1 ", "1.", "1,", "1-", "(1)", "a ", "A ", "Aa ", "a.", "a-", "a@", "a_", "a1", "a'", "aA"),
    *(". ", ", ", " \n", "a\n", "a. ", "Aa, ", "Aa. ", "{a", "{name}", "{name} ", "&a", "中。"),
    *("a.co ", "a@a.", "www.", "http://", "e\u0301", "👩\u200d", "a" * 60 + ".", "a-" * 30 + "."),
]
_AFTER_A_WORD, _BETWEEN_WORDS = ("1", "a", "A", " ", "\n", "-", ".", " a", " Aa."), (" ", "-", "1")
# Words that lead further into a pattern only together.
_PHRASES = (
    *("Hi A", "Hi Tom, ", "Thanks, A", "thank you A", "you Tom {name} ", "money not ", "rs-no-"),
    *("rs-no-" * 6 + " ", "rs no ", "no-get-", "we will be ", "Please rate us. ", "ticket 1234. "),
)


class Text(NamedTuple):
    """An opening, then `repeated` up to any length. A `#` in it may be a new word each time."""

    opening: str
    repeated: str
    varies: str = ""  # The characters that those are made of.
    ending: str = "~"  # This one spoils a match, and keeps white space from being trimmed.

    @lru_cache(maxsize=5_000)  # noqa: B019
    def of_length(self, length: int) -> str:
        parts = [self.repeated] * (length // len(self.repeated) + 1)
        if self.varies:
            choose = random.Random(0).choices
            parts = [part.replace("#", "".join(choose(self.varies, k=3))) for part in parts]
        return (self.opening + "".join(parts))[: length - len(self.ending)] + self.ending

    def __str__(self) -> str:
        return f"`{self.opening!r} + {self.repeated[:12]!r} * n + {self.ending!r}`"


_LETTERS = "abcdefghijklmnopqrstuvwxyz"
_COMMON_TEXTS = [
    *(Text(opening, run) for opening, run in product(("", "A"), (*_RUNS, *_PHRASES))),
    *(Text(phrase, run) for phrase, run in product(_PHRASES, _AFTER_A_WORD)),
    # No cache helps with these.
    *(Text("", part, _LETTERS) for part in ("# ", "#. ", "#\n", "A#, ", "Hi A#. ", "#.co ")),
    Text("", "Thank you for that. Rate us five stars #. ", _LETTERS),
    *(Text("", part, "0123456789") for part in ("# ", "#-1234, ")),
    *(Text("", part, "".join(map(chr, range(0x4E00, 0x5E00)))) for part in ("#", "#。")),
]


class Timing(NamedTuple):
    seconds: float
    text: Text


def main() -> int:
    modules = source_modules()
    patterns = [pattern for module in modules for pattern in patterns_in(module)]
    tried = [pattern for pattern in patterns if not pattern.name.startswith(_GIVEN_LITTLE)]
    worst, growths = {}, {}
    for pattern in tried:
        timings = _slowest(pattern.run, [*_COMMON_TEXTS, *_texts_of_its_words(pattern)])
        worst[pattern.name] = max(timings)
        growths[pattern.name] = max(_growth(pattern, timing) for timing in timings)
        seconds, text = worst[pattern.name]
        print(f"{seconds * 1e3:8.1f} ms {growths[pattern.name]:5.1f}×  {pattern.name}: {text}")

    texts = list(dict.fromkeys([*_COMMON_TEXTS, *(timing.text for timing in worst.values())]))
    forget = partial(_empty_caches, _caches(modules))
    reviews = _slowest(_as_a_review, texts, forget, finalists=4 * _FINALISTS)
    # Both are upper bounds: the profiler's own cost can be more than all the other work.
    in_patterns = (Timing(min(whole, _in_patterns(text, forget)), text) for whole, text in reviews)
    replies = _slowest(_as_a_past_reply, texts, forget)
    slowest = max(worst, key=worst.__getitem__)
    unsound = [name for name, growth in growths.items() if growth > _MOST_GROWTH]
    return report(
        [
            Figure("Patterns tried", f"{len(tried)} of {len(patterns)}"),
            Figure("Whose time outgrows the text", ", ".join(unsound) or "0", "0", not unsound),
            _figure(f"The slowest, `{slowest}`", worst[slowest], _MOST_IN_PATTERNS),
            _figure("The slowest review, in patterns", max(in_patterns), _MOST_IN_PATTERNS),
            _figure("The slowest review, in all", max(reviews), _MOST_IN_ALL),
            _figure("The slowest past reply, in all", max(replies), _MOST_IN_PATTERNS),
        ]
    )


def _figure(name: str, timing: Timing, most: float) -> Figure:
    value = f"{timing.seconds * 1e3:,.0f} ms: {timing.text}"
    return Figure(name, value, f"{most * 1e3:.0f} ms", timing.seconds <= most)


def _texts_of_its_words(pattern: SourcePattern) -> Iterator[Text]:
    source = re.sub(r"\\[pP]\{\w+\}|\\\w|\(\?P<\w+>", "|", str(pattern.compiled.pattern))
    words = re.findall(r"\{[a-z]+\}|[^\W\d]{2,}(?: \w+)*", source.replace("\\", ""))
    for word in sorted(set(words)):
        yield from (Text(word, run) for run in _AFTER_A_WORD)
        yield from (Text("", word + gap) for gap in _BETWEEN_WORDS)
        # `regex` skips a text that lacks a word which every match needs.
        yield Text("", " ", ending=word)


def _slowest(
    work: Callable[[str], object],
    texts: Sequence[Text],
    before: Callable[[], None] = lambda: None,
    finalists: int = _FINALISTS,
) -> list[Timing]:
    def timed(text: Text, length: int, rounds: int) -> Timing:
        return Timing(_seconds(work, text.of_length(length), rounds, before), text)

    # A second look at the slower ones drops those that were only interrupted.
    slower = heapq.nlargest(5 * finalists, (timed(text, _TRIAL_LENGTH, 1) for text in texts))
    slowest = heapq.nlargest(finalists, (timed(text, 4 * _TRIAL_LENGTH, 1) for _, text in slower))
    return [timed(text, MAX_TEXT_LENGTH, 3) for _, text in slowest]


def _in_patterns(text: Text, before: Callable[[], None]) -> float:
    """By the profiler, which adds to it. `finditer` does its work in the function that calls it."""

    def once() -> float:
        before()
        profile = cProfile.Profile(time.thread_time)
        profile.runcall(_as_a_review, text.of_length(MAX_TEXT_LENGTH))
        return sum(
            entry.inlinetime
            for entry in profile.getstats()
            if "Pattern' objects" in str(entry.code)
            or any("'finditer'" in str(call.code) for call in entry.calls or ())
        )

    return min(once() for _ in range(3))


def _growth(pattern: SourcePattern, timing: Timing) -> float:
    longer = _seconds(pattern.run, timing.text.of_length(_LONGER * MAX_TEXT_LENGTH), 3)
    return longer / max(timing.seconds, _TOO_QUICK_TO_COMPARE)


def _seconds(
    work: Callable[[str], object], text: str, rounds: int, before: Callable[[], None] = lambda: None
) -> float:
    """CPU time, at best. What takes a whole second isn't worth repeating."""
    times: list[float] = []
    while len(times) < rounds and sum(times) < 1:
        before()
        started = time.thread_time()
        work(text)
        times.append(time.thread_time() - started)
    return min(times)


def _caches(modules: Iterable[ModuleType]) -> set[Callable[[], None]]:
    """Those with a size hold texts. The others hold word lists and models, which load once."""
    values = (value for module in modules for value in vars(module).values())
    cached = (value for value in values if hasattr(type(value), "cache_clear"))
    return {value.cache_clear for value in cached if value.cache_info().maxsize}


def _empty_caches(caches: Iterable[Callable[[], None]]) -> None:
    for clear in (*caches, wordfreq._wf_cache.clear):
        clear()


_APP = App(app_id="app", name="Acme")
# The encoder has no patterns, and a benchmark of its own.
_READER = Reader(None, WordStats.blank())
_POLICY = AppPolicy(always_hold_words=[f"word {number}" for number in range(50)])
_TOPIC = Topic(_APP.app_id, Wording({"login": 3, "crash": 2}, prior=-2, other=-0.1))
_EXAMPLE = Review(
    app_id=_APP.app_id, review_id="2", store="appstore", text="The login page crashes"
)
_ANSWER = Answer(_APP.app_id, "Login", "Hi!", fixed_in="5.4", phrases=("log in",), topic=_TOPIC)
_MATCHER = Matcher(_READER)
_MATCHER.set_answers({str(number): _ANSWER for number in range(10)})


def _as_a_review(text: str) -> None:
    """As its text, title and author, for an app with fifty words to hold and ten answers."""
    line = text[:_LINE_LENGTH]
    review = Review(app_id=_APP.app_id, review_id="1", rating=1, text=text, title=line, author=line)
    (reading,) = _READER.read([review])
    reasons_in_words(reading, _POLICY)
    route(review, Choice(), AppState(_POLICY, tagger=Tagger([_TOPIC])))
    _MATCHER.match([reading], _POLICY)
    _ANSWER.is_fixed_for(review)
    fill(starter_for(reading).default, review.author)
    duplicate_key(SimpleNamespace(**vars(review), last_reply=None), ())
    for cell in (review.text, review.title, review.author):
        as_text(cell)


def _as_a_past_reply(text: str) -> None:
    """Whole, and cut to what a store takes, since curation passes over a longer one."""
    longest = _POLICY.reply_limit(_EXAMPLE)
    for reply in (text, text[: longest * len(text) // MAX_TEXT_LENGTH]):
        answered = _EXAMPLE.model_copy(update={"reply": reply, "author": text[:_LINE_LENGTH]})
        curate([answered], _APP, _POLICY)


if __name__ == "__main__":
    sys.exit(main())
