"""Answers that a team has already written: the specific replies that it sent again and again."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence

import numpy as np

from nn.guards.statements import Statement, statements_in
from nn.history.curation import has_placeholder, own_words
from nn.reading.heads import ReplyAct
from nn.reading.reader import Reader, ScoredReading
from nn.reading.replies import ReplyReader
from rejoinder.answers import Answer, AnswerStatus, Example
from rejoinder.reading import NO_SUBJECTS, subject_name
from rejoinder.records import App, Review
from rejoinder.text.templates import to_template
from rejoinder.voice import reply_key

_RECENT, _COMMONEST = 5_000, 150
_FEWEST_USES, _READ, _EXAMPLES = 3, 10, 4
_POINTED = 0.5


def from_history(
    answered: Sequence[Review], app: App, reader: Reader, reply_reader: ReplyReader
) -> Iterator[Answer]:
    """The commonest first. `answered` are oldest first."""
    sent, names = defaultdict(list), own_words(app)
    for review in answered[-_RECENT:]:
        template = to_template(review.reply or "", review.author, names)
        sent[reply_key(template)].append((template, review))
    for key, uses in sorted(sent.items(), key=lambda item: -len(item[1]))[:_COMMONEST]:
        template = uses[-1][0]
        reviews = [*{review.full_text: review for _, review in uses if review.full_text}.values()]
        if len(reviews) < _FEWEST_USES or not _is_specific(template, reply_reader):
            continue
        if alike := _about_one_thing(reader.read(reviews[-_READ:])):
            examples = (Example(one.review.full_text, one.review.review_id) for one in alike)
            yield Answer(
                app.app_id,
                subject_name(alike[0].subjects[0].id),
                template,
                tuple(examples),
                status=AnswerStatus.PROPOSED,
                proposed_from=key,
            )


def _is_specific(template: str, reply_reader: ReplyReader) -> bool:
    if has_placeholder(template) or Statement.RATING_REQUEST in statements_in(template):
        return False
    said = reply_reader.read([template])
    pointed = max(said.subjects.sum(axis=1).max(), said.does(ReplyAct.ADVICE)[0])
    return pointed >= _POINTED and not reply_reader.personal([template], lambda _: _FEWEST_USES)


def _about_one_thing(readings: Sequence[ScoredReading]) -> list[ScoredReading]:
    """The most typical, if most of them raise one subject. A reply to everybody is no answer."""
    raising = [one for one in readings if not one.is_plain_praise]
    subjects = Counter(
        one.subjects[0].id for one in raising if one.subjects[0].id not in NO_SUBJECTS
    )
    for subject, count in subjects.most_common(1):
        if count >= max(2, len(readings) / 2):
            alike = [one for one in raising if one.subjects[0].id == subject]
            centre = np.sum([one.meaning for one in alike], axis=0)
            return sorted(alike, key=lambda one: -one.meaning @ centre)[:_EXAMPLES]
    return []
