"""An app's voice: its contacts, its commonest replies, its starters and its alert terms."""

import time
from collections.abc import Callable
from functools import lru_cache
from typing import Annotated, Literal

from fastapi import APIRouter, Depends, FastAPI, Form, Query, Request, Response

from ops.actions.voice import Effect, VoiceEditor
from ops.actions.wording import (
    TERM_REMOVED,
    counted,
    edit_previewed,
    edit_saved,
    stopped,
    term_added,
)
from ops.auth.dependencies import Agent, TheLedger, TheSettings, Viewer
from ops.desk.apps.names import app_names
from ops.desk.rendering import link, redirect, render, status_of
from rejoinder.errors import UserError
from rejoinder.text.tokens import tidied
from rejoinder.voice import Action, Starter
from workers.models.schedule import TrainingAdvice, training_advice

router = APIRouter(include_in_schema=False)

_Text = Annotated[str, Form()]
_Ticked = Annotated[bool, Form()]
_SHOWN = 20
_REMEMBERED_SECONDS = 60


def recent_advice(request: Request) -> TrainingAdvice:
    """For the queue, which is opened too often to count the history each time."""
    return _advice(request.app, time.monotonic() // _REMEMBERED_SECONDS)


@lru_cache(maxsize=1)
def _advice(app: FastAPI, _period: float) -> TrainingAdvice:
    return training_advice(app.state.settings, app.state.ledger)


class _Page:
    def __init__(
        self,
        request: Request,
        account: Viewer,
        settings: TheSettings,
        ledger: TheLedger,
        app: str = "",
        replies: Annotated[int, Query(ge=1, le=5_000)] = _SHOWN,
    ) -> None:
        self._request, self._settings, self._ledger = request, settings, ledger
        self._actor, self._replies = account.name, replies
        self._apps = {app_id: app_id for app_id in settings.apps} | app_names(ledger)
        self._app_id = tidied(app) or next(iter(self._apps), "")

    def show(self, error: UserError | None = None, typed: dict[str, str] | None = None) -> Response:
        if not self._app_id:
            return render(self._request, "voice/no_apps.html", heading="Voice")
        editor = self._editor()
        voice, summary = editor.voice(), editor.summary()
        policy = self._settings.policy(self._app_id)
        return render(
            self._request,
            "voice/voice.html",
            status_of(error) if error else 200,
            problem=error,
            typed=typed or {},
            apps={self._app_id: self._app_id} | self._apps,
            app_id=self._app_id,
            voice=voice,
            summary=summary.with_edits(voice, self._replies),
            more=self._replies + _SHOWN if len(summary.replies) > self._replies else None,
            starters={s: voice.reply(voice.starter(s), "Maria", policy) for s in Starter},
            alert_terms=editor.alert_terms(),
            releasable=len(editor.waiting_for_approved_starters()),
            advice=training_advice(self._settings, self._ledger),
        )

    def act(self, change: Callable[[VoiceEditor], str], typed: dict[str, str]) -> Response:
        try:
            notice = change(self._editor())
        except UserError as error:
            return self.show(error, typed)
        return redirect(link("/voice", app=self._app_id), notice)

    def edit(
        self, change: Callable[[VoiceEditor, bool], Effect], form: dict[str, str], preview: bool
    ) -> Response:
        """With `preview`, an edit that would change any review is first put to the person."""
        editor = self._editor()
        try:
            if preview and any(effect := change(editor, True)):
                return render(
                    self._request,
                    "voice/confirm.html",
                    app_id=self._app_id,
                    form=form,
                    effect=edit_previewed(effect),
                )
            notice = edit_saved(change(editor, False))
        except UserError as error:
            return self.show(error, {form["what"]: form["text"]})
        return redirect(link("/voice", app=self._app_id), notice)

    def _editor(self) -> VoiceEditor:
        return VoiceEditor(self._settings, self._ledger, self._app_id, self._actor)


_ThePage = Annotated[_Page, Depends()]


@router.get("/voice")
def voice(page: _ThePage) -> Response:
    return page.show()


@router.post("/voice/contact")
def contact(
    _: Agent,
    page: _ThePage,
    what: _Text,
    action: Annotated[Action, Form()],
    text: _Text = "",
    preview: _Ticked = False,
) -> Response:
    form = {"what": what, "action": action, "text": text}
    return page.edit(
        lambda it, ask: it.edit_contact(what, action, text, preview=ask), form, preview
    )


@router.post("/voice/reply")
def reply(
    _: Agent,
    page: _ThePage,
    what: _Text,
    action: Annotated[Action, Form()],
    text: _Text = "",
    preview: _Ticked = False,
) -> Response:
    form = {"what": what, "action": action, "text": text}
    return page.edit(lambda it, ask: it.edit_reply(what, action, text, preview=ask), form, preview)


@router.post("/voice/starter")
def starter(
    _: Agent,
    page: _ThePage,
    what: Annotated[Starter, Form()],
    action: Annotated[Literal["save", "reset", "approve", "withdraw"], Form()],
    text: _Text = "",
    preview: _Ticked = False,
) -> Response:
    if action in ("save", "reset"):
        form, new = (
            {"what": what, "action": action, "text": text},
            text if action == "save" else None,
        )
        return page.edit(lambda it, ask: it.edit_starter(what, new, preview=ask), form, preview)

    def change(editor: VoiceEditor) -> str:
        if action == "withdraw":
            return f"It is held until it is approved again.{stopped(editor.withdraw_starter(what))}"
        if tidied(text) != editor.voice().starter(what):
            raise UserError("These aren't the starter's saved words. Save them, or read it again.")
        editor.approve_starter(what)
        return "Approved. It is posted to later reviews that pass the guards."

    return page.act(change, {what: text})


@router.post("/voice/alert-term")
def alert_term(
    _: Agent,
    page: _ThePage,
    action: Annotated[Literal["add", "remove"], Form()],
    text: _Text = "",
) -> Response:
    def change(editor: VoiceEditor) -> str:
        if action == "add":
            return term_added(editor.add_alert_term(text))
        editor.remove_alert_term(text)
        return TERM_REMOVED

    return page.act(change, {"alert term": text} if action == "add" else {})


@router.post("/voice/release")
def release(_: Agent, page: _ThePage) -> Response:
    def change(editor: VoiceEditor) -> str:
        return f"{counted(editor.release_starters(), 'review')} will get a new draft."

    return page.act(change, {})
