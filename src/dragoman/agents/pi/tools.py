"""pi's tools."""

from __future__ import annotations

from typing import Final

from dragoman.agents.toolset import (
    Action,
    EditFile,
    ReadFile,
    Shell,
    Toolset,
    WriteFile,
    absolute,
    strings,
)
from dragoman.ir.content import ToolUseContent
from dragoman.ir.json import Json

_SHELL_ADVICE: Final = frozenset({"timeout"})


def _action_of(call: ToolUseContent, cwd: str | None) -> Action | None:
    name, arguments = call.name, call.input
    if name == "bash" and (found := strings(arguments, ("command",), _SHELL_ADVICE)):
        return Shell(found[0])
    if name == "read" and (found := strings(arguments, ("path",))):
        return ReadFile(absolute(found[0], cwd))
    if name == "write" and (found := strings(arguments, ("path", "content"))):
        return WriteFile(absolute(found[0], cwd), found[1])
    if name == "edit" and (found := _one_edit(arguments)):
        return EditFile(absolute(found[0], cwd), found[1], found[2])
    return None


def _one_edit(arguments: Json) -> list[str] | None:
    """Older versions took one edit, in the arguments themselves."""
    match arguments:
        case {"edits": [dict(edit)], **rest}:
            arguments = rest | edit
    return strings(arguments, ("path", "oldText", "newText"))


def _call_for(action: Action, call_id: str | None) -> ToolUseContent | None:
    match action:
        case Shell(command):
            return ToolUseContent(call_id, "bash", {"command": command})
        case ReadFile(path):
            return ToolUseContent(call_id, "read", {"path": path})
        case WriteFile(path, content):
            return ToolUseContent(call_id, "write", {"path": path, "content": content})
        case EditFile(path, old, new, False) if old:
            edits = [{"oldText": old, "newText": new}]
            return ToolUseContent(call_id, "edit", {"path": path, "edits": edits})
    return None


TOOLSET: Final = Toolset(
    "pi", "AGENTS.md", frozenset({"bash", "read", "write", "edit"}), _action_of, _call_for
)
