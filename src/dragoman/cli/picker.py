"""Choosing a conversation on the terminal, and what to do with it."""

from __future__ import annotations

import os
import sys
from itertools import count

from dragoman.agents.store import SessionRef
from dragoman.browse.listing import Row, Scope
from dragoman.errors import RefusedError, UsageError
from dragoman.formats import agents_in_use
from dragoman.programs import find_program

_ACTIONS = {"enter": "resume", "c-t": "hand off", "c-e": "export"}


def has_terminal() -> bool:
    return sys.stdin.isatty() and sys.stderr.isatty() and os.environ.get("TERM") != "dumb"


def pick(cwd: str, *, without: str | None = None) -> SessionRef:
    """One of the conversations in any agent but `without`."""
    if not has_terminal():
        raise UsageError("--pick needs a terminal; `dragoman list` shows the ids to choose from")
    from dragoman.picker.conversations import ConversationScreen

    tools = tuple(name for name in agents_in_use() if name != without)
    chosen = ConversationScreen(Scope(cwd, tools), {"enter": "hand off"}).run()
    if chosen is None:
        raise RefusedError("no conversation was chosen")
    return chosen[1].stored


def pick_command() -> list[str] | None:
    """Let the user choose a conversation and an action. Gives the command that does it."""
    from dragoman.picker.conversations import AgentScreen, ConversationScreen

    screen = ConversationScreen(Scope(os.getcwd()), _ACTIONS)
    while chosen := screen.run():
        action, row = chosen
        if action == "resume":
            return ["resume", row.id]
        if action == "export":
            return ["convert", row.id, "--to", "html", "-o", _unused_file_name(row)]
        if target := AgentScreen(row).run():
            agent = target[1]
            launch = ["--launch"] if find_program(agent.program or "") else []
            return ["handoff", row.id, "--to", agent.name, *launch]
    return None


def _unused_file_name(row: Row) -> str:
    from dragoman.bulk.index import file_stem_for
    from dragoman.redaction.masks import masked_line

    stem = file_stem_for(masked_line(row.title))
    names = (f"{stem}{f'-{number}' if number > 1 else ''}.html" for number in count(1))
    return next(name for name in names if not os.path.lexists(name))
