"""Putting answers in force and ending them. Waiting reviews and unsent replies follow.

Each change gets its line in the change log.
"""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from datetime import UTC, datetime
from typing import NamedTuple

from ops.actions.answers.checking import AnswerCheck
from ops.actions.mistakes import in_field
from ops.actions.voice import any_review, checked_template
from ops.actions.wording import counted, standing
from rejoinder.answers import Answer, AnswerKind, AnswerStatus
from rejoinder.errors import UserError
from rejoinder.installs import require_drafting
from rejoinder.ledger import Entry, Ledger
from rejoinder.ledger.answers.store import fingerprint
from rejoinder.settings import Settings
from rejoinder.text.slots import NAME, with_name_slot
from workers.stages.sweep import clear_old_answers


class Saved(NamedTuple):
    answers: list[Answer]
    redrafted: int  # Waiting reviews, and replies that were on their way.


def save(settings: Settings, ledger: Ledger, checked: Sequence[Answer], seen: str = "") -> Saved:
    """They are of one app. `seen` is the fingerprint of a single one, when its edit began."""
    if _matching(checked):
        require_drafting()  # First, or they would be in force and miss the reviews that wait.
    stored = ledger.answers.store(checked, seen)
    if len(stored) == 1:
        did = "Edited" if checked[0].id else "Added"
        _record(ledger, stored[0], stored[0].actor, did, f" ({standing(stored[0])})")
    elif stored:
        said = f"Added or changed {counted(len(stored), 'answer')}."
        ledger.change_log.record(stored[0].actor, said, stored[0].app_id)
    return _put_in_force(settings, ledger, stored)


def restore(settings: Settings, ledger: Ledger, id_: int, actor: str) -> Saved:
    if any(one.id == id_ and one.has_cues for one in ledger.answers.removed()):
        require_drafting()
    answer = ledger.answers.restore(id_)
    _record(ledger, answer, actor, "Brought back")
    return _put_in_force(settings, ledger, [replace(answer, actor=actor)])


def _matching(answers: Sequence[Answer]) -> list[Answer]:
    return [one for one in answers if one.has_cues and one.is_in_force(datetime.now(UTC))]


def _put_in_force(settings: Settings, ledger: Ledger, stored: list[Answer]) -> Saved:
    count, matching = clear_old_answers(ledger), _matching(stored)
    if matching and (app_id := matching[0].app_id):
        from ops.actions.answers.trying import Trial

        ledger.writing.redraft(app_id, "An answer may match it.")
        changed = [
            found.entry
            for found in Trial(settings, ledger, app_id).of_saved(matching)
            if (found.decision.draft, found.decision.reasons)
            != (next(iter(found.entry.candidates), None), found.entry.reasons)
            and not found.is_left_alone
        ]
        count += ledger.redrafting.redraft(changed, "An answer matches it.", even_if_open=True)
    return Saved(stored, count)


def set_status(
    settings: Settings, ledger: Ledger, id_: int, status: AnswerStatus, actor: str
) -> Saved:
    old = ledger.answers.get(id_)
    new = AnswerCheck(settings, ledger, old.app_id).checked(
        replace(old, status=status, actor=actor)
    )
    return save(settings, ledger, [new], fingerprint(old))


def end(ledger: Ledger, id_: int, actor: str) -> int:
    """Says how many reviews it was taken from, in the queue or on the way out."""
    ledger.answers.end(id_)
    _record(ledger, ledger.answers.get(id_), actor, "Ended")
    return clear_old_answers(ledger)


def remove(ledger: Ledger, id_: int, actor: str) -> int:
    answer = ledger.answers.get(id_)
    ledger.answers.remove(id_)
    did = "Declined" if answer.status is AnswerStatus.PROPOSED else "Deleted"
    _record(ledger, answer, actor, did)
    return clear_old_answers(ledger)


def forget_example(ledger: Ledger, answer: Answer, review_id: str, actor: str) -> None:
    if any(one.review_id == review_id for one in answer.examples if one.review_id):
        ledger.answers.forget_example(answer.id, review_id)
        _record(ledger, answer, actor, "Took an example from")


def tell_mended(
    settings: Settings, ledger: Ledger, id_: int, text: str, actor: str
) -> tuple[int, int]:
    """Replace an ended answer where it was posted. Says for how many, and for how many not."""
    from rejoinder.text.language import language_of

    answer = ledger.answers.get(id_)
    if not answer.app_id or answer.is_in_force(datetime.now(UTC)):
        raise UserError("End it first, so that nobody gets it after this news.")
    voice, policy = ledger.voices.of(answer.app_id), ledger.app_settings.of(answer.app_id)
    policy = voice.over(policy)
    with in_field("text"):
        text = checked_template(text, voice, policy, any_review(ledger, answer.app_id))
    given, told = ledger.posted.given(answer), 0
    for entry in given:
        review, old = entry.review, entry.reply
        if old and not language_of(text).possible.isdisjoint(language_of(old.text).possible):
            with suppress(UserError):  # It has changed meanwhile, or its store takes less.
                news = voice.reply(text, review.author, policy)
                ledger.posted.correct(review.key, news, actor=actor, in_place_of=old)
                told += 1
    if told:
        _record(ledger, answer, actor, f"Told {counted(told, 'reviewer')} of the fix for")
    return told, len(given) - told


def as_template(settings: Settings, ledger: Ledger, reply: str, entry: Entry) -> str:
    """A reply that was typed for one reviewer, with a slot for the name and no signature."""
    app_id = entry.review.app_id
    signature = ledger.voices.of(app_id).over(ledger.app_settings.of(app_id)).signature.strip()
    template = with_name_slot(reply.strip().removesuffix(signature).strip(), entry.review.author)
    return template if template != NAME else reply


def _record(ledger: Ledger, answer: Answer, actor: str, did: str, more: str = "") -> None:
    kind = "incident" if answer.kind is AnswerKind.INCIDENT else "answer"
    ledger.change_log.record(actor, f"{did} the {kind} “{answer.title}”{more}.", answer.app_id)
