"""Writing an answer. It is saved from its preview, with the words that are then on screen."""

from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Annotated, Literal

from fastapi import APIRouter, Form, Query, Response

from ops.actions.answers import changing
from ops.actions.answers.checking import LONGEST_TITLE, AnswerCheck, make_answer
from ops.actions.wording import LEFT_ALONE, redrafted, standing
from ops.auth.dependencies import Agent, require_app, require_every_app
from ops.desk.answers.form import AnswerForm
from ops.desk.answers.listing import AnswersPage, Id, Page
from ops.desk.queue.review import Key
from ops.desk.rendering import link, redirect
from rejoinder.answers import Answer
from rejoinder.errors import NoSuchError, UserError
from rejoinder.installs import require_drafting
from rejoinder.ledger.answers.store import ChangedMeanwhileError, fingerprint, require_as_seen
from rejoinder.records import ReviewKey
from rejoinder.text.tokens import tidied

if TYPE_CHECKING:
    from ops.actions.answers.trying import Matched

router = APIRouter(include_in_schema=False)

_Text = Annotated[str, Form()]
_Like = Annotated[list[str], Query(default_factory=list)]
_TO_PICK_FROM = 40


@router.get("/answers/edit")
def edit(
    page: Page,
    like: _Like,
    id_: Annotated[int, Query(alias="id", ge=0, lt=2**63)] = 0,
    kind: Literal["lasting", "incident"] = "lasting",
    title: str = "",
) -> Response:
    if id_:
        return _show(page, AnswerForm.of(page.about(id_), page.app_id))
    return _show(page, AnswerForm(app=page.app_id, kind=kind, title=title, like=like))


@router.get("/pins")
def new_incident(page: Page, like: _Like, topic: str = "") -> Response:
    return _show(page, AnswerForm(app=page.app_id, kind="incident", like=like, topic=topic))


@router.post("/answers/edit")
def submit(_: Agent, page: Page, form: Annotated[AnswerForm, Form()]) -> Response:
    return _submit(page, form)


@router.post("/pins")
def submit_incident(_: Agent, page: Page, form: Annotated[AnswerForm, Form()]) -> Response:
    return _submit(page, form.model_copy(update={"kind": "incident"}))


@router.post("/answers/from-reply")
def from_reply(_: Agent, page: Page, key: Key, text: _Text = "") -> Response:
    """The words in a review's editor, tried as an answer for reviews like it."""
    if (entry := page.ledger.reviews.get(key)) is None:
        raise UserError("There is no such review.")
    subjects = entry.reading.subjects if entry.reading else ()
    form = AnswerForm(
        app=key.app_id,
        title=page.ledger.subjects.all()[key.app_id].name(subjects[0].id) if subjects else "",
        text=changing.as_template(page.settings, page.ledger, text, entry),
        like=[key.review_id],
    )
    return _submit(page, form)


@router.post("/answers/forget")
def forget_example(_: Agent, page: Page, id_: Id, review_id: _Text) -> Response:
    changing.forget_example(page.ledger, page.about(id_), tidied(review_id), page.actor)
    return redirect(link("/answers/edit", app=page.app_id, id=id_), "Forgotten.")


@router.post("/saved")
def store_saved_reply(
    _: Agent,
    page: Page,
    id_: Annotated[int, Form(alias="id", ge=0, lt=2**63)] = 0,
    name: _Text = "",
    text: _Text = "",
    app_id: _Text = "",
) -> Response:
    """The first release's form, for an answer that a person picks."""
    try:
        old = page.about(id_) if id_ else Answer(None, "", "")
        answer = replace(
            old, app_id=tidied(app_id) or None, title=name, text=text, actor=page.actor
        )
        _require_its_app(page, answer)
        check = AnswerCheck(page.settings, page.ledger, answer.app_id)
        changing.save(page.settings, page.ledger, [check.checked(answer)])
    except UserError as error:
        form = AnswerForm(app=app_id or page.app_id, title=name, text=text, every_app=not app_id)
        return _show(page, form, error=error)
    return page.back("Saved.")


def _submit(page: AnswersPage, form: AnswerForm) -> Response:
    settings, ledger, error = page.settings, page.ledger, None
    page.app_id = tidied(form.app) or page.app_id
    try:
        old = page.about(form.id) if form.id else None
    except NoSuchError:
        gone = NoSuchError("That answer has been deleted. Save your words to add it again.")
        return _show(page, form.model_copy(update={"id": 0, "seen": ""}), error=gone)
    try:
        if old:
            require_as_seen(old, form.seen)
        given = form.answer(old, page.actor)
        _require_its_app(page, given)
        answer = make_answer(settings, ledger, given, form.review_ids, form.topic)
        if answer.has_cues:
            require_drafting()  # Here, so that the form keeps its words.
        if form.apply and form.previewed in ("", form.audience):
            saved = changing.save(settings, ledger, [answer], form.seen)
            return page.back(f"Saved.{redrafted(saved.redrafted)}")
    except ChangedMeanwhileError as refusal:  # They now see the newer one, and may replace it.
        told = form.model_copy(update={"seen": fingerprint(refusal.newer)})
        return _show(page, told, error=refusal)
    except UserError as refusal:
        return _show(page, form, error=refusal)
    if form.apply:
        error = UserError("It is now for other reviews than the preview showed. Look again.")
    if not answer.has_cues:
        return _show(page, form, [], error=error)
    from ops.actions.answers.trying import Trial

    matched = Trial(settings, ledger, page.app_id).of_unsaved(answer)
    return _show(page, form, matched, has_cues=True, error=error)


def _require_its_app(page: AnswersPage, answer: Answer) -> None:
    if answer.app_id:
        require_app(page.account, answer.app_id)
    else:
        require_every_app(page.account)


def _show(
    page: AnswersPage,
    form: AnswerForm,
    matched: "Sequence[Matched] | None" = None,
    has_cues: bool = False,
    error: UserError | None = None,
) -> Response:
    ledger, app_id = page.ledger, tidied(form.app) or page.app_id
    page.app_id, ids = app_id, list(map(tidied, form.review_ids[:_TO_PICK_FROM]))
    chosen = ledger.reviews.get_many([ReviewKey(app_id, id_) for id_ in ids]).values()
    waiting = ledger.browse.latest(app_id, _TO_PICK_FROM, waiting=True)
    stored = (
        next((one for one in ledger.answers.listed(app_id) if one.id == form.id), None)
        if form.id
        else None
    )
    return page.render(
        "answers/edit.html",
        error,
        form=form,
        stored=stored,
        newer=error.newer if isinstance(error, ChangedMeanwhileError) else None,
        standing=standing,
        longest_title=LONGEST_TITLE,
        chosen=[entry.review for entry in chosen if not entry.review.synthetic],
        to_pick=[entry.review for entry in waiting if entry.review.review_id not in ids],
        topics=[(str(topic.id), topic.name) for topic in ledger.topics.all(app_id)],
        matched=matched,
        has_cues=has_cues,
        left_alone=LEFT_ALONE,
    )
