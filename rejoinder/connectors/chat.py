"""Messages for a Slack-compatible incoming webhook."""

import html
import re
from collections.abc import Sequence

from rejoinder.connectors.http import Http
from rejoinder.connectors.webhook import post_confirmed

_LISTED = 10
_LINE_LENGTH = 300
_TIMEOUT_SECONDS = 10
_CONTROLS = re.compile(r"[\x00-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")
# Where a chat would see a mention, a channel, a link or a bare domain.
_LIVE = re.compile(r"(?<=[@#\]])|(?<=:)(?=\S)|(?<=\w\.)(?=\w)")
_ZERO_WIDTH_SPACE = "\u200b"


def alert_message(kind: str, texts: Sequence[str], desk_url: str | None) -> dict[str, object]:
    heading = kind.replace("_", " ").capitalize()
    lines = [_inert(f"Rejoinder: {heading}" + (f" ({len(texts):,})" if len(texts) > 1 else ""))]
    lines += [f"• {_inert(text)}" for text in texts[:_LISTED]]
    if len(texts) > _LISTED:
        lines.append(f"…and {len(texts) - _LISTED:,} more.")
    if desk_url:
        lines.append(f"<{desk_url}/|Open the desk>")
    return {"text": "\n".join(lines), "unfurl_links": False, "unfurl_media": False}


def post_to_chat(url: str, message: dict[str, object]) -> None:
    with Http(_TIMEOUT_SECONDS) as http:
        post_confirmed(http, "The chat", url, json=message)


def _inert(text: str) -> str:
    """One line that can't notify anyone or link anywhere.

    Slack needs only &, < and > escaped to stop markup, but it links bare addresses by itself, and
    its look-alikes read Markdown and a plain @channel.
    """
    line = " ".join(_CONTROLS.sub(" ", text).split())
    if len(line) > _LINE_LENGTH:
        line = f"{line[: _LINE_LENGTH - 1]}…"
    return html.escape(_LIVE.sub(_ZERO_WIDTH_SPACE, line), quote=False)
