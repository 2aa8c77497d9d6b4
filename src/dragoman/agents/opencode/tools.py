"""OpenCode's tools."""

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
    whole_list,
)
from dragoman.ir.content import ToolUseContent

_SHELL_ADVICE: Final = frozenset({"description", "timeout", "workdir"})
_EDIT: Final = ("filePath", "oldString", "newString")


def _action_of(call: ToolUseContent, cwd: str | None) -> Action | None:
    name, arguments = call.name, call.input
    if name == "bash":
        found = strings(arguments, ("command",), _SHELL_ADVICE)
        if found and arguments.get("workdir") in (None, "", ".", cwd):
            description = arguments.get("description")
            return Shell(found[0], description if type(description) is str else None)
    elif name == "read" and (found := strings(arguments, ("filePath",))):
        return ReadFile(absolute(found[0], cwd))
    elif name == "write" and (found := strings(arguments, ("filePath", "content"))):
        return WriteFile(absolute(found[0], cwd), found[1])
    elif name == "edit" and (found := strings(arguments, _EDIT, frozenset({"replaceAll"}))):
        path, old, new = found
        if old:  # without it, the call writes a new file
            return EditFile(absolute(path, cwd), old, new, arguments.get("replaceAll") is True)
    return None


def _call_for(action: Action, call_id: str | None) -> ToolUseContent:
    match action:
        case Shell(command, description):
            arguments = {"command": command, "description": description}
            return ToolUseContent(
                call_id, "bash", arguments if description else {"command": command}
            )
        case ReadFile(path):
            return ToolUseContent(call_id, "read", {"filePath": path})
        case WriteFile(path, content):
            return ToolUseContent(call_id, "write", {"filePath": path, "content": content})
        case EditFile(path, old, new, every):
            edit = dict(zip(_EDIT, (path, old, new), strict=True))
            return ToolUseContent(call_id, "edit", {**edit, "replaceAll": True} if every else edit)


TOOLSET: Final = Toolset(
    "OpenCode",
    "AGENTS.md",
    frozenset({"bash", "read", "write", "edit", "glob", "grep", "task", "todowrite", "webfetch"}),
    _action_of,
    _call_for,
    {"todowrite": whole_list("todos", "content")},
)
