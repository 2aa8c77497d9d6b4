"""Who says a text on the user's side of a Gemini CLI conversation."""

from __future__ import annotations

from typing import Final

from dragoman.agents.gemini_cli.modes import MANUAL_EXIT
from dragoman.agents.replay import Voice

REFERENCES: Final = "--- Content from referenced files ---"
"""The part that separates the person's words from the files that they name with `@`."""

_CONTEXT: Final = (
    "<session_context>",
    "<hook_context>",
    "Here is the user's editor context as a JSON object.",
    "Here is a summary of changes in the user's editor context",
)
_NOTICES: Final = (
    "I ran the following shell command:\n```sh\n",
    "System: Please continue.",
    MANUAL_EXIT,
    "System: Potential loop detected.",
)
_LAST_CHANCE: Final = "You have one final chance to complete the task with a short grace period."
_OPENING: Final = 300


def voice_of(text: str) -> Voice:
    opening = text[:_OPENING].lstrip()
    if opening.startswith(_CONTEXT):
        return "context"
    if opening.startswith("<state_snapshot>"):
        return "summary"
    return "notice" if opening.startswith(_NOTICES) or _LAST_CHANCE in opening else "person"


def looks_like_command(text: str) -> bool:
    """Gemini CLI leaves such a message out when it resumes."""
    return text.lstrip().startswith(("/", "?"))
